#pragma once

#include <fmt/format.h>

#include <stdexcept>

#include "compat/drmaa/drmaa.h"

namespace oneq::drmaa {

/// What a call is to return, and its diagnosis.
struct Failure : std::runtime_error {
  Failure(int number, const std::string& diagnosis) : std::runtime_error(diagnosis), error(number) {}
  int error;
};

template <class... Args>
[[noreturn]] void fail_with(int error, fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace oneq::drmaa
