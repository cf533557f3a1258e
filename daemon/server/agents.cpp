#include "daemon/server/agents.hpp"

#include "compat/hosts.hpp"
#include "compat/sge/sensing.hpp"
#include "daemon/io/log.hpp"
#include "daemon/io/process.hpp"
#include "daemon/server/recovery.hpp"
#include "parsers/nodes_file.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

using namespace std::chrono_literals;

constexpr Seconds longest_absence_of_transients = 60s;
/// An agent that is this far behind has stopped reading.
constexpr std::size_t most_unsent = 1U << 30U;

void check(const Hello& hello) {
  constexpr Index most_threads = 1U << 16U;
  std::ranges::for_each(hello.hardware.properties, check_property);
  const auto is_odd = [](const Core& core) {
    return core.threads.ranges.size() > 64 || std::ranges::any_of(core.threads.ranges, [](const IndexRange& threads) {
             return threads.first > threads.last || threads.last >= most_threads;
           });
  };
  if (hello.hardware.cores.size() > most_threads || std::ranges::any_of(hello.hardware.cores, is_odd) ||
      hello.hardware.gpus > 1024 ||
      has_control_characters(hello.home + hello.hardware.architecture + hello.hardware.system)) {
    refuse("what it reports of itself is malformed");
  }
}

}  // namespace

Agents::Agents(Loop& loop, Cluster& cluster, Clients& clients, Clients::Turn turn)
    : loop_(loop),
      cluster_(cluster),
      clients_(clients),
      turn_(std::move(turn)),
      restart_(loop,
               [this] {
                 try {
                   turn_([&] { start_own(); });
                 } catch (const std::system_error& error) {
                   log_problem("{}", error.what());
                   restart_.fire_in(5s);
                 }
               }),
      sweep_(loop, [this] { turn_([&] { sweep(); }); }) {}

void Agents::start(bool runs_jobs) {
  const bool is_virtual = !cluster_.state().site.virtual_nodes.empty();
  if (!runs_jobs && !is_virtual && !cluster_.store().fact(stored::own_node))
    cluster_.store().put_fact(stored::own_node, "");
  start_own();
  sweep();
}

void Agents::start_own() {
  const State& state = cluster_.state();
  Names nodes = state.site.virtual_nodes;
  if (const std::string own = cluster_.store().fact(stored::own_node).value_or(host_name());
      nodes.empty() && !own.empty()) {
    const Machine* listed = state.find_machine(own);
    nodes = {listed != nullptr ? listed->node.name : own};
  }
  auto [near_end, far_end] = socket_pair();
  // Not by its path: an upgrade may have replaced the file with an agent of another version.
  start_process({"/proc/self/exe", "local-agent", cluster_.home().path}, {-1, -1, -1, far_end.get()});
  open("", std::make_unique<Connection>(loop_, std::move(near_end), Connection::Handlers{})).nodes = std::move(nodes);
}

void Agents::check_vacancy(const Member& member, const std::string& boot) const {
  const Link* link = find_in(links_, lower(member.name));
  if (link != nullptr && link->boot != boot)
    refuse(Refusal::Kind::wrong_state, "a machine with the same key is still connected");
}

void Agents::adopt(const Member& member, const std::string& boot, std::unique_ptr<Connection> connection) {
  const std::string name = lower(member.name);
  if (links_.contains(name)) drop(name, "it has connected anew");
  Link& link = open(name, std::move(connection));
  link.connection->expect_eager_reader();
  link.member = member;
  link.boot = boot;
  if (!member.login_only) link.nodes = {member.name};
  sweep_.fire_within(30s);
}

Agents::Link& Agents::open(const std::string& name, std::unique_ptr<Connection> connection) {
  Link& link = links_[name] = {std::move(connection)};
  link.connection->hand_over(
      {[this, name](Message message) { turn_([&] { receive(name, std::move(message)); }); },
       [this, name] { turn_([&] { drop(name, std::string(links_.at(name).connection->failure())); }); }});
  to_brief_.insert(name);
  return link;
}

void Agents::brief_all() {
  const Site& site = cluster_.state().site;
  // Most changes to the site are nothing to the agents.
  std::string concerns = fmt::format("{} {}", site.server_name, facts(site.dialect).name);
  for (const auto& [name, value] : site.options) {
    if (name.starts_with("conf ") || name.starts_with("node_check_")) concerns += name + '\0' + value + '\0';
  }
  if (std::exchange(concerns_, concerns) == concerns) return;
  for (const auto& [name, link] : links_) to_brief_.insert(name);
}

void Agents::brief(Link& link) {
  const Site& site = cluster_.state().site;
  const std::uint64_t epoch = Registry(cluster_.store()).epoch();
  const Briefing briefing{link.nodes,
                          !link.member && !site.virtual_nodes.empty(),
                          site.server_name,
                          sge::load_report_interval(site),
                          sge::load_sensors(site, link.member ? link.member->name : ""),
                          site.dialect,
                          epoch,
                          link.member && epoch > std::max<std::uint64_t>(link.member->epoch, 1),
                          link.nodes.empty() ? "" : setting_or(site.options, "node_check_script"),
                          Seconds{std::max(parse_count(setting_or(site.options, "node_check_interval", "60")), 1U)}};
  if (std::exchange(link.briefing, briefing) != briefing) link.connection->send(briefing);
}

