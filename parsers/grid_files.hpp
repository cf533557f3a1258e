#pragma once

// The parts of `qconf`'s files that are more than a key and a word.

#include <string_view>

#include "model/site.hpp"

namespace oneq {

/// `NONE`, or names with blanks or commas between them.
Names parse_name_list(std::string_view text);

/// `4,[n4=3],[@big=8]`
struct Overridden {
  std::string value;
  std::vector<std::pair<std::string, std::string>> overrides;

  [[nodiscard]] std::string text() const;
};
Overridden parse_overridden(std::string_view text);

/// The table that `qconf -sc` prints.
std::vector<Resource> parse_complexes(std::string_view text, std::string_view file);
Names print_complex(const Resource& resource);

/// The ceilings have their text and the name that was written, but no amount: that depends on the resource.
std::vector<RuleSet> parse_quota_sets(std::string_view text, std::string_view file);
std::string print_quota_filters(const Rule& rule);

/// A calendar's `year` or `week`.
std::vector<Calendar::Period> parse_calendar_periods(std::string_view text, bool are_dates);

/// `linear:4`, `striding:2:4:0,1` or `explicit:0,0:0,1`
CorePattern parse_core_pattern(std::string_view text);

}  // namespace oneq
