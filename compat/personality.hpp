#pragma once

// What the server asks of the dialects.

#include "compat/command.hpp"

namespace oneq {

struct Mail {
  Names command;
  std::string text;
};

/// What a notice leaves to be done once it is committed.
struct Paperwork {
  /// Lines to append, by file.
  Settings records;
  std::vector<Mail> mail;
};

/// A notice, with what it is about.
struct Happening {
  const Notice& notice;
  const Job& job;
  /// Null unless a run started or ended.
  const Run* run;
  Time now;
};

/// The behaviour that a family of dialects gives its jobs.
struct Personality {
  std::vector<CommandRow> commands;
  /// Adds the dialect's part to a launch that has what all dialects share.
  void (*complete_launch)(Backend&, const Home& of_agent, const Job&, const Description&, const Run&, Launch&);
  /// Says what becomes of a task whose run ended by itself.
  void (*judge)(event::Ended&);
  void (*record)(Backend&, const Happening&, Paperwork&);
  /// Reports a refusal in the dialect's words, and sets the exit status.
  void (*report)(Command&, const Refusal&);
  StatusCodes (*codes)(Dialect);
};

namespace pbs {
const Personality& personality();
/// Sends on the jobs in routing queues that can go on now.
void route_waiting_jobs(Command& command);
}  // namespace pbs
namespace sge {
const Personality& personality();
}
namespace maui {
std::vector<CommandRow> commands();
}
namespace native {
std::vector<CommandRow> commands();
std::vector<CommandRow> provider_commands();
}  // namespace native

const Personality& personality_of(Dialect dialect);

const std::vector<CommandRow>& all_commands();
const CommandRow* find_row(std::string_view name, Dialect dialect);
/// Chooses the dialect, reads the flags and starts the command. May throw a `Need`.
void start_command(Command& command);
/// The names under which the q-commands are installed.
Names command_names();

Site new_site(Dialect dialect, std::string server_name);

/// Server settings that more than one part reads.
namespace setting {
inline constexpr std::string_view history = "job_history_duration";
inline constexpr std::string_view keep_completed = "keep_completed";
}  // namespace setting

Seconds history_duration(const Site& site);

}  // namespace oneq
