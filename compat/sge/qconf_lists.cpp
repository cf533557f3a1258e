// The parts of `qconf` that are not files of keys and values.

#include <unistd.h>

#include <filesystem>

#include "compat/hosts.hpp"
#include "compat/resources.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/configuration.hpp"
#include "compat/sge/qconf.hpp"
#include "parsers/grid_files.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq::sge {
namespace {

constexpr std::string_view edited_file = "the edited file";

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
      if (!same)
        news.push_back(
            fmt::format(fmt::runtime(before != nullptr ? "modified \"{}\" in" : "added \"{}\" to"), complex.name));
      complex.open_where_unstated = stock != nullptr;
      if (!same || defined != nullptr) own.push_back(same ? *defined : complex);
    }
  });
  if (news.empty()) command.err("Complex attribute configuration has not been changed\n");
  for (const std::string& line : news) command.err("{} {} complex entry list\n", command.who(), line);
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
        ceilings.push_back(quota_resource_name(name) + "=" +
                           replace_all(rule.ceilings.at(name).text, fact::threads, "num_proc"));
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
    const auto [source, factor] = cut(written.text, '*');
    if (source.starts_with('$')) {
      rule.ceilings[key] = {factor.empty() ? 1 : parse_real(factor),
                            replace_all(written.text, "num_proc", fact::threads)};
    } else {
      const ValueType type = complex != nullptr       ? complex->type
                             : key == counted::memory ? ValueType::size
                                                      : ValueType::integer;
      rule.ceilings[key] = parse_value(written.text, type, Notation::grid);
    }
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
      news.push_back(
          fmt::format(fmt::runtime(find_named(command.site().quotas, set.name) != nullptr ? "modified \"{}\" in"
                                                                                          : "added \"{}\" to"),
                      set.name));
      (known != nullptr ? *known : quotas.emplace_back()) = std::move(set);
    }
  });
  for (const std::string& line : news) command.out("{} {} resource quota set list\n", command.who(), line);
}

void remove_quotas(Command& command, const Names& values) {
  for (const std::string& name : split(values[0], ",")) {
    reconfigure(command, [&](Change& change) {
      if (std::erase_if(change.site().quotas, [&](const RuleSet& set) { return set.name == name; }) == 0)
        refuse("denied: resource quota set \"{}\" does not exist", name);
    });
    command.err("{} removed \"{}\" from resource quota set list\n", command.who(), name);
  }
}

std::string scope_of(const Command& command, const Names& values) {
  if (values.empty() || values[0] == "global") return "global";
  return host_list(command.state(), values[0]).at(0);
}

std::string configuration_text(Command& command, std::string_view scope) {
  return entries_text(command, show_configuration(command.site(), scope), scope == scheduler_scope ? 33 : 28);
}

void put_configuration(Command& command, const std::string& scope, const std::string& text, std::string_view file) {
  const bool is_new = show_configuration(command.site(), scope).empty();
  Names inert;
  reconfigure(command,
              [&](Change& change) { inert = set_configuration(change.site(), scope, parse_object_file(text, file)); });
  if (!inert.empty()) command.advise(fmt::format("kept, but without effect in oneq: {}", join(inert, ", ")));
  if (scope == scheduler_scope) return command.err("changed scheduler configuration\n");
  command.err("{} {} \"{}\" {} configuration list\n", command.who(), is_new ? "added" : "modified", scope,
              is_new ? "to" : "in");
}

/// Each file is named after its host.
void put_configuration_files(Command& command, const Names& values) {
  for (const std::string& file : split(values[0], ","))
    put_configuration(command, scope_of(command, {std::filesystem::path(file).filename()}), command.file(file), file);
}

void edit_configuration(Command& command, const std::string& scope) {
  command.require_manager();
  put_configuration(command, scope, edited(command, configuration_text(command, scope)), edited_file);
}

