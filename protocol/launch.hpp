#pragma once

#include <optional>

#include "model/request.hpp"
#include "model/run.hpp"

namespace oneq {

/// Where one of a program's streams goes. A relative path starts at the program's folder, and `~/` at the home.
struct Destination {
  /// Empty to discard the stream.
  std::string path;
  /// The file's name if `path` turns out to be a folder.
  std::string name_in_folder;
  bool truncate = false;
};

struct Terminal {
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
};

/// One process to start for a job.
struct Program {
  enum class Via {
    exec,
    /// The first word is a shell, which is told that it is a login shell.
    exec_as_login,
    /// The shell reads the words as one command line.
    shell,
    /// The shell logs in, and then replaces itself with the words. Without words it stays, for a person.
    login_shell
  };
  Names words;
  Via via = Via::exec;
  /// Empty for the owner's own.
  std::string shell;
  /// Added to the job's environment.
  Settings variables;
  /// Empty for the job's start folder.
  std::string folder;
  std::string input;
  Destination output;
  /// Absent to share the output's file.
  std::optional<Destination> error;
  /// The streams are relayed to a command on this channel instead.
  std::optional<std::uint64_t> channel;
  /// With a channel: it is sent no input.
  bool closes_input = false;
  /// Without a channel, what appears on it goes to `output`.
  std::optional<Terminal> terminal;
  /// The name that a virtual node's processes see as their host's.
  std::string host;
  /// The hardware threads it is bound to; empty for all.
  IndexSet threads;
};

/// A program that runs before or after the job's own.
struct Step {
  /// Its words are format strings with the fields {session} {status} {cpu} {memory} {virtual_memory} {walltime}.
  Program program;
  /// A site's script, which runs as this user and with none of the job's environment. Empty for the job's owner.
  std::string user;
  /// Skipped if the program does not exist, and refused if others than its owner could change it.
  bool optional = false;
  /// What it prints goes to the job's own output and error.
  bool into_job_files = false;
  /// Skipped if the job's own program never started.
  bool needs_the_job = false;
  /// Its failure after the job becomes the outcome's `epilogue_status`.
  bool is_epilogue = false;
  /// Said in the job's record if the step fails.
  std::string purpose;
  /// Skipped if this file exists.
  std::string replaced_by;
};

struct SpoolFile {
  std::string path;
  std::string content;
  bool executable = false;
};

/// How a run is asked to end.
struct Termination {
  /// Sent first, if not 0; SIGKILL follows after `grace`.
  int signal = 0;
  Seconds grace{0};
};

/// How a run is suspended, resumed or ended, where that is not with the usual signal.
struct Method {
  int signal = 0;
  /// Run in place of any signal. Its words are format strings, like a step's.
  std::optional<Program> program;
};

struct ProcessLimit {
  std::optional<Amount> soft;
  std::optional<Amount> hard;
};

/// Everything an agent needs to run one attempt. It holds no trace of a dialect.
struct Launch {
  RunKey key;
  std::string user;
  std::string group;
  /// Empty for the owner's home.
  std::string folder;
  Settings environment;
  /// For the output files, and unless the next is given, for the job.
  std::uint32_t umask = 022;
  std::optional<std::uint32_t> program_umask;
  int niceness = 0;
  std::vector<SpoolFile> files;
  /// A folder to make for `$TMPDIR`, and to remove afterwards.
  std::string scratch;
  /// Whether output that cannot be written in place is kept for later delivery, rather than failing the job.
  bool keep_undeliverable = false;

  std::vector<Step> before;
  Program main;
  std::vector<Step> after;

  Limits limits;
  /// Past these the job is only warned: with SIGUSR1 for its walltime, otherwise with SIGXCPU.
  Limits soft_limits;
  /// `setrlimit` resources.
  std::map<std::uint32_t, ProcessLimit> process_limits;
  /// A warning, and how long before the suspension it comes.
  Termination before_suspension;
  Method suspend;
  Method resume;
  /// Beside the termination's own signal.
  std::optional<Program> terminate;
  Termination termination;
  Termination termination_at_limit;
  /// Appended to the error file when a limit ends the job. A format string with {limit} {used} {allowed}.
  std::string notice;
  StatusCodes codes;
  /// The script runs on another machine. Here only tasks are started, until the run is stopped.
  bool is_outpost = false;
  /// For a job from another machine: a command that copies its input to the job's output there. The stream's number
  /// is added to its words.
  Names courier;
  /// The signatures there of the folders that output may go to. For one that differs here, the courier is used.
  Settings folders;
  /// For the agent's journal.
  std::string dossier;
  /// It is not committed yet. Its spool files may be made, but nothing runs or is recorded before its `Proceed`.
  bool is_provisional = false;
};

}  // namespace oneq
