#pragma once

#include "base/home.hpp"
#include "protocol/messages.hpp"

namespace oneq {

/// What is wrong with this machine as a node, each with its cure. What merely could be better begins with `advice: `.
Names examine_machine(const Home& home, const Examination& examination);

}  // namespace oneq
