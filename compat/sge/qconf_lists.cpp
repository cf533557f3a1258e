// `qconf`'s flags for plain lists of names: trusted hosts, managers, operators and the members of user sets.
#include <unistd.h>

#include "compat/hosts.hpp"
#include "compat/resources.hpp"
#include "compat/sge/qconf.hpp"

namespace oneq::sge {
namespace {

void change_host_list(Command& command, std::string_view list, const std::string& hosts, bool adds) {
  const std::string_view noun = list == "admin" ? "administrative" : list;
  for_each_word(command, host_list(command.state(), hosts), [&](const std::string& host) {
    if (is_listed_host(command.state(), list, host) == adds) {
      if (adds) refuse("{}host \"{}\" already exists", list, host);
      refuse("denied: {} host \"{}\" does not exist", noun, host);
    }
    if (!adds && list == "admin" && host == command.site().server_name)
      refuse("denied: can't delete master host \"{}\" from admin host list", host);
    reconfigure(command, [&](Change& change) { set_listed_host(change.site(), list, host, adds); });
    if (adds) {
      command.err("{} added to {} host list\n", host, noun);
    } else {
      command.err("{} removed \"{}\" from {} host list\n", command.who(), host, noun);
    }
  });
}

Names role_holders(const Site& site, Names Site::*role) {
  Names users;
  if (role == &Site::managers) {
    users = {"root"};
    add_once(users, find_account(::geteuid()).value_or(Account{"root"}).name);
  }
  for (const std::string& entry : site.*role) add_once(users, std::string(cut(entry, '@').first));
  return users;
}

void change_role(Command& command, Names Site::*role, const std::string& users, bool adds) {
  const std::string_view noun = role == &Site::managers ? "manager" : "operator";
  for_each_word(command, split(users, ","), [&](const std::string& user) {
    if (adds && contains(role_holders(command.site(), role), user)) refuse("{} \"{}\" already exists", noun, user);
    reconfigure(command, [&](Change& change) {
      Names& entries = change.site().*role;
      if (adds) return entries.push_back(user);
      if (std::erase_if(entries, [&](std::string_view entry) { return cut(entry, '@').first == user; }) == 0)
        refuse("denied: {} \"{}\" cannot be removed", noun, user);
    });
    command.err("{} {} \"{}\" {} {} list\n", command.who(), adds ? "added" : "removed", user, adds ? "to" : "from",
                noun);
  });
}

void change_members(Command& command, const Names& values, bool adds) {
  command.require_operator();
  for (const std::string& name : split(values[1], ",")) {
    for_each_word(command, split(values[0], ","), [&](const std::string& user) {
      command.change_site([&](Site& site) {
        check_object_name(name);
        UserSet* set = find_named(site.user_sets, name);
        if (set == nullptr) set = &site.user_sets.emplace_back(UserSet{name});
        if (contains(set->members, user) == adds)
          refuse("\"{}\" is {} in access list \"{}\"", user, adds ? "already" : "not", name);
        set_member(set->members, user, adds);
      });
      command.err("{} \"{}\" {} access list \"{}\"\n", adds ? "added" : "deleted user", user, adds ? "to" : "from",
                  name);
    });
  }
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
