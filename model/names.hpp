#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "model/units.hpp"

namespace oneq {

std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);
std::string_view trim(std::string_view text);
/// The non-empty parts of `text` between any of `separators`.
Names split(std::string_view text, std::string_view separators);
std::string join(const Names& names, std::string_view separator);
/// The first few names, and how many more there are.
std::string list_some(const Names& names);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
/// What comes before and after the first `separator`; without one, all and nothing.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);
/// Each as `name=value`.
Names assignments_of(const Settings& settings);
/// As `name=value,name=value`.
std::string join_assignments(const Settings& settings);
bool is_number(std::string_view text);
bool has_control_characters(std::string_view text);

/// The start of somebody else's text, fit for a note or a log.
std::string one_line(std::string_view text);
/// For JSON and XML, which a single byte of another encoding would spoil for all readers.
std::string as_utf8(std::string text);
bool is_pattern(std::string_view text);
/// Shell wildcards: `*`, `?` and `[...]`.
bool matches(const std::string& pattern, const std::string& text);

bool matches_any(const Names& patterns, const std::string& text);

/// The parts of `HOST:PORT` or `[IPV6]:PORT`; refuses anything else.
std::pair<std::string, std::string> host_and_port(std::string_view address);
std::string_view short_host(std::string_view host);
/// In any letter case, and a short name stands for a qualified one.
bool same_host(std::string_view left, std::string_view right);
bool host_matches(const std::string& pattern, const std::string& host);

/// ` (did you mean "x"?)` if one of the candidates is a likely misspelling of `word`.
std::string suggestion(std::string_view word, const Names& candidates);

template <class Range, class Item>
bool contains(const Range& range, const Item& item) {
  return std::find(std::begin(range), std::end(range), item) != std::end(range);
}

inline void add_once(Names& names, const std::string& name) {
  if (!contains(names, name)) names.push_back(name);
}

inline void set_member(Names& names, const std::string& name, bool belongs) {
  if (belongs) return add_once(names, name);
  std::erase(names, name);
}

/// For many at once. Returns which of them changed anything.
std::vector<bool> set_members(Names& names, const Names& given, bool belong);

/// The element whose `name` is given, or null.
template <class Range>
auto* find_named(Range& range, std::string_view name) {
  const auto found = std::find_if(std::begin(range), std::end(range), [&](auto& each) { return each.name == name; });
  return found == std::end(range) ? nullptr : &*found;
}

template <class Range>
Names names_of(const Range& range) {
  Names names;
  for (const auto& each : range) names.emplace_back(each.name);
  return names;
}

}  // namespace oneq
