#include "parsers/directives.hpp"

#include "model/names.hpp"

namespace oneq {
namespace {

std::string_view take_line(std::string_view& rest) {
  const auto [line, after] = cut(rest, '\n');
  rest = after;
  return line;
}

/// A line as `clean_text` gives it. Bytes of a binary payload are left alone, and are never a directive.
std::string plain_line(std::string_view line) {
  const bool ascii = std::ranges::all_of(line, [](unsigned char letter) { return letter < 0x80; });
  const bool binary = line.find('\0') != std::string_view::npos || line.starts_with('\xFF') || line.starts_with('\xFE');
  return ascii || binary ? std::string(line) : clean_text(line, "");
}

}  // namespace

std::vector<Directive> find_directives(std::string_view script, const DirectiveRules& rules) {
  std::vector<Directive> directives;
  if (rules.prefix.empty() || script.find(rules.prefix) == std::string_view::npos) return directives;
  bool in_header = true;
  for (std::size_t number = 1; !script.empty(); ++number) {
    const std::string whole = plain_line(take_line(script));
    const std::string_view line = trim(whole);
    if (!line.starts_with(rules.prefix)) {
      in_header = in_header && (line.empty() || line.starts_with('#') || (number == 1 && line.starts_with(':')));
      continue;
    }
    Directive directive{number, std::string(line.substr(rules.prefix.size()))};
    // "#$HOME/x" and "#PBS_O_WORKDIR" are comments.
    if (directive.text.find_first_of(" \t-") != 0) continue;
    while (rules.header_only && directive.text.ends_with('\\') && directive.text.find('#') == std::string::npos &&
           !script.empty()) {
      std::string next = plain_line(take_line(script));
      if (trim(next).starts_with(rules.prefix)) next = trim(next).substr(rules.prefix.size());
      directive.text.pop_back();
      directive.text += directive.text.ends_with(',') ? trim(next) : std::string_view(next);
      directive.text.erase(directive.text.find_last_not_of(" \t\r") + 1);
      ++number;
    }
    if (rules.header_only && !in_header) directive.ignored_because = "it follows the first command";
    if (!rules.header_only && !whole.starts_with(rules.prefix)) directive.ignored_because = "it is indented";
    directives.push_back(std::move(directive));
  }
  return directives;
}

std::string runnable_script(std::string_view script, std::string_view file) {
  check_encoding(script, file);
  std::string text(without_byte_order_mark(script));
  if (text.find('\0') != std::string::npos) return text;  // a payload follows, in which every byte counts
  const bool old_mac = text.find('\n') == std::string::npos;
  return replace_all(std::move(text), old_mac ? "\r" : "\r\n", "\n");
}

}  // namespace oneq
