#pragma once

#include <array>
#include <memory>
#include <set>

#include "model/request.hpp"

namespace oneq {

/// What the scheduler remembers of a class and of a claimant.
struct ClassMemo;
struct ClaimantMemo;

/// The jobs with ready tasks whose demands are equal. They start in their order, so only the first is ever tried.
struct JobClass {
  struct Member {
    std::uint64_t order = 0;
    JobId id{};
    Time submitted{};
    /// The same by the backlog's clock.
    Time arrival{};
    Time ready_since{};

    bool operator<(const Member& other) const { return order < other.order; }
  };

  [[nodiscard]] const Member& head() const { return *members.begin(); }

  std::set<Member> members;
  /// When it came to be, or last had a task started.
  Time unserved_since{};
  mutable std::shared_ptr<ClassMemo> memo;
};

/// How one user's jobs have been coming and going.
struct Pace {
  /// Anybody with more ready tasks than this takes turns with the others.
  static constexpr std::uint64_t crowd = 50;
  /// How much older each start from a crowd makes the jobs that wait.
  static constexpr std::chrono::hours aging{6};

  std::uint64_t ready_tasks = 0;
  /// By the backlog's clock: when a task of the user's crowd last started.
  Time turn{};
  /// A moving average of the binary logarithms of the user's run times.
  std::optional<double> run_length;
};

/// By the address that equal demands share, and so in no order that means anything.
using JobClasses = std::map<std::shared_ptr<const Demand>, JobClass>;

/// The classes that belong to the same parties.
struct Claimant {
  void note_change(const std::shared_ptr<const Demand>& demand) { changed.at(version++ % changed.size()) = demand; }

  JobClasses classes;
  const Pace* pace = nullptr;
  /// Counts the times that a class has come, gone or got another head.
  std::uint64_t version = 0;
  /// The classes of the last of those changes, each at its version modulo their number.
  std::array<std::shared_ptr<const Demand>, 16> changed;
  mutable std::shared_ptr<ClaimantMemo> memo;
};

/// The tasks that only a lack of room keeps from starting.
class Backlog {
 public:
  using Parties = std::array<std::string, 6>;

  /// Where a job is in the backlog.
  struct Ticket {
    std::map<Parties, Claimant>::iterator claimant;
    JobClasses::iterator job_class;
  };

  static Parties parties_of(const Demand& demand);

  Ticket add(const std::shared_ptr<const Demand>& demand, const JobClass::Member& member);
  void remove(const Ticket& ticket, std::uint64_t order);
  void count_tasks(const std::string& user, std::int64_t more) { paces_[user].ready_tasks += more; }
  void note_start(const Ticket& ticket, Time now);
  void note_end(const std::string& user, Seconds ran);

  /// Time as the default order counts it: each start from a crowd makes every job that waits some hours older.
  [[nodiscard]] Time clock(Time now) const { return now + lead_; }
  [[nodiscard]] const std::map<Parties, Claimant>& claimants() const { return claimants_; }
  [[nodiscard]] std::size_t class_count() const { return class_count_; }

  [[nodiscard]] const JobClass* find_class(const std::shared_ptr<const Demand>& demand) const;

 private:
  std::map<Parties, Claimant> claimants_;
  ByName<Pace> paces_;
  std::size_t class_count_ = 0;
  Milliseconds lead_{0};
};

/// In seconds, with anything under ten counted as ten.
double log_length(double seconds);

}  // namespace oneq
