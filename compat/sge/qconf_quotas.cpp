// `qconf`'s flags for resource quota sets.
#include "compat/resources.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/qconf.hpp"
#include "parsers/grid_files.hpp"

namespace oneq::sge {
namespace {

/// A ceiling such as `$num_proc*2` is kept under the name of the fact that it follows.
std::string ceiling_as_written(std::string text) {
  for (const char* name : {"num_proc", "m_core", "m_socket", "mem_total", "swap_total"})
    text = replace_all(std::move(text), fact_for(name), name);
  return text;
}

Value ceiling_for_each_host(const Site& site, const std::string& text) {
  const auto [source, factor] = cut(std::string_view(text).substr(1), '*');
  const Resource* complex = find_complex(site, source);
  if (complex == nullptr) refuse("\"{}\" is not a complex with an optional factor, such as $num_proc*2", text);
  const std::string_view detected = fact_for(complex->name);
  return {factor.empty() ? 1 : parse_real(factor),
          fmt::format("${}{}", detected.empty() ? std::string_view(complex->name) : detected,
                      text.substr(1 + source.size()))};
}

std::string quotas_text(const Site& site, const Names& names) {
  std::string text;
  for (const RuleSet& set : site.quotas) {
    if (!names.empty() && !matches_any(split(names[0], ","), set.name)) continue;
    text += fmt::format("{{\n   name         {}\n   description  {}\n   enabled      {}\n", set.name,
                        set.description.empty() ? "NONE" : '"' + set.description + '"', set.enabled ? "TRUE" : "FALSE");
    for (const Rule& rule : set.rules) {
      Names order;
      for (const std::string& name : rule.written) add_once(order, name);
      for (const auto& [name, ceiling] : rule.ceilings) add_once(order, name);
      Names ceilings;
      for (const std::string& name : order)
        ceilings.push_back(quota_resource_name(name) + "=" + ceiling_as_written(rule.ceilings.at(name).text));
      const std::string filters = print_quota_filters(rule);
      text += fmt::format("   limit        {}{}to {}\n", rule.name.empty() ? "" : "name " + rule.name + " ",
                          filters.empty() ? "" : filters + " ", join(ceilings, ","));
    }
    text += "}\n";
  }
  return text;
}

void settle_ceilings(const Site& site, Rule& rule) {
  for (std::string& name : rule.written) name = counted_as(site, name);
  for (const auto& [name, written] : std::exchange(rule.ceilings, {})) {
    const Resource* complex = find_complex(site, name);
    const std::string key = counted_as(site, name);
    const ValueType built_in = key == counted::memory ? ValueType::size : ValueType::integer;
    const Value ceiling =
        written.text.starts_with('$')
            ? ceiling_for_each_host(site, written.text)
            : parse_value(written.text, complex != nullptr ? complex->type : built_in, Notation::grid);
    if (ceiling.amount < 0) refuse("the limit for {} is negative", name);
    if (!rule.ceilings.emplace(key, ceiling).second)
      refuse("{} and another limit of the rule both count {}; keep one", name, quota_resource_name(key));
  }
  for (const std::string& pattern : rule.users.patterns) {
    const std::string_view set = cut(pattern, '@').second;
    if (!set.empty() && !is_pattern(set) && find_named(site.user_sets, set) == nullptr)
      refuse("there is no user set \"{}\"", set);
  }
}

/// Adds sets, or puts them in the place of `replaced`, which with no names is all of them.
void put_quotas(Command& command, const std::string& text, std::string_view file,
                const std::optional<Names>& replaced) {
  std::vector<RuleSet> sets = parse_quota_sets(text, file);
  for (const std::string& name : replaced.value_or(Names{})) {
    if (find_named(sets, name) == nullptr) refuse("resource quota set \"{}\" not found in {}", name, file);
    if (find_named(command.site().quotas, name) == nullptr)
      refuse("denied: resource quota set \"{}\" does not exist", name);
  }
  Names news;
  reconfigure(command, [&](Change& change) {
    std::vector<RuleSet>& quotas = change.site().quotas;
    if (replaced && replaced->empty()) quotas.clear();
    for (RuleSet& set : sets) {
      if (replaced && !replaced->empty() && !contains(*replaced, set.name)) continue;
      check_object_name(set.name);
      for (Rule& rule : set.rules)
        at_place(fmt::format("{}: {}", file, set.name), [&] { settle_ceilings(command.site(), rule); });
      RuleSet* known = find_named(quotas, set.name);
      if (known != nullptr && !replaced) refuse("resource quota set \"{}\" already exists", set.name);
      news.push_back(added_or_modified(find_named(command.site().quotas, set.name) == nullptr, set.name));
      if (known == nullptr) known = &quotas.emplace_back();
      *known = std::move(set);
    }
  });
  for (const std::string& line : news) command.out("{} {} resource quota set list\n", command.who(), line);
}

void remove_quotas(Command& command, const Names& values) {
  for_each_word(command, split(values[0], ","), [&](const std::string& name) {
    reconfigure(command, [&](Change& change) {
      if (std::erase_if(change.site().quotas, [&](const RuleSet& set) { return set.name == name; }) == 0)
        refuse("denied: resource quota set \"{}\" does not exist", name);
    });
    command.err("{} removed \"{}\" from resource quota set list\n", command.who(), name);
  });
}

/// Returns what there is to say about the ceilings that it left alone.
Names edit_ceilings(const Site& site, Rule& rule, char operation, const std::string& value) {
  Names remarks;
  if (operation == 'r') {
    rule.ceilings.clear();
    rule.written.clear();
  }
  for (const auto& [resource, ceiling] : parse_assignments(value)) {
    const std::string key = counted_as(site, resource);
    if (operation == 'd') {
      if (rule.ceilings.erase(key) == 0) remarks.push_back(fmt::format("\"{}\" does not exist", resource));
      std::erase(rule.written, key);
    } else if (operation == 'a' && rule.ceilings.contains(key)) {
      remarks.push_back(fmt::format("No modification because \"{}\" already exists", resource));
    } else {
      Rule given;
      given.ceilings[resource].text = ceiling.value_or("");
      settle_ceilings(site, given);
      rule.ceilings[key] = given.ceilings.at(key);
      add_once(rule.written, key);
    }
  }
  if (rule.ceilings.empty()) refuse("a rule needs at least one limit; remove the whole rule with -mrqs");
  return remarks;
}

}  // namespace

void change_quota(Command& command, char operation, const std::string& key, const std::string& value,
                  const std::string& target) {
  const std::string name(cut(target, '/').first);
  const std::string rule_name(cut(target, '/').second);
  Names remarks;
  reconfigure(command, [&](Change& change) {
    RuleSet* set = find_named(change.site().quotas, name);
    if (set == nullptr) refuse("denied: resource quota set \"{}\" does not exist", name);
    if (key == "enabled") {
      if (operation == 'd') refuse("enabled always has a value; change it with -mattr");
      set->enabled = parse_boolean(value);
      return;
    }
    if (key == "description") {
      set->description = operation == 'd' || upper(value) == "NONE" ? "" : value;
      return;
    }
    if (key != "limit") refuse("\"{}\" is not enabled, description or limit", key);
    Rule* rule = is_number(rule_name) ? &set->rules.at(parse_integer(rule_name, 1, std::ssize(set->rules)) - 1)
                                      : find_named(set->rules, rule_name);
    if (rule == nullptr || rule_name.empty()) refuse("name a rule of the set, as in {}/1", name);
    remarks = edit_ceilings(command.site(), *rule, operation, value);
  });
  for (const std::string& remark : remarks) command.out("{} in \"limit\" of \"{}\"\n", remark, target);
  command.out("{} modified \"{}\" in resource quota set list\n", command.who(), name);
}

std::vector<QconfAction> quota_actions() {
  return {
      {"srqsl",
       [](Command& command, const Names& /*values*/) {
         print_names(command, names_of(command.site().quotas), "resource quota set list");
       }},
      {"srqs?",
       [](Command& command, const Names& values) {
         const std::string text = quotas_text(command.site(), values);
         if (text.empty()) refuse("No resource quota set found");
         command.out("{}", text);
       }},
      {"Arqs:", [](Command& command,
                   const Names& values) { put_quotas(command, command.file(values[0]), values[0], std::nullopt); }},
      {"Mrqs:?",
       [](Command& command, const Names& values) {
         put_quotas(command, command.file(values[0]), values[0], split(values.size() > 1 ? values[1] : "", ","));
       }},
      {"arqs?",
       [](Command& command, const Names& values) {
         const RuleSet blank{values.empty() ? "template" : values[0], "", false, {{.ceilings = {{"slots", {0, "0"}}}}}};
         Site draft;
         draft.quotas = {blank};
         put_quotas(command, edited(command, quotas_text(draft, {})), edited_file, std::nullopt);
       }},
      {"mrqs?",
       [](Command& command, const Names& values) {
         put_quotas(command, edited(command, quotas_text(command.site(), values)), edited_file,
                    split(join(values, ","), ","));
       }},
      {"drqs:", remove_quotas},
  };
}

}  // namespace oneq::sge
