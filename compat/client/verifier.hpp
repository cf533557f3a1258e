#pragma once

#include "compat/flags.hpp"

namespace oneq {

/// Shows the job to each job submission verifier that `-jsv` named, which may change or refuse it.
void run_verifiers(Draft& draft, const std::string& command);

}  // namespace oneq
