#pragma once

#include "model/node.hpp"

namespace oneq {

/// This machine, with only the cores that this process may use. hwloc's `HWLOC_SYNTHETIC` describes another.
Hardware detect_hardware();

/// Load averages and free memory, under the names that administrators know them by.
Amounts measure_load();

}  // namespace oneq
