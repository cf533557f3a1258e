#include "compat/pbs/json.hpp"

#include "compat/json_text.hpp"

namespace oneq::pbs {
namespace {

std::string json_text(std::string_view text) {
  return oneq::json_text(boost::json::string_view(text.data(), text.size()));
}

/// Tools read numbers as numbers, but a name or a path that looks like one as text.
std::string json_value(std::string_view name, std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (!is_number(digits) || digits.size() >= 16 || (digits.size() > 1 && digits[0] == '0')) return json_text(text);
  const bool is_text =
      contains(std::array{"Job_Name", "Account_Name", "project", "queue", "comment", "host", "vnode", "Mom"}, name);
  return is_text ? json_text(text) : std::string(text);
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

/// The attributes that are called `group.member`.
Attributes members_of(const Attributes& attributes, std::string_view group) {
  Attributes members;
  for (const auto& [name, value] : attributes) {
    if (name.starts_with(group) && name[group.size()] == '.')
      members.emplace_back(name.substr(group.size() + 1), value);
  }
  return members;
}

void append_object(std::string& text, const Attributes& attributes, std::size_t depth) {
  std::size_t members = 0;
  const auto begin_member = [&](std::string_view name) {
    text.append(members++ > 0 ? ",\n" : "\n").append(4 * depth + 4, ' ').append(json_text(name)).push_back(':');
  };
  Names groups;
  text += '{';
  for (const auto& [name, value] : attributes) {
    const auto [group, member] = cut(name, '.');
    if (depth > 2 || (member.empty() && name != "Variable_List" && name != "jobs")) {
      begin_member(name);
      text += json_value(name, value);
    } else if (name == "jobs") {
      Names ids;
      for (const std::string& slot : split(value, ", ")) add_once(ids, json_text(cut(slot, '/').first));
      begin_member(name);
      text += "[" + join(ids, ", ") + "]";
    } else if (member.empty()) {
      begin_member(name);
      append_object(text, variables_in(value), depth + 1);
    } else if (!contains(groups, group)) {
      begin_member(groups.emplace_back(group));
      append_object(text, members_of(attributes, group), depth + 1);
    }
  }
  text.append("\n").append(4 * depth, ' ').push_back('}');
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
  std::string text = "\n        " + json_text(name) + ":";
  append_object(text, attributes, 2);
  command.print(text);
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
