#pragma once

#include "protocol/messages.hpp"

namespace oneq {

/// An invocation with the caller's folder, time zone and choice of dialect filled in.
Invocation make_invocation(std::string command, Names arguments);

/// Has the server run a command, supplies what it needs, prints what it says, and returns its exit status.
int invoke(Invocation call);

}  // namespace oneq
