#pragma once

#include <condition_variable>
#include <functional>
#include <set>
#include <thread>

#include "base/system.hpp"
#include "compat/drmaa/job_template.hpp"

namespace oneq::drmaa {

struct Ending {
  std::string id;
  int status = 0;
  /// `name=value`; empty for a job that never ran.
  Names usage;
};

/// The jobs that a program has submitted. A thread of its own hears from the server as they end.
class Session {
 public:
  /// Empty for no limit.
  using Timeout = std::optional<Seconds>;

  /// `contact` is `[session=ID][@HOME]`.
  explicit Session(const std::string& contact);
  Session(const Session&) = delete;
  ~Session();
  /// Ends the calls that are waiting.
  void close();

  [[nodiscard]] std::string contact() const;
  /// `room` is the length that an id may have.
  Names run(const JobTemplate& job, const std::optional<Bulk>& bulk, std::size_t room);
  void control(const std::string& id, int action);
  int state(const std::string& id);
  /// The job is reaped unless `take` throws.
  void wait(const std::string& id, Timeout timeout, const std::function<void(const Ending&)>& take);
  void synchronize(const Names& ids, Timeout timeout, bool reaps);

 private:
  using Clock = std::chrono::steady_clock;
  /// A job's number, and the index in a bulk job or else 0.
  using Task = std::pair<std::uint64_t, std::int64_t>;

  /// Runs `oneq drmaa`, and returns what it printed.
  std::string ask(Names words, std::optional<Submission> submission = {}) const;
  [[nodiscard]] std::string key_prefix() const { return "drmaa." + id_ + "."; }
  void follow();

  // These need the lock.
  void note(const Names& line);
  void add(std::uint64_t job, const Bulk& indices);
  void finish(const Task& task, int status, Names usage);
  void reap(const Task& task);
  [[nodiscard]] Task task_named(const std::string& id) const;
  void await(std::unique_lock<std::mutex>& lock, Timeout timeout, const std::function<bool()>& is_done);

  Home home_;
  /// The first number that one of its jobs can have, a dot, and a random part.
  std::string id_;
  Pipe interruption_;

  std::mutex mutex_;
  std::condition_variable changed_;
  /// Every job that it ever had, as the server and the submitting thread both report a new one.
  std::map<std::uint64_t, Bulk> jobs_;
  std::set<Task> unfinished_;
  /// Until they are reaped, with their turns in `order_`.
  std::map<Task, std::pair<std::uint64_t, Ending>> ended_;
  std::map<std::uint64_t, Task> order_;
  std::uint64_t turns_ = 0;
  /// No job from this one on has been reported by the server.
  std::uint64_t next_unheard_ = 0;
  /// Jobs that the server has yet to mention since it came back.
  std::set<std::uint64_t> unconfirmed_;
  /// Set while the server is not being heard.
  std::optional<Clock::time_point> lost_at_;
  std::string trouble_;
  bool is_closed_ = false;
  std::thread follower_;
};

}  // namespace oneq::drmaa
