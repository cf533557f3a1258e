#pragma once

#include <functional>

#include "base/home.hpp"
#include "model/refusal.hpp"
#include "protocol/messages.hpp"

namespace oneq {

/// An invocation with the caller's folder, time zone and choice of dialect filled in.
Invocation make_invocation(std::string command, Names arguments);

/// Has the server run a command, supplies what it needs, prints what it says, and returns its exit status.
int invoke(Invocation call);

/// How long a command that has lost the server waits for it to come back, unless it waits for ever.
inline constexpr Seconds restart_patience{60};

/// The server is not there, or went away.
class Unreachable : public Refusal {
 public:
  using Refusal::Refusal;
};

/// Takes the place of the standard streams, for a command that is run from within another program.
struct Listener {
  std::function<void(int stream, const std::string& text)> hear;
  /// The server is `Unreachable` if it says nothing for this long.
  std::optional<Seconds> patience;
  /// It is so too as soon as this descriptor is readable.
  int interruption = -1;
};

int invoke(Invocation call, Home home, Listener listener);

}  // namespace oneq
