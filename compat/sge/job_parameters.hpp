#pragma once

// A job as a submission verifier sees it: its flags, as named parameters.

#include "compat/flags.hpp"

namespace oneq::sge {

Settings job_parameters(const Draft& draft);
/// Applies those that differ from the draft's own. An empty one is taken away.
void set_job_parameters(Draft& draft, const Settings& parameters);

}  // namespace oneq::sge
