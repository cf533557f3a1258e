#pragma once

#include "base/home.hpp"
#include "protocol/messages.hpp"

namespace oneq {

struct GivenSetting {
  /// A flag, or one resource of `-l`.
  std::string name;
  std::string text;
  std::string place;
};

struct ReadJob {
  Submission submission;
  Names advice;
  /// Those that stand in the end.
  std::vector<GivenSetting> settings;
  std::string dialect_because;
};

/// Reads a submitting command's flags, script, directives and default files, as the user, and chooses its dialect.
ReadJob read_job(const Invocation& call, const Home& home);
/// Only the choice, for which no filter or verifier is run.
Dialect dialect_of_job(const Invocation& call, const Home& home);

/// That of the server which last ran there.
std::optional<Dialect> default_dialect(const Home& home);

}  // namespace oneq
