#pragma once

#include "compat/personality.hpp"

namespace oneq {

/// Appends the accounting records and sends the mail. Failures are logged: neither may stop the cluster.
void file_paperwork(const Paperwork& paperwork);

/// Appends whichever of these records a crash kept from the ends of their files.
void complete_records(const Settings& records);

}  // namespace oneq
