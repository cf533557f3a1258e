#pragma once

#include "base/home.hpp"
#include "protocol/messages.hpp"

namespace oneq {

struct ReadJob {
  Submission submission;
  Names advice;
};

/// Reads a submitting command's flags, script, directives and default files, as the user, and chooses its dialect.
ReadJob read_job(const Invocation& call, const Home& home);

}  // namespace oneq
