#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace oneq {

/// Bad input or a forbidden act. Whatever throws it has changed nothing, and its text is for the user.
class Refusal : public std::runtime_error {
 public:
  /// Dialects turn the kind into their exit statuses.
  enum class Kind { bad_value, forbidden, unknown_job, unknown_queue, wrong_state, impossible, queue_full, usage };

  explicit Refusal(const std::string& message, Kind kind = Kind::bad_value)
      : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

template <class... Args>
[[noreturn]] void refuse(Refusal::Kind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...), kind);
}

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, putting `place` in front of any refusal.
template <class Action>
decltype(auto) at_place(std::string_view place, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const Refusal& refusal) {
    if (place.empty()) throw;
    refuse(refusal.kind(), "{}: {}", place, refusal.what());
  }
}

template <class Action>
bool is_refused(const Action& action) {
  try {
    action();
    return false;
  } catch (const Refusal&) {
    return true;
  }
}

}  // namespace oneq
