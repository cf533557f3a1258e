#pragma once

#include <array>

#include "base/accounts.hpp"
#include "model/refusal.hpp"
#include "protocol/launch.hpp"

namespace oneq {

/// A program, with everything settled that only its node knows.
struct Spawn {
  const Program& program;
  const Account& account;
  gid_t group = 0;
  Settings environment;
  std::string folder;
  /// Null for a site's own script, which the job's limits do not bind.
  const Launch* limits_from = nullptr;
  /// Descriptors to use in place of the program's paths; -1 for none.
  std::array<int, 3> streams{-1, -1, -1};
  /// If present, nothing is executed: the text is written to the stream with that number.
  std::optional<std::pair<int, std::string>> notice;
  /// If not -1, nothing is executed: the output and error files are opened for reading, and sent on this socket.
  int output_reader = -1;
};

struct SpawnFailure : Refusal {
  /// The first three are the streams, by number.
  enum class Stage { input, output, error, identity, folder, exec };

  SpawnFailure(Stage failed, const std::string& message) : Refusal(message), stage(failed) {}
  Stage stage;
};

/// The new process leads a session of its own. Every path is opened after it has become the user.
/// Throws `SpawnFailure`.
pid_t spawn(const Spawn& request);

}  // namespace oneq