void remove_configuration(Command& command, const Names& values) {
  const std::string scope = scope_of(command, values);
  if (!contains(hosts_with_configuration(command.site()), scope))
    refuse("can't delete configuration \"{}\" from list: configuration does not exist", scope);
  reconfigure(command, [&](Change& change) { set_configuration(change.site(), scope, {}); });
  command.err("{} removed \"{}\" from configuration list\n", command.who(), scope);
}

void change_host_list(Command& command, std::string_view list, const std::string& hosts, bool adds) {
  const std::string_view noun = list == "admin" ? "administrative" : list;
  for (const std::string& host : host_list(command.state(), hosts)) {
    if (is_listed_host(command.state(), list, host) == adds) {
      adds ? command.err("{}host \"{}\" already exists\n", list, host)
           : command.err("denied: {} host \"{}\" does not exist\n", noun, host);
      command.status = 1;
      continue;
    }
    if (!adds && list == "admin" && host == command.site().server_name)
      refuse("denied: can't delete master host \"{}\" from admin host list", host);
    reconfigure(command, [&](Change& change) { set_listed_host(change.site(), list, host, adds); });
    adds ? command.err("{} added to {} host list\n", host, noun)
         : command.err("{} removed \"{}\" from {} host list\n", command.who(), host, noun);
  }
}

Names role_holders(const Site& site, Names Site::*role) {
  Names users;
  if (role == &Site::managers) users = {"root"};
  if (role == &Site::managers) add_once(users, find_account(::geteuid()).value_or(Account{"root"}).name);
  for (const std::string& entry : site.*role) add_once(users, std::string(cut(entry, '@').first));
  return users;
}

void change_role(Command& command, Names Site::*role, const std::string& users, bool adds) {
  const std::string_view noun = role == &Site::managers ? "manager" : "operator";
  for (const std::string& user : split(users, ",")) {
    if (adds && contains(role_holders(command.site(), role), user)) refuse("{} \"{}\" already exists", noun, user);
    reconfigure(command, [&](Change& change) {
      Names& entries = change.site().*role;
      if (adds) return entries.push_back(user);
      if (std::erase_if(entries, [&](std::string_view entry) { return cut(entry, '@').first == user; }) == 0)
        refuse("denied: {} \"{}\" cannot be removed", noun, user);
    });
    command.err("{} {} \"{}\" {} {} list\n", command.who(), adds ? "added" : "removed", user, adds ? "to" : "from",
                noun);
  }
}

void change_members(Command& command, const Names& values, bool adds) {
  command.require_operator();
  for (const std::string& name : split(values[1], ",")) {
    for (const std::string& user : split(values[0], ",")) {
      command.change_site([&](Site& site) {
        check_object_name(name);
        UserSet* set = find_named(site.user_sets, name);
        if (set == nullptr) set = &site.user_sets.emplace_back(UserSet{name});
        if (contains(set->members, user) == adds)
          refuse("\"{}\" is {} in access list \"{}\"", user, adds ? "already" : "not", name);
        set_member(set->members, user, adds);
      });
      adds ? command.err("added \"{}\" to access list \"{}\"\n", user, name)
           : command.err("deleted user \"{}\" from access list \"{}\"\n", user, name);
    }
  }
}

void add_list_actions(std::vector<QconfAction>& all) {
  for (const std::string list : {"admin", "submit"}) {
    const char letter = list == "admin" ? 'h' : 's';
    all.push_back({fmt::format("s{}", letter), [list](Command& command, const Names& /*values*/) {
                     print_names(command, listed_hosts(command.state(), list), list + " host");
                   }});
    for (const bool adds : {true, false}) {
      all.push_back(
          {fmt::format("{}{}:", adds ? 'a' : 'd', letter),
           [list, adds](Command& command, const Names& values) { change_host_list(command, list, values[0], adds); }});
    }
  }
  for (const auto role : {&Site::managers, &Site::operators}) {
    const std::string noun = role == &Site::managers ? "manager" : "operator";
    all.push_back({"s" + noun.substr(0, 1), [role, noun](Command& command, const Names& /*values*/) {
                     print_names(command, role_holders(command.site(), role), noun);
                   }});
    for (const bool adds : {true, false}) {
      all.push_back(
          {fmt::format("{}{}:", adds ? 'a' : 'd', noun[0]),
           [role, adds](Command& command, const Names& values) { change_role(command, role, values[0], adds); }});
    }
  }
}

}  // namespace

