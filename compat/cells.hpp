#pragma once

#include <string>
#include <string_view>

namespace oneq {

/// A row of one of the two listings that every tool polls. Widths are in bytes, as in the originals, which spares
/// fmt's weighing of each character: that was most of the cost of a listing.
class Cells {
 public:
  static constexpr std::size_t whole = std::string_view::npos;

  Cells() { line_.reserve(128); }

  /// Each cell is followed by a blank.
  Cells& left(std::string_view text, std::size_t width, std::size_t most = whole) {
    const auto is_inside_a_character = [&](std::size_t at) { return (text[at] & 0xC0) == 0x80; };
    while (most < text.size() && most > 0 && is_inside_a_character(most)) --most;
    text = text.substr(0, most);
    line_.append(text).append(padding(text, width) + 1, ' ');
    return *this;
  }

  Cells& right(std::string_view text, std::size_t width) {
    line_.append(padding(text, width), ' ').append(text).push_back(' ');
    return *this;
  }

  void blank_out() { line_.assign(line_.size(), ' '); }

  [[nodiscard]] std::string_view finish() {
    line_.back() = '\n';
    return line_;
  }

 private:
  static std::size_t padding(std::string_view text, std::size_t width) {
    return width > text.size() ? width - text.size() : 0;
  }

  std::string line_;
};

}  // namespace oneq
