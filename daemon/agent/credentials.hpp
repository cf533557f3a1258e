#pragma once

#include <cstdint>

#include "base/home.hpp"

namespace oneq {

/// Who this machine is in its cluster. It is on disk before it is first used, so a lost answer does no harm.
struct Credentials {
  std::string name;
  std::string key;
  std::string fingerprint;
  /// The latest that it has seen. A server with an earlier one has been replaced.
  std::uint64_t epoch = 0;

  /// Those with which the home has joined, or else new ones. Refuses a name or a token that contradicts the former.
  static Credentials of(const Home& home, const std::string& wanted_name, const std::string& token);
  static void forget(const Home& home);
  void save(const Home& home) const;
};

}  // namespace oneq
