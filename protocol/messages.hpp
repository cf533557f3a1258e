#pragma once

#include <variant>

#include "model/job.hpp"
#include "model/node.hpp"
#include "protocol/launch.hpp"

namespace oneq {

inline constexpr std::uint32_t protocol_version = 2;

/// A job as `qsub` read it.
struct Submission {
  std::string key;
  Description description;
  std::string script;
  Settings environment;
  /// The reply to an earlier try was lost, so the job may exist already.
  bool is_retry = false;
  /// The job does exist, and the command only wants to go on waiting for it.
  std::optional<JobId> accepted;
};

/// A command to run. All but the reading of users' files happens in the server, next to the state.
struct Invocation {
  std::uint32_t version = 0;
  std::string command;
  Names arguments;
  /// The dialect that the caller's environment asks for.
  std::optional<Dialect> dialect;
  bool sge_root_set = false;
  /// Whether standard error is a terminal, where advice is welcome.
  bool wants_advice = false;
  /// The caller's offset from UTC, if it has a time zone of its own.
  std::optional<Seconds> utc_offset;
  std::string time_zone;
  std::string folder;
  /// What the server asked for with `Need`, by name.
  Settings supplied;
  std::optional<Submission> submission;
  std::optional<Terminal> terminal;
  /// Random, and the same when the command is repeated, so that it finds the tasks it started before.
  std::string key;
  /// Whether standard output is a terminal that may be written to in colour.
  bool wants_colour = false;
};

/// The command needs something that only the caller can give; it is invoked again with that.
struct Need {
  enum class Kind { file, standard_input, edited_text, environment };
  Kind kind = Kind::file;
  std::string name;
  /// What to put in the editor.
  std::string text;
};

/// The descriptor on which a command tells the library that started it how things stand.
inline constexpr int news_stream = 3;

struct Output {
  /// 1, 2 or `news_stream`.
  int stream = 1;
  std::string text;
};

/// The command is to print a file itself, from where its channels left off on that stream.
struct ShowFile {
  int stream = 1;
  Destination file;
};

/// The submission is this job now, and the command goes on to wait for it.
struct Accepted {
  JobId job{};
};

struct Finished {
  int status = 0;
};

/// From here on the command's input goes to a process on a node.
struct Attached {
  bool raw_terminal = false;
};

/// Bytes on their way between a command and a process. The next are sent only once these are `Received`.
struct Data {
  std::uint64_t channel = 0;
  /// 0, 1 or 2; no bytes on stream 0 end the input.
  int stream = 0;
  std::string bytes;
  /// Counts from 1 in each direction, so that what is sent again is taken once. 0 needs no receipt.
  std::uint64_t sequence = 0;
};

struct Received {
  std::uint64_t channel = 0;
  /// Of the last `Data` that was. If another has been sent since, it was lost.
  std::uint64_t sequence = 0;
};

struct Resized {
  std::uint64_t channel = 0;
  Terminal terminal;
};

/// Either end of a channel has gone; from the node's end, with how its process ended.
struct Closed {
  std::uint64_t channel = 0;
  Outcome outcome;
};

/// A run is under way.
struct Progress {
  RunKey key;
  int session = 0;
  Usage usage;
  Amount memory = 0;
  Seconds walltime{0};
  /// Only in a supervisor's record: what to remove if it dies.
  Names workspace;
};

/// What one of a run's outposts uses, for the supervisor of its script to count against the limits.
struct UsedElsewhere {
  RunKey key;
  std::string agent;
  Milliseconds cpu_time{};
  Amount memory = 0;
};

struct Report {
  RunKey key;
  int session = 0;
  Usage usage;
  Outcome outcome;
  Time ended{};
};

/// The first message on every connection from another machine, and the only one that is read before it is trusted.
struct JoinRequest {
  std::uint32_t version = 0;
  std::string name;
  /// The machine's own secret. The token is looked at only if the server does not know the name.
  std::string key;
  std::string token;
  std::string boot;
  bool transient = false;
  bool login_only = false;
  /// If present, the connection is not the agent's own: it carries a command that this user runs there.
  std::optional<std::string> user;
};

/// The other end will not go on.
struct Dismissed {
  std::string reason;
  /// The machine has been taken out of the cluster, or from an agent, is leaving it.
  bool for_good = false;
  /// Trying again later may work.
  bool for_now = false;
};

/// An agent's answer to its first briefing.
struct Hello {
  Names nodes;
  Hardware hardware;
  std::string boot;
  /// Every run that it has started and not been told to forget.
  std::vector<RunKey> runs;
  std::string home;
  /// Host groups for a new node to join.
  Names groups;
  /// If the briefing asked for it: the frames of the launches, with only their dossiers, and reports it remembers.
  std::string journal;
  /// How long the machine has left, if it is only lent.
  std::optional<Seconds> lifetime;
  /// For a new node.
  std::uint32_t slots = 0;
  /// What the health check found.
  std::string fault;
};

/// What the server wants of an agent. It comes first, and again whenever it changes.
struct Briefing {
  Names nodes;
  /// Whether the agent's machine only stands in for them.
  bool virtual_nodes = false;
  std::string server_name;
  Seconds report_interval{0};
  /// The site's own programs that measure things.
  Names sensors;
  Dialect dialect = Dialect::torque;
  std::uint64_t epoch = 0;
  bool wants_journal = false;
  /// A program that says whether the machine is fit for jobs, and how often it is asked.
  std::string health_check;
  Seconds health_interval{0};

