#pragma once

#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {

/// A join token as it is handed to a machine. The secret proves the machine to the server, and the fingerprint the
/// server to the machine.
struct TokenText {
  std::string id;
  std::string secret;
  std::string fingerprint;

  [[nodiscard]] std::string print() const { return fmt::format("oneq.{}.{}.{}", id, secret, fingerprint); }

  static TokenText parse(std::string_view text) {
    const Names parts = split(trim(text), ".");
    if (parts.size() != 4 || parts[0] != "oneq" || parts[3].size() != 64)
      refuse("this is not a token that `oneq token` printed");
    return {parts[1], parts[2], parts[3]};
  }
};

}  // namespace oneq
