#pragma once

// Single values. Each parser refuses with the text, the cause and what would be right.

#include <array>
#include <limits>
#include <optional>
#include <string_view>

#include "model/job.hpp"
#include "model/ranking.hpp"

namespace oneq {

/// The two families of spellings for sizes and times.
enum class Notation {
  pbs,  ///< `4gb` in powers of 1024; `[[[DD:]HH:]MM:]SS`
  grid  ///< `4G` in powers of 1024 and `4g` of 1000; seconds or `H:M:S`
};

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);
std::uint32_t parse_count(std::string_view text, std::uint32_t least = 0);
double parse_real(std::string_view text);
bool parse_boolean(std::string_view text);
Amount parse_size(std::string_view text, Notation notation);
Amount parse_duration(std::string_view text, Notation notation);
/// For oneq's own options: `90`, `90s`, `30m`, `12h`, `7d` or `HH:MM:SS`.
Seconds parse_period(std::string_view text);
Value parse_value(std::string_view text, ValueType type, Notation notation);

/// `HH:MM:SS`
std::string print_duration(Amount seconds);
/// In the largest unit that leaves a whole number.
std::string print_size(Amount bytes, Notation notation);
/// As it was written, unless that would read differently in this notation.
std::string print_value(const Value& value, ValueType type, Notation notation);

inline constexpr std::uint64_t max_array_tasks = 10'000'000;

struct ArrayRequest {
  ArraySpec array;
  std::optional<std::uint32_t> max_running;
};

/// `1-10`, `0-2,7,10-11`, `2-9:3`; any of them with `%limit`.
ArrayRequest parse_array(std::string_view text);
/// `8`, `2-8`, `-8` or `4-`.
IndexRange parse_slot_range(std::string_view text);

/// `[[[[CC]YY]MM]DD]hhmm[.SS]` in the caller's time; without a date, its next occurrence.
Time parse_date_time(std::string_view text, Time now, std::optional<Seconds> utc_offset = {});
inline constexpr std::array<const char*, 3> order_names{"default", "fifo", "weighted"};
JobOrder parse_order(std::string_view text);

/// A number, or a name with or without `SIG`.
int parse_signal(std::string_view text);
std::string signal_name(int signal);

struct Assignment {
  std::string name;
  std::optional<std::string> value;
};

/// `a=1,b,c="x,y"`
std::vector<Assignment> parse_assignments(std::string_view text);

}  // namespace oneq
