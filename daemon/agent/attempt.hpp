#pragma once

#include <functional>

#include "daemon/agent/channels.hpp"
#include "daemon/agent/usage_watch.hpp"

namespace oneq {

/// What an attempt needs of the supervisor that runs it.
class Supervision {
 public:
  virtual ~Supervision() = default;
  /// Waits until a message, a child's end, one of `descriptors` or the deadline comes, and passes messages on.
  virtual void wait(std::vector<pollfd> descriptors, std::optional<Instant> deadline) = 0;
  /// The same object for whichever agent is at its other end.
  virtual BlockingLink& agent() = 0;
  virtual void note_progress(const Progress& progress) = 0;
};

/// One run, from its first step to its last.
class Attempt {
 public:
  /// Makes the workspace, and runs nothing.
  Attempt(Launch launch, const Home& home, Supervision& supervision);

  /// Returns once none of the job's processes is left.
  Report run();

  void handle(Message message);
  [[nodiscard]] const Workspace& workspace() const { return workspace_; }

 private:
  struct Undelivered {
    std::string kept_in;
    int stream = 0;
    Destination destination;
    std::string reason;
  };

  bool run_steps_before();
  void run_steps_after();
  /// Empty if the step is optional and absent.
  std::optional<Outcome> run_step(const Step& step);
  [[nodiscard]] Program filled_in(Program program) const;
  Outcome run_helper(const Spawn& request, std::optional<Seconds> patience);
  void run_main();
  /// An outpost's counterpart of `run_main`.
  void stand_by();
  void begin();
  /// Starts a process that opens the job's output files, and keeps the output elsewhere if it cannot.
  pid_t with_job_files(const std::function<pid_t()>& start_process);
  /// Keeps output here, for the courier, if its folder is not the one that the submitter sees.
  void divert_unshared_output();
  void keep_for_later(int stream, std::string reason);
  void deliver_late();
  bool deliver(const Undelivered& output);
  /// Appends to the job's output or error.
  void say(int stream, const std::string& text);
  /// Adds to what the job's record says.
  void remark(const std::string& text);

  /// Gives the commands that read the job's output a moment to take the rest.
  void finish_readers();
  void lose_command(std::uint64_t channel);
  void signal(const SignalRun& order);
  void perform(const Method& method, int usual_signal);
  void stop(const Termination& termination);
  void enforce_limits();
  void end_all_processes();

  Outcome await();
  /// One round of waiting and of seeing to whatever happened.
  void pump();
  /// False if there are no children left.
  bool reap();

  Launch launch_;
  Supervision& supervision_;
  Workspace workspace_;
  Channels channels_;
  UsageWatch watch_;
  Report report_;
  /// Why the workspace could not be made.
  std::exception_ptr unprepared_;
  /// The process that the attempt is waiting for, and how it ended.
  pid_t awaited_ = 0;
  std::optional<Outcome> awaited_outcome_;
  std::vector<Undelivered> undelivered_;
  /// Why a limit ended the job.
  std::string notice_;

  std::optional<Instant> kill_at_;
  std::optional<Instant> suspend_at_;
  bool main_is_running_ = false;
  bool stopping_ = false;
  bool suspended_ = false;
};

}  // namespace oneq
