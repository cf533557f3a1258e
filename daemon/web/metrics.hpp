#pragma once

#include "compat/command.hpp"
#include "daemon/web/census.hpp"

namespace oneq {

/// In Prometheus's text format.
std::string print_metrics(Backend& backend, const Census& census);

}  // namespace oneq
