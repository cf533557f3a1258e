#include "compat/pbs/json.hpp"

#include <boost/json/serialize.hpp>

namespace oneq::pbs {
namespace {

std::string json_text(std::string_view text) {
  return boost::json::serialize(boost::json::string_view(text.data(), text.size()));
}

/// Tools read numbers as numbers, but a name or a path that looks like one as text.
std::string json_value(std::string_view name, std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  const bool is_text =
      contains(std::array{"Job_Name", "Account_Name", "project", "queue", "comment", "host", "vnode", "Mom"}, name);
  if (!is_text && is_number(digits) && digits.size() < 16 && (digits.size() == 1 || digits[0] != '0'))
    return std::string(text);
  return json_text(text);
}

/// `a=1,b=x\,y`
Attributes variables_in(std::string_view list) {
  Attributes variables;
  for (const std::string& item : split(replace_all(std::string(list), "\\,", std::string(1, '\0')), ",")) {
    const auto [name, value] = cut(item, '=');
    variables.emplace_back(name, replace_all(std::string(value), std::string(1, '\0'), ","));
  }
  return variables;
}

std::string json_object(const Attributes& attributes, std::size_t depth) {
  Attributes members;
  ByName<Attributes> groups;
  for (const auto& [name, value] : attributes) {
    const auto [group, member] = cut(name, '.');
    if (depth > 2 || (member.empty() && name != "Variable_List" && name != "jobs")) {
      members.emplace_back(name, json_value(name, value));
    } else if (name == "jobs") {
      Names ids;
      for (const std::string& slot : split(value, ", ")) add_once(ids, json_text(cut(slot, '/').first));
      members.emplace_back(name, "[" + join(ids, ", ") + "]");
    } else if (member.empty()) {
      members.emplace_back(name, json_object(variables_in(value), depth + 1));
    } else {
      if (!groups.contains(group)) members.emplace_back(group, "");
      groups[std::string(group)].emplace_back(member, value);
    }
  }
  std::string text = "{";
  for (const auto& [name, value] : members) {
    text += fmt::format("{}\n{:{}}{}:{}", text.size() > 1 ? "," : "", "", 4 * depth + 4, json_text(name),
                        value.empty() ? json_object(groups.at(name), depth + 1) : value);
  }
  return text + fmt::format("\n{:{}}}}", "", 4 * depth);
}

}  // namespace

void JsonListing::begin(Command& command) const {
  command.out("{{\n    \"timestamp\":{},\n    \"pbs_version\":\"{}\",\n    \"pbs_server\":{}", unix_time(command.now),
              ONEQ_VERSION, json_text(command.site().server_name));
}

void JsonListing::add(Command& command, const std::string& name, const Attributes& attributes) {
  if (std::exchange(has_begun_, true)) {
    command.out(",");
  } else {
    begin(command);
    command.out(",\n    \"{}\":{{", section_);
  }
  command.out("\n        {}:{}", json_text(name), json_object(attributes, 2));
}

void JsonListing::finish(Command& command) {
  if (has_begun_) {
    command.out("\n    }}");
  } else {
    begin(command);
  }
  command.out("\n}}\n");
}

bool wants_json(const Options& options) {
  const std::string format = lower(options.value("F").value_or("dsv"));
  if (format != "json" && format != "dsv") refuse(Refusal::Kind::usage, "-F takes json or dsv");
  return format == "json";
}

void print_delimited(Command& command, const std::string& first, const Attributes& attributes, const Options& options) {
  const std::string delimiter = options.value("D").value_or("|");
  if (delimiter.empty()) refuse(Refusal::Kind::usage, "-D needs a delimiter");
  command.out("{}", first);
  for (const auto& [name, value] : attributes)
    command.out("{}{}={}", delimiter, name, replace_all(value, delimiter, "\\" + delimiter));
  command.out("\n");
}

}  // namespace oneq::pbs
