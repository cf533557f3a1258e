#pragma once

#include <unistd.h>

#include "base/system.hpp"
#include "compat/client/client.hpp"

namespace oneq {

/// What one of the server's commands prints, unless it fails. Its errors go to the caller's standard error.
inline std::optional<std::string> answer_to(Invocation call) {
  std::string answer;
  const auto hear = [&](int stream, const std::string& text) {
    if (stream == STDOUT_FILENO) {
      answer += text;
    } else {
      write_all(stream, text);
    }
  };
  if (invoke(std::move(call), Home::for_commands(), {hear}) != 0) return std::nullopt;
  return answer;
}

}  // namespace oneq
