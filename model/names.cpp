#include "model/names.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <utf8.h>

#include <cctype>
#include <numeric>
#include <unordered_set>

#include "model/refusal.hpp"

namespace oneq {
namespace {

char lower_letter(char letter) { return static_cast<char>(std::tolower(static_cast<unsigned char>(letter))); }

std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (lower_letter(letter) == lower_letter(right[at - 1]) ? 0 : 1);
      diagonal = row[at];
      row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_letter);
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return result;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower_letter, lower_letter);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

Names split(std::string_view text, std::string_view separators) {
  Names parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string join(const Names& names, std::string_view separator) {
  return fmt::format("{}", fmt::join(names, separator));
}

std::string list_some(const Names& names) {
  constexpr std::size_t most = 12;
  if (names.empty()) return "none";
  if (names.size() <= most) return join(names, ", ");
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + most}, ", "), names.size() - most);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  std::size_t found = text.find(from);
  if (found == std::string::npos) return text;
  std::string result;
  std::size_t copied = 0;
  for (; found != std::string::npos; found = text.find(from, copied)) {
    result.append(text, copied, found - copied).append(to);
    copied = found + from.size();
  }
  return result.append(text, copied);
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

Names assignments_of(const Settings& settings) {
  Names assignments;
  assignments.reserve(settings.size());
  for (const auto& [name, value] : settings) assignments.push_back(name + "=" + value);
  return assignments;
}

std::string join_assignments(const Settings& settings) { return join(assignments_of(settings), ","); }

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool has_control_characters(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; });
}

std::string one_line(std::string_view text) {
  std::string line(text.substr(0, 250));
  std::ranges::replace_if(
      line, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return line;
}

std::string as_utf8(std::string text) { return utf8::is_valid(text) ? std::move(text) : utf8::replace_invalid(text); }

bool is_pattern(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

bool matches(const std::string& pattern, const std::string& text) {
  return pattern == text || (is_pattern(pattern) && fnmatch(pattern.c_str(), text.c_str(), 0) == 0);
}

bool matches_any(const Names& patterns, const std::string& text) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches(pattern, text); });
}

std::pair<std::string, std::string> host_and_port(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  const std::string port(colon == std::string_view::npos ? "" : address.substr(colon + 1));
  if (colon == 0 || !is_number(port) || port.size() > 5 || std::stoi(port) > 65535)
    refuse("\"{}\" is not of the form HOST:PORT", address);
  const std::string_view host = address.substr(0, colon);
  return {std::string(host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host), port};
}

std::string_view short_host(std::string_view host) { return cut(host, '.').first; }

bool same_host(std::string_view left, std::string_view right) {
  if (left.size() == right.size()) return equal_ignoring_case(left, right);
  return equal_ignoring_case(short_host(left), right) || equal_ignoring_case(left, short_host(right));
}

bool host_matches(const std::string& pattern, const std::string& host) {
  if (!is_pattern(pattern)) return same_host(pattern, host);
  return fnmatch(pattern.c_str(), host.c_str(), FNM_CASEFOLD) == 0 ||
         fnmatch(pattern.c_str(), std::string(short_host(host)).c_str(), FNM_CASEFOLD) == 0;
}

std::vector<bool> set_members(Names& names, const Names& given, bool belong) {
  if (given.size() == 1) {
    const std::size_t before = names.size();
    set_member(names, given[0], belong);
    return {names.size() != before};
  }
  std::unordered_set<std::string> members(names.begin(), names.end());
  std::vector<bool> changed;
  for (const std::string& name : given) {
    changed.push_back(belong ? members.insert(name).second : members.erase(name) > 0);
    if (belong && changed.back()) names.push_back(name);
  }
  if (!belong) std::erase_if(names, [&](const std::string& name) { return !members.contains(name); });
  return changed;
}

std::string suggestion(std::string_view word, const Names& candidates) {
  constexpr std::size_t longest_word = 64;
  if (word.size() > longest_word) return {};
  const std::string* best = nullptr;
  std::size_t least = word.size() > 3 ? 3 : 2;
  for (const std::string& candidate : candidates) {
    if (const std::size_t distance = edit_distance(word, candidate); distance < least) {
      least = distance;
      best = &candidate;
    }
  }
  return best != nullptr ? fmt::format(" (did you mean \"{}\"?)", *best) : "";
}

}  // namespace oneq
