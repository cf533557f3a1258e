// Help, man pages and bash completion, all made from the tables that the commands read their flags with.
#include <filesystem>

#include "base/system.hpp"
#include "cli/command_line.hpp"
#include "cli/flag_meanings.hpp"
#include "cli/summaries.hpp"
#include "compat/client/reading.hpp"
#include "compat/flags.hpp"
#include "compat/personality.hpp"

namespace oneq {
namespace {

/// Refuses if one has no meaning, and so stops the build.
std::vector<ExplainedFlag> flags_of(const CommandRow& row, Dialect dialect) {
  const bool submits = contains(std::array{"qsub", "qrsh", "qlogin"}, row.name);
  Names names;
  for (const std::string& name : split(row.flags + " " + (submits ? job_flag_specs(dialect) : ""), " +:?"))
    add_once(names, name);
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(lower(name), name); });
  std::vector<ExplainedFlag> flags;
  flags.reserve(names.size());
  for (const std::string& name : names) flags.push_back(explain_flag(row.name, dialect, name));
  return flags;
}

void print_about(const std::string& name, const std::string& question, const std::string& asked_dialect) {
  Candidates candidates;
  candidates.narrow([&](Dialect dialect) { return find_row(name, dialect) != nullptr; });
  if (asked_dialect != "any") candidates.prefer(parse_dialect(asked_dialect));
  const Dialect dialect =
      candidates.settle(!variable("SGE_ROOT").empty(), [] { return default_dialect(Home::for_commands()); });
  const CommandRow* row = find_row(name, dialect);
  if (row == nullptr) refuse("there is no command {}", name);
  if (question == "version")
    return fmt::print("{}{} (oneq)\n", dialect == Dialect::pbspro ? "pbs_version = " : "Version: ", ONEQ_VERSION);
  fmt::print("oneq {} ({})\nusage: {} {}\n\nTo {}.\n", ONEQ_VERSION, facts(dialect).name, name, row->usage,
             summary_of(name));
  for (const ExplainedFlag& flag : flags_of(*row, dialect))
    fmt::print("  {:<30} {}\n", flag.name + " " + flag.values, flag.meaning);
}

std::string roff(std::string_view text) {
  return "\\&" + replace_all(replace_all(std::string(text), "\\", "\\e"), "-", "\\-");
}

std::string page(std::string_view name, std::string_view summary, const std::string& body, std::string_view see_also) {
  return fmt::format(
      ".TH {} 1 \"\" \"oneq {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n{}.SH SEE ALSO\n.BR {} (1),\nand the manual in "
      "share/doc/oneq.\n",
      upper(name), ONEQ_VERSION, name, summary, body, see_also);
}

std::string entry(const ExplainedFlag& flag) {
  return fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(flag.name), roff(flag.values), roff(flag.meaning));
}

std::string command_page(const std::string& name) {
  std::string body;
  for (const DialectFacts& each : dialects) {
    const CommandRow* row = find_row(name, each.dialect);
    if (row == nullptr) continue;
    body += fmt::format(".SH IN THE {} DIALECT\n.B {}\n{}\n", upper(each.name), name, roff(row->usage));
    for (const ExplainedFlag& flag : flags_of(*row, each.dialect)) body += entry(flag);
  }
  return page(name, summary_of(name), body, "oneq");
}

/// Adds the sections of a command's visible subcommands to `body`, and the words that may follow each to `words`.
void describe(const CLI::App& command, const std::string& name, std::string& body, ByName<Names>& words) {
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_positional()) words[name].push_back(option->get_name());
    if (option != command.get_help_ptr())
      body +=
          entry({option->get_name(option->get_positional(), !option->get_positional()),
                 option->get_expected() == 0 || option->get_positional() ? "" : "VALUE", option->get_description()});
  }
  for (const CLI::App* part :
       command.get_subcommands([](const CLI::App* each) { return !each->get_group().empty(); })) {
    words[name].push_back(part->get_name());
    body += fmt::format(".SS {} {}\n{}\n", name, part->get_name(), roff(part->get_description()));
    describe(*part, name + " " + part->get_name(), body, words);
  }
}

void write_manuals(const CLI::App& app, const std::string& folder) {
  std::filesystem::create_directories(folder + "/man1");
  ByName<Names> words;
  std::string body = ".SH COMMANDS\n";
  describe(app, "oneq", body, words);
  write_file(folder + "/man1/oneq.1",
             page("oneq", "one batch server for Torque/Maui, PBS Pro and Grid Engine jobs", body, "qsub"), 0644);
  for (const std::string& name : command_names()) {
    write_file(fmt::format("{}/man1/{}.1", folder, name), command_page(name), 0644);
    for (const DialectFacts& each : dialects) {
      const CommandRow* row = find_row(name, each.dialect);
      for (const ExplainedFlag& flag : row != nullptr ? flags_of(*row, each.dialect) : std::vector<ExplainedFlag>{})
        add_once(words[name], flag.name);
    }
  }
  std::string table;
  for (const auto& [name, following] : words) table += fmt::format("    ['{}']='{}'\n", name, join(following, " "));
  write_file(folder + "/completion-words", table, 0644);
}

}  // namespace

void add_manuals(CommandLine& line) {
  const auto words = std::make_shared<Names>();
  line.app.add_subcommand("about")
      ->group("")
      ->callback([words] { print_about(words->at(0), words->at(1), words->at(2)); })
      ->add_option("words", *words)
      ->required();
  line.app.add_subcommand("write-manuals")
      ->group("")
      ->callback([&line, words] { write_manuals(line.app, words->at(0)); })
      ->add_option("folder", *words)
      ->required();
}

}  // namespace oneq