void change_quota(Command& command, const std::string& key, const std::string& value, const std::string& target) {
  const std::string name(cut(target, '/').first);
  const std::string rule_name(cut(target, '/').second);
  reconfigure(command, [&](Change& change) {
    RuleSet* set = find_named(change.site().quotas, name);
    if (set == nullptr) refuse("denied: resource quota set \"{}\" does not exist", name);
    if (key == "enabled") return void(set->enabled = parse_boolean(value));
    if (key != "limit") refuse("\"{}\" is not enabled or limit", key);
    Rule* rule = is_number(rule_name) ? &set->rules.at(parse_integer(rule_name, 1, std::ssize(set->rules)) - 1)
                                      : find_named(set->rules, rule_name);
    if (rule == nullptr || rule_name.empty()) refuse("name a rule of the set, as in {}/1", name);
    Rule given;
    for (const auto& [resource, ceiling] : parse_assignments(value))
      given.ceilings[resource].text = ceiling.value_or("");
    settle_ceilings(command.site(), given);
    given.ceilings.merge(rule->ceilings);
    rule->ceilings = std::move(given.ceilings);
  });
  command.out("{} modified \"{}\" in resource quota set list\n", command.who(), name);
}

std::vector<QconfAction> other_actions() {
  const std::string scheduler(scheduler_scope);
  std::vector<QconfAction> all{
      {"sc", [](Command& command, const Names& /*values*/) { command.out("{}", complexes_text(command.site())); }},
      {"Mc:",
       [](Command& command, const Names& values) { put_complexes(command, command.file(values[0]), values[0]); }},
      {"mc",
       [](Command& command, const Names& /*values*/) {
         put_complexes(command, edited(command, complexes_text(command.site())), edited_file);
       }},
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
      {"sconfl",
       [](Command& command, const Names& /*values*/) {
         print_names(command, hosts_with_configuration(command.site()), "config");
       }},
      {"sconf?",
       [](Command& command, const Names& values) {
         const std::string text = configuration_text(command, scope_of(command, values));
         if (text.empty()) refuse("configuration {} not defined", values[0]);
         command.out("#{}:\n{}", scope_of(command, values), text);
       }},
      {"Aconf:", put_configuration_files},
      {"Mconf:", put_configuration_files},
      {"aconf:", [](Command& command, const Names& values) { edit_configuration(command, scope_of(command, values)); }},
      {"mconf?", [](Command& command, const Names& values) { edit_configuration(command, scope_of(command, values)); }},
      {"dconf:", remove_configuration},
      {"ssconf", [](Command& command,
                    const Names& /*values*/) { command.out("{}", configuration_text(command, scheduler_scope)); }},
      {"Msconf:",
       [scheduler](Command& command, const Names& values) {
         put_configuration(command, scheduler, command.file(values[0]), values[0]);
       }},
      {"msconf", [scheduler](Command& command, const Names& /*values*/) { edit_configuration(command, scheduler); }},
      {"sckptl",
       [](Command& command, const Names& /*values*/) { print_names(command, {}, "ckpt interface definition"); }},
      {"sss", [](Command& command, const Names& /*values*/) { command.out("{}\n", command.site().server_name); }},
      {"km",
       [](Command& command, const Names& /*values*/) {
         command.require_manager();
         command.backend.shut_down();
       }},
      {"au::", [](Command& command, const Names& values) { change_members(command, values, true); }},
      {"du::", [](Command& command, const Names& values) { change_members(command, values, false); }},
  };
  add_list_actions(all);
  return all;
}

}  // namespace oneq::sge
