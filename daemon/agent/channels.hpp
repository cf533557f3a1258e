#pragma once

#include "daemon/agent/relay.hpp"
#include "daemon/agent/workspace.hpp"

namespace oneq {

/// A run's channels to commands: that of an interactive job, those of its tasks, and those that read its output.
class Channels {
 public:
  Channels(const Workspace& workspace, BlockingLink& agent) : workspace_(workspace), agent_(agent) {}

  /// Starts a program as the job's owner, on its channel if it has one. Throws if it cannot.
  pid_t start(const Program& program);
  /// A repeated order finds its task again. A failure is told on the channel.
  void start_task(const StartTask& order, bool job_is_ending);
  /// It is settled where the job's output goes, so from now on that can be read.
  void offer_output();
  /// The readers of the output stop at its present end.
  void end_readers();

  /// Anything else that a command says on its channel.
  void take(Message&& message);
  void signal(std::uint64_t channel, int number) const;
  void note_exit(pid_t process, const Outcome& outcome);
  void add_interest(std::vector<pollfd>& descriptors) const;
  /// Moves whatever can move without waiting.
  void advance();

  /// Its command has gone.
  void abandon(std::uint64_t channel);
  void close(std::uint64_t channel, const Outcome& outcome);
  /// Tells the commands that are left that their processes were killed.
  void close_all();

  [[nodiscard]] bool is_open(std::uint64_t channel) const { return relays_.contains(channel); }
  [[nodiscard]] bool any_is_open() const { return !relays_.empty(); }
  [[nodiscard]] bool has_tasks() const { return !task_hosts_.empty(); }
  [[nodiscard]] bool has_readers() const;

 private:
  void read_output(std::uint64_t channel, StartTask::Source source);
  /// False if the channel has never been used.
  bool repeat_on(std::uint64_t channel);

  const Workspace& workspace_;
  BlockingLink& agent_;
  // All by channel.
  std::map<std::uint64_t, Relay> relays_;
  /// How the processes of closed channels ended, for a command that missed it.
  std::map<std::uint64_t, Outcome> closed_;
  std::map<std::uint64_t, std::string> task_hosts_;
  std::map<std::uint64_t, StartTask::Source> early_readers_;
  bool offers_output_ = false;
};

}  // namespace oneq