  bool operator==(const Briefing&) const = default;
};

struct Readings {
  Amounts load;
  /// By node name; the empty name is the whole cluster.
  ByName<Settings> sensed;
};

/// What the health check found; empty if all is well.
struct Health {
  std::string fault;
};

struct StopRun {
  RunKey key;
  /// In place of the launch's own.
  std::optional<Termination> termination;
};

struct SignalRun {
  RunKey key;
  int signal = 0;
  /// SIGSTOP or SIGCONT as a state that the run is to be in, which may be said twice.
  bool is_suspension = false;
};

struct SetLimits {
  RunKey key;
  Limits limits;
};

/// Starts a further process in a running job, unless its channel has been used before: then it is like `Attach`.
struct StartTask {
  /// What the channel carries: the streams of `program`, or a copy of the job's own output files.
  enum class Source { program, output_so_far, output_to_the_end };
  RunKey key;
  Program program;
  /// How many such may be on its host at once, and what is said to one too many.
  std::optional<std::uint32_t> most_on_host;
  std::string refusal;
  Source source = Source::program;
  /// Sent on `news_stream` once the program runs, and perhaps again later.
  std::string confirmation;
};

/// For the process group of the task on a channel.
struct SignalTask {
  RunKey key;
  std::uint64_t channel = 0;
  int signal = 0;
};

/// A command is at the other end of a channel, perhaps once more, and whatever has no receipt is to be sent again.
struct Attach {
  RunKey key;
  std::uint64_t channel = 0;
};

/// A provisional launch is committed.
struct Proceed {
  RunKey key;
};

/// The run's end is committed.
struct Forget {
  RunKey key;
};

/// `oneq doctor` asks an agent what is wrong with its machine. The answer is a `Closed`, with a finding on each line.
struct Examination {
  std::uint64_t channel = 0;
  Time sent{};
  /// Those who should have an account there.
  Names users;
};

using Message =
    std::variant<Invocation, Need, Output, Finished, Attached, Data, Received, Resized, Closed, Progress, Report, Hello,
                 Readings, Launch, StopRun, SignalRun, StartTask, Forget, Briefing, Accepted, SetLimits, JoinRequest,
                 Dismissed, UsedElsewhere, Health, Attach, ShowFile, SignalTask, Examination, Proceed>;

/// For `std::visit` with a lambda for each alternative.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace oneq
