#pragma once

#include <list>

#include "daemon/agent/health.hpp"
#include "daemon/agent/journal.hpp"
#include "daemon/agent/sensors.hpp"
#include "daemon/agent/supervisors.hpp"

namespace oneq {

/// What an agent says of its machine besides what it detects.
struct MachineOptions {
  Names properties;
  Names groups;
  /// Use no more than these.
  std::optional<std::uint32_t> cores;
  std::optional<Amount> memory;
  /// How long from now the machine is there to use.
  std::optional<Seconds> lifetime;
  /// For where other programs have a share of the machine, and nobody knows which cores are theirs.
  bool never_binds = false;
  /// It may be taken back at any time, with a SIGTERM to all of its processes.
  bool is_transient = false;
};

/// Runs jobs on this machine for whichever server it is told to listen to. They go on while there is none.
class NodeAgent {
 public:
  NodeAgent(Loop& loop, const Home& home, MachineOptions options);

  /// A server is at the other end from now on, or with null no longer.
  void serve(Connection* server);
  void take(Message message);
  /// Whether the present server has had its `Hello`.
  [[nodiscard]] bool is_introduced() const { return introduced_; }
  [[nodiscard]] const Supervisors* supervisors() const { return supervisors_ ? &*supervisors_ : nullptr; }

 private:
  void take_briefing(Briefing briefing);
  void start_work();
  void introduce_itself();
  void tell(const Message& message);
  /// News of a run, from its supervisor.
  void pass_on(const Message& message);
  void take_readings();
  void report();

  Loop& loop_;
  const Home& home_;
  MachineOptions options_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Connection* server_ = nullptr;
  bool introduced_ = false;
  std::optional<Briefing> briefing_;
  Hardware hardware_;
  Journal journal_;
  std::optional<Supervisors> supervisors_;
  std::list<Sensor> sensors_;
  std::optional<HealthCheck> health_check_;
  /// Empty until the check has answered.
  std::optional<std::string> fault_;
  Timer reporting_;
  std::vector<Report> withheld_;
  Timer withholding_;
};

/// Makes the agent's folders, and returns the lock that keeps a second agent out of them.
Descriptor claim_agent_home(const Home& home, Milliseconds patience);

/// Serves the server at the other end of `link` until that goes. Running jobs stay, for the next agent to find.
void run_local_agent(const Home& home, Descriptor link);

/// Waits for the home's agent to exit. False if it has not after `patience`.
bool await_agent_exit(const Home& home, Milliseconds patience);

}  // namespace oneq