void Agents::send(const Cluster::Outbox& outbox) {
  for (const std::string& name : std::exchange(to_brief_, {})) {
    if (Link* link = find_in(links_, name)) brief(*link);
  }
  for (const auto& [name, frames] : outbox.orders) {
    Link* link = find_in(links_, name);
    if (link == nullptr || !link->joined) continue;
    link->connection->send_frames(frames);
    if (link->connection->unsent() > most_unsent)
      turn_([&, &agent = name] { drop(agent, "it does not read its orders"); });
  }
  for (const auto& [name, dismissal] : outbox.dismissals) {
    if (Link* link = find_in(links_, name)) link->connection->send(dismissal);
    turn_([&, &agent = name, &reason = dismissal.reason] { drop(agent, reason); });
  }
}

void Agents::receive(const std::string& name, Message message) {
  Link& link = links_.at(name);
  link.heard = std::chrono::steady_clock::now();
  try {
    if (auto* hello = std::get_if<Hello>(&message); hello != nullptr && !link.joined)
      return greet(name, link, std::move(*hello));
    if (!link.joined) return;
    if (const auto* farewell = std::get_if<Hello>(&message);
        farewell != nullptr && link.member && link.member->transient)
      return see_off(name, *link.member, *farewell);
    own_has_reported_ = own_has_reported_ || (name.empty() && std::holds_alternative<Readings>(message));
    if (!clients_.relay(name, message)) cluster_.hear(name, message);
  } catch (const StoreError&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (name.empty()) throw;
    cluster_.dismiss(name, {error.what()});
  }
}

void Agents::greet(const std::string& name, Link& link, Hello hello) {
  check(hello);
  Registry registry(cluster_.store());
  if (link.member) {
    Member& member = *link.member;
    // It may have been removed or revoked since it proved who it is.
    if (registry.member(name).value_or(Member{}).key_digest != member.key_digest) refuse("its key is no longer valid");
    if (member.epoch == 0) settle(cluster_, member, hello);
    replay_journal(cluster_, name, hello.journal);
    if (std::exchange(member.epoch, registry.epoch()) != registry.epoch()) registry.put(member);
    log("{} has joined from {}", member.name, member.address);
  } else if (!link.briefing->virtual_nodes && !cluster_.store().fact(stored::own_node)) {
    cluster_.store().put_fact(stored::own_node, link.nodes.front());
    const Node own{.name = link.nodes.front(), .declared = {.slots = hello.slots}};
    if (cluster_.state().find_machine(own.name) == nullptr) cluster_.apply(event::Reconfigure{.nodes = {own}});
  }
  link.joined = true;
  hello.nodes = link.nodes;
  cluster_.join(name, link.member ? link.member->address : "", std::move(hello));
  clients_.reopen_channels(name);
  if (!cluster_.stoppage().empty()) sweep_.fire_in({});
}

void Agents::see_off(const std::string& name, const Member& member, const Hello& farewell) {
  const State& state = cluster_.state();
  const Machine* machine = state.find_machine(member.name);
  for (const RunKey& key : machine != nullptr ? machine->runs : std::set<RunKey>{}) {
    const Run* run = find_in(state.runs, key);
    if (run == nullptr || run->agent() != name || contains(farewell.runs, key)) continue;
    const Outcome unstarted{.cause = Outcome::Cause::node_failed, .message = "its node was being shut down"};
    cluster_.hear(name, Report{.key = key, .outcome = unstarted, .ended = current_time()});
  }
  remove_host(cluster_, member.name, "its node was shut down");
}

void Agents::drop(const std::string& name, const std::string& reason) {
  if (links_.erase(name) == 0) return;
  log("{} has gone: {}", name.empty() ? "the agent on this machine" : name, reason);
  if (name.empty()) restart_.fire_in(200ms);
  sweep_.fire_in(1s);
  cluster_.leave(name);
}

void Agents::drop_all() {
  while (!links_.empty()) drop(std::string(links_.begin()->first), "the server has gone back to its last commit");
}

void Agents::sweep() {
  const State& state = cluster_.state();
  const Seconds margin = state.site.silence_margin;
  Names mute;
  for (const auto& [name, link] : links_) {
    const Seconds patience = 3 * (link.briefing ? link.briefing->report_interval : 0s) + 60s;
    if (link.member && std::chrono::steady_clock::now() - link.heard > patience) mute.push_back(name);
  }
  for (const std::string& name : mute) drop(name, "it has stopped reporting");

  std::set<std::string> awaited;
  for (const auto& [key, run] : state.runs) {
    const auto await = [&, &its = run](const std::string& name) {
      if (!state.agents.contains(name) && its.is_active_on(name)) awaited.insert(name);
    };
    await(run.agent());
    for (const auto& [name, outpost] : run.outposts) await(name);
  }
  for (const std::string& name : awaited) cluster_.apply(event::Silent{name, cluster_.absence_of(name)});

  Registry registry(cluster_.store());
  const std::uint64_t epoch = registry.epoch();
  Names unheard;
  for (const Member& member : registry.members()) {
    const std::string name = lower(member.name);
    if (state.agents.contains(name) || member.key_digest.empty()) continue;
    const Seconds absence = cluster_.absence_of(name);
    if (!member.login_only && member.epoch != 0 && member.epoch < epoch && absence < margin)
      unheard.push_back(member.name);
    if (!member.transient || !awaited.insert(name).second || links_.contains(name)) continue;
    if (absence >= std::min(margin, longest_absence_of_transients))
      remove_host(cluster_, member.name, "its node has gone");
  }
  cluster_.set_stoppage(unheard.empty() ? ""
                                        : fmt::format("the server was restored from a backup, and starts no job until "
                                                      "{} {} said what ran meanwhile, or for {}",
                                                      list_some(unheard), unheard.size() == 1 ? "has" : "have",
                                                      print_duration(in_seconds(margin))));
  if (!awaited.empty() || !unheard.empty()) return sweep_.fire_in(1s);
  if (links_.size() > 1) sweep_.fire_in(30s);
}

}  // namespace oneq
