#pragma once

#include <catch2/catch.hpp>
#include <random>

#include "model/refusal.hpp"
#include "model/units.hpp"

namespace oneq::testing {

using Catch::Matchers::Contains;

/// Seeded, so that a failure can be replayed.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  std::uint32_t between(std::uint32_t least, std::uint32_t most) { return least + engine_() % (most - least + 1); }
  bool chance(double probability) { return between(0, 999) < probability * 1000; }

  template <class Items>
  const auto& one_of(const Items& items) {
    return *std::next(std::begin(items), between(0, static_cast<std::uint32_t>(std::size(items) - 1)));
  }

  /// `text` with a few bytes changed, dropped or doubled.
  std::string damage(std::string text) {
    static constexpr std::string_view odd = "=+-:,[]{}()|&!\"'\\#@ \t\r\n0919\xC2\xE2";
    for (std::uint32_t left = between(1, 4); left > 0 && !text.empty(); --left) {
      const std::size_t at = between(0, static_cast<std::uint32_t>(text.size() - 1));
      text.replace(at, between(0, 2), between(0, 2), chance(0.8) ? one_of(odd) : static_cast<char>(between(0, 255)));
    }
    return text;
  }

 private:
  std::mt19937 engine_;
};

}  // namespace oneq::testing
