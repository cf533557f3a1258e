#pragma once

// Why a job waits, in plain words. Worked out when asked, so it costs the scheduler nothing.

#include "compat/command.hpp"

namespace oneq {

/// For a job that has a waiting task. Never empty.
Names waiting_reasons(Command& command, const Job& job, std::optional<Index> task = {});

}  // namespace oneq
