// `oneq provider`. These only write a provider's record; the server's keeper of that provider acts on it.
#include "base/system.hpp"
#include "compat/native/commands.hpp"
#include "compat/personality.hpp"
#include "compat/resources.hpp"
#include "daemon/providers/sources/source.hpp"
#include "db/providers.hpp"
#include "parsers/nodes_file.hpp"
#include "parsers/values.hpp"

namespace oneq::native {
namespace {

using Phase = Lease::Phase;

constexpr std::uint32_t most_nodes = 10'000;
constexpr std::uint32_t longest_backlog = 200;

Seconds period_from(const std::string& text, Seconds least) {
  constexpr Seconds longest = std::chrono::days{3650};
  const Seconds period = parse_period(text);
  if (period < least || period > longest) refuse("\"{}\" is not between {} s and ten years", text, least.count());
  return period;
}

Names checked_items(const std::string& text, void (*check)(std::string_view)) {
  Names items = split(text, ", ");
  std::ranges::for_each(items, check);
  return items;
}

void check_name(const std::string& name) {
  constexpr std::size_t longest = 40;
  check_node_name(name);
  if (name != lower(name) || name.find('.') != std::string::npos || name.size() > longest)
    refuse("a provider's name has up to {} small letters, digits, - and _", longest);
}

using Setter = void (*)(Provider&, const std::string&);

const ByName<Setter>& setters() {
  static const ByName<Setter> table{
      {"-name", [](Provider& to, const std::string& text) { check_name(to.name = text); }},
      {"-server", [](Provider& to, const std::string& text) { host_and_port(to.server = text); }},
      {"-cores",
       [](Provider& to, const std::string& text) { to.shape.cores = parse_integer(text, 1, max_node_slots); }},
      {"-memory", [](Provider& to, const std::string& text) { to.shape.memory = parse_size(text, Notation::pbs); }},
      {"-lifetime", [](Provider& to, const std::string& text) { to.shape.lifetime = period_from(text, Seconds{1}); }},
      {"-properties",
       [](Provider& to, const std::string& text) { to.shape.properties = checked_items(text, check_property); }},
      {"-hostgroups",
       [](Provider& to, const std::string& text) {
         to.shape.groups = checked_items(replace_all(text, "@", ""), check_object_name);
       }},
      {"-max-nodes",
       [](Provider& to, const std::string& text) { to.terms.max_nodes = parse_integer(text, 1, most_nodes); }},
      {"-backlog",
       [](Provider& to, const std::string& text) { to.terms.backlog = parse_integer(text, 1, longest_backlog); }},
      {"-idle-timeout", [](Provider& to, const std::string& text) { to.terms.idle_timeout = period_from(text, {}); }},
      {"-boot-timeout",
       [](Provider& to, const std::string& text) { to.terms.boot_timeout = period_from(text, Seconds{1}); }},
      {"-call-timeout",
       [](Provider& to, const std::string& text) { to.terms.call_timeout = period_from(text, Seconds{1}); }},
      {"-retry-delay", [](Provider& to, const std::string& text) { to.terms.retry_delay = period_from(text, {}); }},
  };
  return table;
}

/// The server looks at the providers afresh whenever the site changes.
void announce(
    Command& command, const std::function<void(Site&)>& change = [](Site& /*as it is*/) {}) {
  command.change_site(change);
}

void advise_on_own_node(Command& command) {
  const auto* own = find_in(command.state().agents, "");
  if (own == nullptr || (*own)->nodes.size() != 1 || command.state().find_machine((*own)->nodes[0]) == nullptr) return;
  command.out("jobs that fit on {0} still run there; `oneq nodes remove {0}` stops that\n", (*own)->nodes[0]);
}

void add(Command& command, const Options& options) {
  command.require_manager();
  const Source& source = source_of(options.operands.at(0));
  Provider provider{.name = std::string(source.name), .kind = std::string(source.name), .tag = random_hex(4)};
  for (const Option& option : options.given)
    at_place("-" + option.name, [&] { setters().at(option.name)(provider, option.values.at(0)); });
  if (source.request == nullptr && !provider.server.empty())
    refuse("--server has no effect here: the machines have the server's address from their template");
  if (source.request == nullptr && command.site().listen.empty())
    refuse("the server does not listen for agents; start it with --listen ADDRESS:PORT");
  provider.arguments = source.check({options.operands.begin() + 1, options.operands.end()}, command.call.folder);
  ProviderBook book(command.backend.store());
  if (book.find(provider.name)) refuse("there is a provider {} already; give this one another --name", provider.name);
  book.put(provider);
  command.out("provider {} has been added; its nodes will be called {}\n", provider.name, provider.node_name("NUMBER"));
  announce(command, [&](Site& site) {
    if (!site.listen.empty()) return;
    site.listen = "0.0.0.0:0";
    command.out("the server now listens for their agents, on a free port of every address\n");
  });
  advise_on_own_node(command);
}

Provider named(Command& command, const Options& options) {
  command.require_manager();
  std::optional<Provider> provider = ProviderBook(command.backend.store()).find(options.operands.at(0));
  if (!provider) refuse("there is no provider {}", options.operands[0]);
  return std::move(*provider);
}

void remove(Command& command, const Options& options) {
  Provider provider = named(command, options);
  ProviderBook book(command.backend.store());
  provider.removed = true;
  if (options.has("-force") || (provider.leases.empty() && !provider.awaits_list)) {
    book.erase(provider);
    command.out("provider {} has been removed\n", provider.name);
    for (const Lease& lease : provider.leases) command.out("{} may still run, and is yours to end\n", lease.node);
  } else {
    book.put(provider);
    command.out("provider {} gives its machines back as their jobs end, and goes with the last\n", provider.name);
  }
  announce(command);
}

template <bool paused>
void set_paused(Command& command, const Options& options) {
  Provider provider = named(command, options);
  provider.paused = paused;
  provider.failures = 0;
  ProviderBook(command.backend.store()).put(provider);
  announce(command);
}

std::string_view standing_of(const Provider& provider, Time now) {
  if (provider.removed) return "leaving";
  if (provider.paused) return "paused";
  return now < provider.retry_at() || !provider.obstacle.empty() ? "waiting" : "active";
}

void list_machines(Command& command, const std::vector<Provider>& providers) {
  std::vector<Names> rows{{"NODE", "STATE", "ORDERED", "EXPIRES", "REMARK"}};
  for (const Provider& provider : providers) {
    for (const Lease& lease : provider.leases) {
      const Machine* machine = command.state().find_machine(lease.node);
      const bool expires = machine != nullptr && machine->up() && machine->agent->expires;
      rows.push_back({lease.node, lease_phases.at(static_cast<std::size_t>(lease.phase)),
                      command.time_text(lease.ordered, "%FT%T"),
                      expires ? command.time_text(*machine->agent->expires, "%FT%T") : "-", lease.remark});
    }
  }
  print_table(command, rows);
}

void list(Command& command, const Options& options) {
  command.require_operator();
  const std::vector<Provider> providers = ProviderBook(command.backend.store()).all();
  if (options.has("-machines")) return list_machines(command, providers);
  std::vector<Names> rows{{"PROVIDER", "KIND", "STATE", "CORES", "NODES", "COMING", "LEAVING", "LAST ERROR"}};
  for (const Provider& each : providers) {
    rows.push_back({each.name, each.kind, std::string(standing_of(each, command.now)), std::to_string(each.shape.cores),
                    fmt::format("{}/{}", each.count(Phase::working), each.terms.max_nodes),
                    std::to_string(each.count(Phase::coming)), std::to_string(each.count(Phase::leaving)),
                    each.error.empty() ? "" : command.time_text(each.error_at, "%FT%T ") + each.error});
  }
  print_table(command, rows);
  for (const Provider& each : providers) {
    if (!each.obstacle.empty()) command.out("{} takes no orders for now: {}\n", each.name, each.obstacle);
  }
}

}  // namespace

std::vector<CommandRow> provider_commands() {
  std::string flags;
  for (const auto& [name, setter] : setters()) flags += name + ": ";
  return {{"oneq provider add", torque_only, flags, "", add},
          {"oneq provider list", torque_only, "-machines", "", list},
          {"oneq provider remove", torque_only, "-force", "", remove},
          {"oneq provider pause", torque_only, "", "", set_paused<true>},
          {"oneq provider resume", torque_only, "", "", set_paused<false>}};
}

}  // namespace oneq::native
