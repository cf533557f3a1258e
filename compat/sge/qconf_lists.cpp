// `qconf`'s flags for plain lists of names: trusted hosts, managers, operators and the members of user sets.
#include <unistd.h>

#include "compat/hosts.hpp"
#include "compat/resources.hpp"
#include "compat/sge/qconf.hpp"
#include "compat/sge/shares.hpp"
#include "model/host_index.hpp"

namespace oneq::sge {
namespace {

void change_host_list(Command& command, std::string_view list, const std::string& text, bool adds) {
  command.require_manager();
  const std::string_view noun = list == "admin" ? "administrative" : list;
  Names hosts;
  HostIndex<bool> changed;
  for_each_word(command, host_list(command.state(), text), [&](const std::string& host) {
    if (changed.contains(host) || is_listed_host(command.state(), list, host) == adds) {
      if (adds) refuse("{}host \"{}\" already exists", list, host);
      refuse("denied: {} host \"{}\" does not exist", noun, host);
    }
    if (!adds && list == "admin" && host == command.site().server_name)
      refuse("denied: can't delete master host \"{}\" from admin host list", host);
    hosts.push_back(host);
    changed.add(host, true);
    if (adds) {
      command.err("{} added to {} host list\n", host, noun);
    } else {
      command.err("{} removed \"{}\" from {} host list\n", command.who(), host, noun);
    }
  });
  if (!hosts.empty()) reconfigure(command, [&](Change& change) { set_listed_hosts(change.site(), list, hosts, adds); });
}

Names role_holders(const Site& site, Names Site::*role) {
  Names users;
  if (role == &Site::managers) {
    users = {"root"};
    add_once(users, find_account(::geteuid()).value_or(Account{"root"}).name);
  }
  Names listed;
  for (const std::string& entry : site.*role) listed.emplace_back(cut(entry, '@').first);
  set_members(users, listed, true);
  return users;
}

void change_role(Command& command, Names Site::*role, const std::string& text, bool adds) {
  command.require_manager();
  const std::string_view noun = role == &Site::managers ? "manager" : "operator";
  std::set<std::string, std::less<>> holders;
  for (const std::string& entry : adds ? role_holders(command.site(), role) : command.site().*role)
    holders.emplace(cut(entry, '@').first);
  Names users;
  for_each_word(command, split(text, ","), [&](const std::string& user) {
    if (adds && !holders.insert(user).second) refuse("{} \"{}\" already exists", noun, user);
    if (!adds && holders.erase(user) == 0) refuse("denied: {} \"{}\" cannot be removed", noun, user);
    users.push_back(user);
    command.err("{} {} \"{}\" {} {} list\n", command.who(), adds ? "added" : "removed", user, adds ? "to" : "from",
                noun);
  });
  if (users.empty()) return;
  reconfigure(command, [&](Change& change) {
    Names& entries = change.site().*role;
    if (adds) entries.insert(entries.end(), users.begin(), users.end());
    std::erase_if(entries, [&](std::string_view entry) { return !adds && !holders.contains(cut(entry, '@').first); });
  });
}

void change_members(Command& command, const Names& values, bool adds) {
  command.require_operator();
  const Names users = split(values[0], ",");
  for_each_word(command, split(values[1], ","), [&](const std::string& name) {
    check_object_name(name);
    const UserSet* known = find_named(command.site().user_sets, name);
    Names members = known != nullptr ? known->members : Names{};
    const std::vector<bool> changed = set_members(members, users, adds);
    auto has_changed = changed.begin();
    for_each_word(command, users, [&](const std::string& user) {
      if (!*has_changed++) refuse("\"{}\" is {} in access list \"{}\"", user, adds ? "already" : "not", name);
      command.err("{} \"{}\" {} access list \"{}\"\n", adds ? "added" : "deleted user", user, adds ? "to" : "from",
                  name);
    });
    if (!contains(changed, true)) return;
    command.change_site([&](Site& site) {
      (known != nullptr ? *find_named(site.user_sets, name) : site.user_sets.emplace_back(UserSet{name})).members =
          std::move(members);
      // A department's tickets go to its members.
      site.ranking = derive_ranking(site);
    });
  });
}

}  // namespace

std::vector<QconfAction> list_actions() {
  std::vector<QconfAction> all{
      {"au::", [](Command& command, const Names& values) { change_members(command, values, true); }},
      {"du::", [](Command& command, const Names& values) { change_members(command, values, false); }},
  };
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
  return all;
}

}  // namespace oneq::sge
