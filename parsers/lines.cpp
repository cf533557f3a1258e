#include "parsers/lines.hpp"

#include <array>
#include <set>
#include <tao/pegtl.hpp>

#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

namespace pegtl = tao::pegtl;

struct Continuation : pegtl::seq<pegtl::one<'\\'>, pegtl::star<pegtl::blank>, pegtl::eolf> {};
struct Gap : pegtl::star<pegtl::sor<pegtl::blank, Continuation>> {};
struct Comment : pegtl::seq<pegtl::one<'#'>, pegtl::star<pegtl::not_one<'\n'>>> {};
template <char... Ends>
struct Text : pegtl::plus<pegtl::not_at<Continuation>, pegtl::not_one<'\n', Ends...>> {};
template <char Quote>
struct Quoted
    : pegtl::if_must<pegtl::one<Quote>, pegtl::star<pegtl::sor<Continuation, Text<Quote>>>, pegtl::one<Quote>> {};
struct WordStart : pegtl::at<pegtl::not_one<' ', '\t', '\n', '#'>> {};
template <class Piece>
struct Word : pegtl::seq<WordStart, pegtl::plus<pegtl::sor<Piece, Continuation>>> {};
template <class Piece>
struct WordLine : pegtl::seq<Gap, pegtl::star<Word<Piece>, Gap>, pegtl::opt<Comment>, pegtl::eolf> {};
template <class Piece>
struct File : pegtl::until<pegtl::eof, WordLine<Piece>> {};
using LiteralPiece = Text<' ', '\t', '#'>;
using GroupingPiece = pegtl::sor<Quoted<'"'>, Quoted<'\''>, Text<' ', '\t', '#', '"', '\''>>;

struct Collected {
  std::vector<Line> lines;
  Line current;
};

template <class Rule>
struct Collect : pegtl::nothing<Rule> {};

template <>
struct Collect<WordStart> {
  template <class Input>
  static void apply(const Input& input, Collected& all) {
    if (all.current.words.empty()) all.current.number = input.iterator().line;
    all.current.words.emplace_back();
  }
};

template <char... Ends>
struct Collect<Text<Ends...>> {
  template <class Input>
  static void apply(const Input& input, Collected& all) {
    all.current.words.back() += input.string_view();
  }
};

template <class Piece>
struct Collect<WordLine<Piece>> {
  static void apply0(Collected& all) {
    if (!all.current.words.empty()) all.lines.push_back(std::exchange(all.current, {}));
  }
};

}  // namespace

void check_encoding(std::string_view text, std::string_view file) {
  const bool marked = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  if (marked || (text.size() > 3 && ((text[0] == 0 && text[2] == 0) || (text[1] == 0 && text[3] == 0)))) {
    refuse("{}: the file is saved as UTF-16; save it as UTF-8 (iconv -f UTF-16 -t UTF-8)", place_of(file, 1));
  }
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string clean_text(std::string_view text, std::string_view file) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 17> look_alikes{{{"\r\n", "\n"},
                                                                                              {"\r", "\n"},
                                                                                              {"\uFEFF", ""},
                                                                                              {"\u200B", ""},
                                                                                              {"\u00A0", " "},
                                                                                              {"\u202F", " "},
                                                                                              {"\u2009", " "},
                                                                                              {"\u3000", " "},
                                                                                              {"\u2010", "-"},
                                                                                              {"\u2011", "-"},
                                                                                              {"\u2013", "-"},
                                                                                              {"\u2014", "-"},
                                                                                              {"\u2212", "-"},
                                                                                              {"\u2018", "'"},
                                                                                              {"\u2019", "'"},
                                                                                              {"\u201C", "\""},
                                                                                              {"\u201D", "\""}}};
  check_encoding(text, file);
  std::string clean(text);
  for (const auto& [odd, plain] : look_alikes) clean = replace_all(std::move(clean), odd, plain);
  if (clean.ends_with('\x1A')) clean.pop_back();  // DOS's end-of-file mark
  return clean;
}

std::string place_of(std::string_view file, std::size_t line) { return fmt::format("{}:{}", file, line); }

std::vector<Line> read_lines(std::string_view text, std::string_view file, Quotes quotes, std::size_t first_line) {
  const std::string clean = clean_text(text, file);
  pegtl::memory_input<> input(clean.data(), clean.data() + clean.size(), "", 0, first_line, 1);
  Collected all;
  try {
    if (quotes == Quotes::literal) {
      pegtl::parse<File<LiteralPiece>, Collect>(input, all);
    } else {
      pegtl::parse<File<GroupingPiece>, Collect>(input, all);
    }
  } catch (const pegtl::parse_error& error) {
    refuse("{}: a quotation mark is never closed", place_of(file, error.positions().front().line));
  }
  return std::move(all.lines);
}

std::vector<Entry> parse_object_file(std::string_view text, std::string_view file) {
  std::vector<Entry> entries;
  std::set<std::string> seen;
  for (const Line& line : read_lines(text, file, Quotes::literal)) {
    Entry entry{lower(line.words[0]), join({line.words.begin() + 1, line.words.end()}, " "),
                place_of(file, line.number)};
    if (entry.value.empty()) refuse("{}: \"{}\" has no value; write NONE for none", entry.place, entry.key);
    if (!seen.insert(entry.key).second) refuse("{}: \"{}\" is given twice", entry.place, entry.key);
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace oneq
