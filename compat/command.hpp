#pragma once

#include <deque>
#include <functional>

#include "base/accounts.hpp"
#include "base/home.hpp"
#include "compat/dialects.hpp"
#include "daemon/scheduler/scheduler.hpp"
#include "db/store.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "protocol/messages.hpp"

namespace oneq {

/// The server, as commands see it.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual const State& state() const = 0;
  [[nodiscard]] virtual const Home& home() const = 0;
  virtual Scheduler& scheduler() = 0;
  virtual Store& store() = 0;
  /// Nothing that a command prints afterwards leaves the server before this is committed.
  virtual void apply(Event event) = 0;
  /// Cuts the link to a member once this is committed. If it is for good, the member is forgotten.
  virtual void dismiss(const std::string& host, Dismissed dismissal) = 0;
  /// For an agent that is not connected.
  [[nodiscard]] virtual Seconds absence_of(const std::string& agent) const = 0;
  /// If nodes that can be had on demand could run this: how that stands, in words.
  virtual std::optional<std::string> supply_for(const Demand& demand) = 0;
  /// Why no job may start just now; usually empty.
  [[nodiscard]] virtual const std::string& stoppage() const = 0;
  virtual void shut_down() = 0;
  /// What is wrong with the files that the server watches.
  [[nodiscard]] virtual Names problems() const = 0;
};

/// Among the texts that a command has supplied: the caller's variables, which may hold secrets.
inline constexpr std::string_view supplied_environment = "(environment)";

/// One run of a command, inside the server.
class Command {
 public:
  enum class Next {
    done,
    /// After the server has seen to other work and the output so far has left.
    again,
    /// When the watched job changes or a channel closes.
    wait
  };
  /// The state changes between steps, so a step keeps ids and never pointers.
  using Step = std::function<Next(Command&)>;
  using OnClosed = std::function<void(Command&, const Outcome&)>;
  /// The order that connects a channel, which is given again whenever its agent comes back.
  struct Opening {
    std::uint64_t channel = 0;
    RunKey key;
    std::string agent;
    Message order;
  };

  Command(Backend& server, Invocation invocation, Account account)
      : backend(server), call(std::move(invocation)), caller(std::move(account)) {}

  [[nodiscard]] const State& state() const { return backend.state(); }
  [[nodiscard]] const Site& site() const { return state().site; }
  [[nodiscard]] const Layout& layout() const { return state().layout(); }
  /// Applies a change to a copy of the site.
  void change_site(const std::function<void(Site&)>& change);

  template <class... Args>
  void out(fmt::format_string<Args...> format, Args&&... args) {
    write(1, format, fmt::make_format_args(args...));
  }
  template <class... Args>
  void err(fmt::format_string<Args...> format, Args&&... args) {
    write(2, format, fmt::make_format_args(args...));
  }
  void print(std::string_view text, int stream = 1);
  /// Something that the original would not say, and so only for a person at a terminal.
  void advise(std::string_view text);
  /// Whether a long listing should let other work go first.
  [[nodiscard]] bool has_done_a_slice() const;
  /// In the caller's time zone, with a format of strftime's.
  [[nodiscard]] std::string time_text(Time time, const char* format) const;
  /// Where the caller is.
  [[nodiscard]] const std::string& host() const { return remote_host.empty() ? site().server_name : remote_host; }
  /// `user@host`
  [[nodiscard]] std::string who() const { return is_vouched_for ? caller.name + "@" + host() : caller.name; }

  /// Throws the need to the caller unless it has been met; so ask before changing or printing anything.
  const std::string& supplied(Need need);
  const std::string& file(const std::string& path) { return supplied({Need::Kind::file, path}); }
  Settings environment();

  [[nodiscard]] bool is_manager() const;
  [[nodiscard]] bool is_operator() const;
  void require_manager() const;
  void require_operator() const;
  void require_right_to(Hold hold) const;
  /// Operators may act on any job.
  void require_control_of(const Job& job) const;
  [[nodiscard]] bool may_see(const Job& job) const;
  [[nodiscard]] bool may_see_secrets_of(const Job& job) const {
    return job.demand->owner == caller.name || is_manager();
  }

  void then(Step step) { steps.push_back(std::move(step)); }
  /// A step that is done at once.
  void afterwards(std::function<void(Command&)> action);
  /// Goes on once every channel has closed.
  void await_channels();
  /// Starts a process in a running job, with its streams relayed to the caller.
  void start_task(StartTask task, const std::string& agent, OnClosed on_closed);
  /// For the first task that a command of the caller's with the same key has started.
  void signal_task(const RunKey& key, const std::string& agent, int signal);
  void examine(const std::string& agent, Names users, OnClosed on_closed);
  void close_channel(const Closed& closed);

  Backend& backend;
  Invocation call;
  Account caller;
  /// Empty on the server's own machine.
  std::string remote_host;
  /// False where the host's word for who the caller is counts for nothing.
  bool is_vouched_for = true;
  Dialect dialect = Dialect::torque;
  Time now{};
  int status = 0;

  /// What is still to be sent to the caller.
  std::vector<Message> replies;
  std::deque<Step> steps;
  std::optional<JobId> watched;
  /// If present, a change to any job wakes the command, and is noted here until a step takes it.
  std::optional<std::set<JobId>> changed_jobs;
  std::map<std::uint64_t, OnClosed> channels;
  std::vector<Opening> openings;
  /// What `ClassAnswers` has told this command and when, and how long that has taken in this slice.
  std::map<std::tuple<const void*, std::shared_ptr<const Demand>, Seconds>, std::pair<Time, Names>> answers;
  std::chrono::steady_clock::duration thought{};
  /// By agent; these are given once.
  std::vector<std::pair<std::string, Message>> orders;
  /// A job that is not to outlive the command.
  std::optional<JobId> tied_job;

 private:
  void write(int stream, fmt::string_view format, fmt::format_args arguments);
  [[nodiscard]] bool is_on_admin_host() const;
  [[nodiscard]] std::uint64_t channel_of_task(std::uint64_t ordinal) const;
  [[noreturn]] void refuse_without(std::string_view role) const;

  std::uint64_t tasks_started_ = 0;
};

/// One dialect's version of one command.
struct CommandRow {
  std::string_view name;
  Speakers speakers;
  /// As `read_options` takes them.
  std::string flags;
  std::string_view usage;
  void (*run)(Command&, const Options&);
};

}  // namespace oneq
