#pragma once

// What all the files that people write have in common: lines of words, comments, and the marks that editors and
// web pages leave in them.

#include <string_view>

#include "model/units.hpp"

namespace oneq {

/// Refuses text that was saved as UTF-16.
void check_encoding(std::string_view text, std::string_view file);
std::string_view without_byte_order_mark(std::string_view text);
/// With plain line ends, blanks, dashes and quotes in place of their look-alikes.
std::string clean_text(std::string_view text, std::string_view file);

struct Line {
  std::size_t number = 0;
  Names words;
};

enum class Quotes { literal, group_words };

/// The lines that hold words. `#` starts a comment, and a backslash at the end of a line continues it.
std::vector<Line> read_lines(std::string_view text, std::string_view file, Quotes quotes, std::size_t first_line = 1);

/// `file:line`
std::string place_of(std::string_view file, std::size_t line);

/// A file of `key value` lines, as `qconf` reads and prints them. Keys are in lower case and come once each.
struct Entry {
  std::string key;
  std::string value;
  /// For messages; empty if it came from no file.
  std::string place;
};

std::vector<Entry> parse_object_file(std::string_view text, std::string_view file);

}  // namespace oneq
