#pragma once

// A supervisor is a small process that runs one attempt after another, and outlives its agent for as long as the
// current one lasts. It has two files in the agent's folder: a socket, on which a later agent finds it, and a
// record, which names its attempt before anything is started and holds the report afterwards.

#include "base/home.hpp"
#include "protocol/framing.hpp"

namespace oneq {

struct SupervisorFiles {
  SupervisorFiles(const Home& home, std::uint32_t number);

  /// The numbers of the supervisors that have files, living or not.
  static std::vector<std::uint32_t> all(const Home& home);
  /// A `Progress` or a `Report`, if the supervisor was ever given an attempt.
  [[nodiscard]] std::optional<Message> read_record() const;
  void remove() const;

  std::string socket;
  std::string record;
  /// Holds the path of its control group, if it has one.
  std::string group;
};

/// Forks a supervisor, and returns the socket to it.
Descriptor start_supervisor(const Home& home, const SupervisorFiles& files);

/// Ends every job on this machine at once. For a cluster that is being thrown away, after its agent has gone.
void end_all_attempts(const Home& home);

}  // namespace oneq
