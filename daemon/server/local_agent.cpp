#include "daemon/server/local_agent.hpp"

#include "compat/sge/sensing.hpp"
#include "daemon/io/process.hpp"

namespace oneq {
namespace {

/// The name under which this machine first became a node. It keeps that, whatever its host name becomes.
constexpr std::string_view own_node_fact = "own node";

}  // namespace

LocalAgent::LocalAgent(Loop& loop, Cluster& cluster, Clients& clients, Clients::Turn turn)
    : loop_(loop), cluster_(cluster), clients_(clients), turn_(std::move(turn)), restart_(loop, [this] {
        try {
          start();
        } catch (const std::system_error& error) {
          log("{}", error.what());
          restart_.fire_in(Seconds{5});
        }
      }) {}

void LocalAgent::start() {
  const State& state = cluster_.state();
  nodes_ = state.site.virtual_nodes;
  if (nodes_.empty()) {
    const std::string own = cluster_.store().fact(own_node_fact).value_or(host_name());
    const Machine* listed = state.find_machine(own);
    nodes_ = {listed != nullptr ? listed->node.name : own};
  }
  auto [near_end, far_end] = socket_pair();
  // Not by its path: an upgrade may have replaced the file with an agent of another version.
  start_process({"/proc/self/exe", "local-agent", cluster_.home().path}, {-1, -1, -1, far_end.get()});
  connection_.emplace(loop_, std::move(near_end),
                      Connection::Handlers{[this](Message message) { turn_([&] { receive(std::move(message)); }); },
                                           [this] {
                                             log("the agent has gone; starting another");
                                             turn_([&] { restart(); });
                                           }});
  brief();
}

void LocalAgent::restart() {
  connection_.reset();
  briefing_.reset();
  joined_ = false;
  restart_.fire_in(Milliseconds{200});
  cluster_.apply(event::AgentLeft{nodes_});
  clients_.close_all_channels("the node's agent was restarted");
}

void LocalAgent::send(std::string_view frames) {
  if (joined_) connection_->send_frames(frames);
}

void LocalAgent::brief() {
  const Site& site = cluster_.state().site;
  const Briefing briefing{nodes_, !site.virtual_nodes.empty(), site.server_name, sge::load_report_interval(site),
                          sge::load_sensors(site)};
  if (connection_ && std::exchange(briefing_, briefing) != briefing) connection_->send(briefing);
}

void LocalAgent::receive(Message message) {
  std::visit(Overloaded{[&](Hello& hello) { join(std::move(hello)); },
                        [&](const Progress& progress) {
                          cluster_.apply(event::Progressed{progress.key, progress.session, progress.usage});
                        },
                        [&](Report& report) { cluster_.take_report(std::move(report)); },
                        [&](const Readings& readings) { take_readings(readings); },
                        [&](const auto& other) {
                          if constexpr (requires { other.channel; }) clients_.relay(other.channel, message);
                        }},
             message);
}

void LocalAgent::join(Hello hello) {
  const State& state = cluster_.state();
  if (state.site.virtual_nodes.empty() && !cluster_.store().fact(own_node_fact)) {
    cluster_.store().put_fact(own_node_fact, nodes_.front());
    const Node own{.name = nodes_.front(),
                   .declared = {.slots = static_cast<std::uint32_t>(hello.hardware.cores.size())}};
    if (state.find_machine(own.name) == nullptr) cluster_.apply(event::Reconfigure{.nodes = {own}});
  }
  joined_ = true;
  cluster_.apply(event::AgentJoined{std::move(hello.nodes), std::move(hello.hardware), std::move(hello.boot),
                                    std::move(hello.runs)});
}

void LocalAgent::take_readings(const Readings& readings) {
  event::LoadReported report{nodes_};
  for (const auto& [name, amount] : readings.load) report.load[name] = {amount};
  for (const auto& [host, values] : readings.sensed)
    report.sensed[host] = sge::sensed_values(cluster_.state().site, values);
  // What a sensor says of this machine holds for each node that it stands in for.
  if (auto own = report.sensed.extract(briefing_->server_name)) {
    for (const std::string& node : nodes_) report.sensed[node].insert(own.mapped().begin(), own.mapped().end());
  }
  has_readings_ = true;
  cluster_.apply(std::move(report));
}

}  // namespace oneq
