#include "compat/moving/findings.hpp"

#include "compat/jobs.hpp"
#include "parsers/lines.hpp"

namespace oneq::moving {
namespace {

/// 0 if the message does not begin with a line of that file.
std::size_t line_named(std::string_view message, const std::string& file) {
  if (!message.starts_with(file + ":")) return 0;
  return number(job_number(cut(message.substr(file.size() + 1), ':').first).value_or(JobId{}));
}

/// With the lines that continue it. Empty past the end.
std::string_view line_of(std::string_view text, std::size_t number) {
  for (; number > 1 && !text.empty(); --number) text = cut(text, '\n').second;
  std::size_t end = text.find('\n');
  while (end != std::string_view::npos && trim(text.substr(0, end)).ends_with('\\')) end = text.find('\n', end + 1);
  return text.substr(0, end);
}

}  // namespace

bool Findings::attempt(Command& command, const std::string& place, const std::function<void()>& action) {
  bool succeeded = true;
  try {
    action();
  } catch (const Refusal& refusal) {
    const std::string_view cause = refusal.what();
    refused.push_back(cause.starts_with(cut(place, ':').first) ? std::string(cause)
                                                               : fmt::format("{}: {}", place, cause));
    succeeded = false;
  }
  for (const Message& reply : std::exchange(command.replies, {})) {
    for (const std::string& line : split(std::get<Output>(reply).text, "\n")) {
      if (line.starts_with(": ")) without_effect.push_back(place + line);
    }
  }
  return succeeded;
}

void Findings::parse_whole(const std::string& file, std::string text,
                           const std::function<void(const std::string&)>& parse) {
  constexpr int most = 100;
  for (int count = 0; count < most; ++count) {
    try {
      text = clean_text(text, file);
      return parse(text);
    } catch (const Refusal& refusal) {
      malformed.emplace_back(refusal.what());
      const std::size_t number = line_named(refusal.what(), file);
      const std::string_view line = number > 0 ? line_of(text, number) : "";
      if (trim(line).empty()) return;
      const auto start = text.begin() + (line.data() - text.data());
      std::replace_if(
          start, start + std::ssize(line), [](char letter) { return letter != '\n'; }, ' ');
    }
  }
  malformed.push_back(fmt::format("{}: no further problem is looked for after {}", file, most));
}

std::string with_column(const std::string& finding, const std::string& file, std::string_view text) {
  std::size_t number = line_named(finding, file);
  if (number == 0) return finding;
  const std::string_view message = cut(std::string_view(finding).substr(file.size() + 1), ':').second;
  if (is_number(cut(message, ':').first)) return finding;
  const std::string line = lower(line_of(text, number));
  // The word that the message quotes, or else the one that it begins with.
  const Names words = split(message, ": ");
  std::size_t start = std::string::npos;
  for (const std::string& word :
       {lower(cut(cut(message, '"').second, '"').first), words.empty() ? "" : lower(words[0])}) {
    if (start == std::string::npos && !word.empty()) start = line.find(word);
  }
  if (start == std::string::npos) start = line.find_first_not_of(" \t");
  const std::string_view before = std::string_view(line).substr(0, start);
  number += std::ranges::count(before, '\n');
  return fmt::format("{}:{}:{}:{}", file, number, before.size() - (before.rfind('\n') + 1) + 1, message);
}

}  // namespace oneq::moving
