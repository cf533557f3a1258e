// `qconf -sc`, `-mc` and `-Mc`.
#include "compat/resources.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/qconf.hpp"
#include "parsers/grid_files.hpp"

namespace oneq::sge {
namespace {

std::string complexes_text(const Site& site) {
  const auto row = [](const Names& cells) {
    return fmt::format("{:<19} {:<10} {:<11} {:<5} {:<11} {:<10} {:<8} {}\n", cells[0], cells[1], cells[2], cells[3],
                       cells[4], cells[5], cells[6], cells[7]);
  };
  std::string text = row({"#name", "shortcut", "type", "relop", "requestable", "consumable", "default", "urgency "}) +
                     fmt::format("#{:-<88}\n", "");
  for (const Resource& complex : all_complexes(site)) text += row(print_complex(complex));
  return text + "# >#< starts a comment but comments are not saved across edits --------\n";
}

void put_complexes(Command& command, const std::string& text, std::string_view file) {
  const std::vector<Resource> given = parse_complexes(text, file);
  if (find_named(given, counted::slots) == nullptr)
    refuse("{}: the file must hold all the complexes, and lacks the built-in \"slots\"", file);
  Names news;
  reconfigure(command, [&](Change& change) {
    std::vector<Resource>& own = change.site().resources;
    for (const Resource& old : std::exchange(own, {})) {
      if (find_named(given, old.name) == nullptr) news.push_back(fmt::format("removed \"{}\" from", old.name));
    }
    for (Resource complex : given) {
      check_object_name(complex.name);
      const Resource* stock = find_named(stock_complexes(), complex.name);
      const Resource* defined = find_named(command.site().resources, complex.name);
      const Resource* before = defined != nullptr ? defined : stock;
      if (stock != nullptr && stock->type != complex.type)
        refuse("the type of the built-in complex \"{}\" cannot be changed", complex.name);
      const bool same = before != nullptr && print_complex(*before) == print_complex(complex);
      if (!same) news.push_back(added_or_modified(before == nullptr, complex.name));
      complex.open_where_unstated = stock != nullptr;
      if (!same || defined != nullptr) own.push_back(same ? *defined : complex);
    }
  });
  if (news.empty()) command.err("Complex attribute configuration has not been changed\n");
  for (const std::string& line : news) command.err("{} {} complex entry list\n", command.who(), line);
}

}  // namespace

std::vector<QconfAction> complex_actions() {
  return {
      {"sc", [](Command& command, const Names& /*values*/) { command.out("{}", complexes_text(command.site())); }},
      {"Mc:",
       [](Command& command, const Names& values) { put_complexes(command, command.file(values[0]), values[0]); }},
      {"mc",
       [](Command& command, const Names& /*values*/) {
         put_complexes(command, edited(command, complexes_text(command.site())), edited_file);
       }},
  };
}

}  // namespace oneq::sge
