#pragma once

#include "protocol/messages.hpp"

namespace oneq {

/// Shows a listing afresh every two seconds, until it is interrupted or refused.
int watch(const Invocation& call);

}  // namespace oneq
