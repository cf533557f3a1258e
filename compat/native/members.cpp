// `oneq token`, and the parts of `oneq nodes` that change who belongs to the cluster.
#include "compat/hosts.hpp"
#include "compat/native/commands.hpp"
#include "parsers/values.hpp"

namespace oneq::native {
namespace {

/// As the cluster spells it.
std::string known_host(Command& command, const std::string& name) {
  if (const Machine* machine = command.state().find_machine(name)) return machine->node.name;
  for (const Member& member : Registry(command.backend.store()).members()) {
    if (same_host(member.name, name)) return member.name;
  }
  refuse("there is no host {}", name);
}

Names known_hosts(Command& command, const Names& names) {
  Names hosts;
  for (const std::string& name : names) add_once(hosts, known_host(command, name));
  return hosts;
}

std::string expiry_of(const Command& command, const Token& token) {
  if (!token.expires) return "never";
  return *token.expires <= command.now ? "expired" : command.time_text(*token.expires, "%F %T");
}

}  // namespace

void token(Command& command, const Options& options) {
  command.require_manager();
  if (command.site().listen.empty())
    refuse("the server does not listen for agents; start it with --listen ADDRESS:PORT");
  Token token{.made_by = command.who(), .made = command.now, .for_submit_hosts = options.has("-submit-hosts")};
  if (const std::string lifetime = options.value("-expires").value_or("never"); lifetime != "never")
    token.expires = command.now + at_place("--expires", [&] { return parse_period(lifetime); });
  command.out("{}\n", Registry(command.backend.store()).issue(std::move(token)));
}

void list_tokens(Command& command, const Options& /*options*/) {
  command.require_manager();
  Registry registry(command.backend.store());
  const std::vector<Member> members = registry.members();
  std::vector<Names> rows{{"TOKEN", "MADE BY", "EXPIRES", "FOR", "MEMBERS"}};
  for (const Token& token : registry.tokens()) {
    const std::string use = token.for_submit_hosts ? "submit hosts" : "nodes";
    rows.push_back({token.id, token.made_by, expiry_of(command, token), token.only_name.empty() ? use : token.only_name,
                    std::to_string(std::ranges::count(members, token.id, &Member::token))});
  }
  print_table(command, rows);
}

void revoke_token(Command& command, const Options& options) {
  command.require_manager();
  const std::string& id = options.operands.at(0);
  if (!Registry(command.backend.store()).revoke_token(id))
    refuse("there is no such token; `oneq token list` gives their ids");
  command.out("no further machine can join with token {}\n", id);
}

void remove_nodes(Command& command, const Options& options) {
  command.require_manager();
  for (const std::string& name : known_hosts(command, options.operands)) {
    const Machine* machine = command.state().find_machine(name);
    const bool drains = machine != nullptr && machine->up() && !machine->runs.empty();
    remove_host(command.backend, name,
                drains ? std::nullopt : std::optional("its node was removed by " + command.who()));
    command.out("{} {}\n", name, drains ? "takes no more jobs, and goes with its last one" : "has been removed");
  }
}

void revoke_nodes(Command& command, const Options& options) {
  command.require_manager();
  Registry registry(command.backend.store());
  std::vector<Member> members;
  for (const std::string& name : known_hosts(command, options.operands)) {
    if (!registry.member(name)) refuse("{} has no key: no agent has joined under that name", name);
    members.push_back(*registry.member(name));
  }
  for (Member& member : members) {
    member.key_digest.clear();
    registry.put(member);
    command.backend.dismiss(member.name, {"this machine's key has been revoked"});
    command.out("the key of {} has been revoked\n", member.name);
  }
}

void trust_host(Command& command, const Options& options) {
  command.require_manager();
  const std::string host = known_host(command, options.operands.at(0));
  const std::string& level = options.operands.at(1);
  command.change_site([&](Site& site) {
    set_listed_hosts(site, submit_hosts, {host}, level != "none");
    set_listed_hosts(site, admin_hosts, {host}, level == admin_hosts);
  });
}

}  // namespace oneq::native
