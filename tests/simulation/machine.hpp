#pragma once

#include <deque>

#include "protocol/messages.hpp"

namespace oneq::simulation {

/// A machine with its agent, reduced to what the server relies on: it starts each run that it does not know, keeps
/// reports until told to forget them, enforces walltimes, and loses everything when it restarts.
struct Machine {
  struct Process {
    bool is_outpost = false;
    Seconds started{};
    std::optional<Amount> walltime;
    bool stopping = false;
    std::optional<Report> report;
  };

  [[nodiscard]] std::string boot_id() const { return name + std::to_string(boots); }

  void say(Message message) {
    if (linked) to_server.push_back(std::move(message));
  }

  void cut() {
    linked = false;
    to_server.clear();
    to_agent.clear();
  }

  void end(const RunKey& key, Outcome outcome) { say(*(runs.at(key).report = Report{key, 1, {}, std::move(outcome)})); }

  void introduce_itself() {
    cut();
    linked = true;
    Hello hello{.nodes = {name}, .hardware = {.memory = gibibyte}, .boot = boot_id(), .home = "/agent"};
    for (const auto& [key, process] : runs) hello.runs.push_back(key);
    say(hello);
    for (const auto& [key, process] : runs) {
      if (process.report) say(*process.report);
    }
  }

  void pass_time(Seconds uptime) {
    for (auto& [key, process] : runs) {
      const Seconds gone = uptime - process.started;
      if (process.report) continue;
      if (process.walltime && in_seconds(gone) >= *process.walltime) {
        end(key, {.cause = Outcome::Cause::over_walltime, .signal = 9});
      } else {
        say(Progress{.key = key, .session = 1, .walltime = gone});
      }
    }
  }

  std::string name;
  int boots = 0;
  bool linked = false;
  std::map<RunKey, Process> runs;
  std::deque<Message> to_agent;
  std::deque<Message> to_server;
  /// By the server's steady clock.
  Seconds absent_since{};
};

}  // namespace oneq::simulation
