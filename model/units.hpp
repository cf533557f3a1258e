#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace oneq {

using Seconds = std::chrono::seconds;
using Milliseconds = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Milliseconds>;

/// When a job that states no walltime is expected to end, and a time later than any other.
inline constexpr Time some_day = Time::max() - Milliseconds::max() / 2, never = Time::max();

enum class JobId : std::uint64_t {};
enum class NodeId : std::uint32_t {};
/// A script or an environment, which the store keeps once however many jobs share it.
enum class BlobId : std::uint64_t {};

constexpr std::uint64_t number(JobId id) { return static_cast<std::uint64_t>(id); }

/// A quantity of any resource: bytes, seconds or a count. Exact for whole numbers up to 2^53.
using Amount = double;
inline constexpr Amount kibibyte = 1024;
inline constexpr Amount mebibyte = 1024 * kibibyte;
inline constexpr Amount gibibyte = 1024 * mebibyte;

constexpr Amount in_seconds(std::chrono::duration<Amount> span) { return span.count(); }

/// Whole seconds since 1970.
inline std::time_t unix_time(Time time) { return std::chrono::system_clock::to_time_t(time); }

enum class ValueType { boolean, integer, real, size, duration, text, host };

/// Numbers keep their spelling in `text`, so that listings can echo what was written.
struct Value {
  Amount amount = 0;
  std::string text;
  auto operator<=>(const Value&) const = default;
};

template <class T>
using ByName = std::map<std::string, T, std::less<>>;
using Names = std::vector<std::string>;
using Settings = ByName<std::string>;
using Values = ByName<Value>;
using Amounts = ByName<Amount>;

/// The entry of a map, or null.
template <class Map, class Key>
auto* find_in(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

inline std::string setting_or(const Settings& settings, std::string_view name, std::string_view fallback = {}) {
  const std::string* found = find_in(settings, name);
  return found != nullptr ? *found : std::string(fallback);
}

enum class Dialect { torque, pbspro, sge };

}  // namespace oneq
