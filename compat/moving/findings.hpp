#pragma once

#include "compat/command.hpp"

namespace oneq::moving {

/// What came of reading a site's files.
struct Findings {
  /// Runs an action, and notes its refusal and its command's advice under `place`. False if it was refused.
  bool attempt(Command& command, const std::string& place, const std::function<void()>& action);

  /// Parses a file, noting each line that is refused and going on without it.
  void parse_whole(const std::string& file, std::string text, const std::function<void(const std::string&)>& parse);

  /// The file is not what it is taken for.
  Names malformed;
  /// A setting that oneq cannot honour.
  Names refused;
  Names without_effect;
};

/// `file:line: message` becomes `file:line:column: message`, pointing at the word that the message quotes.
std::string with_column(const std::string& finding, const std::string& file, std::string_view text);

}  // namespace oneq::moving
