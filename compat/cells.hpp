#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace oneq {

/// A row of one of the two listings that every tool polls. Widths are in bytes, as in the originals, which spares
/// fmt's weighing of each character: that was most of the cost of a listing.
class Cells {
 public:
  static constexpr std::size_t whole = std::string_view::npos;

  /// Each cell is followed by a blank.
  Cells& left(std::string_view text, std::size_t width, std::size_t most = whole) {
    const auto is_inside_a_character = [&](std::size_t at) { return (text[at] & 0xC0) == 0x80; };
    while (most < text.size() && most > 0 && is_inside_a_character(most)) --most;
    text = text.substr(0, most);
    return add(text, 0, padding(text, width));
  }
  Cells& right(std::string_view text, std::size_t width) { return add(text, padding(text, width), 0); }
  void blank_out() { std::ranges::fill(line_, ' '); }

  [[nodiscard]] std::string_view finish() {
    line_[line_.size() - 1] = '\n';
    return {line_.data(), line_.size()};
  }

 private:
  static std::size_t padding(std::string_view text, std::size_t width) {
    return width > text.size() ? width - text.size() : 0;
  }

  Cells& add(std::string_view text, std::size_t before, std::size_t after) {
    const std::size_t start = line_.size();
    line_.resize(start + before + text.size() + after + 1);
    std::fill(line_.begin() + start, line_.end(), ' ');
    std::ranges::copy(text, line_.begin() + start + before);
    return *this;
  }

  fmt::memory_buffer line_;
};

}  // namespace oneq
