#include "parsers/context.hpp"

#include <tao/pegtl.hpp>

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/lines.hpp"

namespace oneq {
namespace {

namespace peg = tao::pegtl;

/// Text that goes into the value as it is.
template <class Rule>
struct Kept : peg::seq<Rule> {};

// OpenNebula lets a site's own keys have dots and dashes.
struct Key : peg::plus<peg::sor<peg::identifier_other, peg::one<'.', '-'>>> {};
struct SingleQuoted : peg::seq<peg::one<'\''>, Kept<peg::star<peg::not_one<'\''>>>, peg::one<'\''>> {};
struct DoubleQuoted
    : peg::seq<
          peg::one<'"'>,
          peg::star<peg::sor<peg::seq<peg::one<'\\'>, Kept<peg::one<'"', '\\', '$', '`'>>>, Kept<peg::not_one<'"'>>>>,
          peg::one<'"'>> {};
struct Escaped : peg::seq<peg::one<'\\'>, Kept<peg::any>> {};
struct Bare : Kept<peg::plus<peg::not_one<'\'', '"', '\\', ' ', '\t', '\n'>>> {};
struct Assigned : peg::seq<peg::opt<TAO_PEGTL_STRING("export"), peg::plus<peg::blank>>, Key, peg::one<'='>,
                           peg::star<peg::sor<SingleQuoted, DoubleQuoted, Escaped, Bare>>> {};
struct Comment : peg::seq<peg::one<'#'>, peg::star<peg::not_one<'\n'>>> {};
struct Statement : peg::seq<peg::pad_opt<Assigned, peg::blank>, peg::opt<Comment>, peg::eolf> {};

struct Reading {
  Settings settings;
  std::string* value = nullptr;
};

template <class Rule>
struct Action : peg::nothing<Rule> {};

template <>
struct Action<Key> {
  template <class Input>
  static void apply(const Input& key, Reading& reading) {
    reading.value = &(reading.settings[key.string()] = "");
  }
};

struct Append {
  template <class Input>
  static void apply(const Input& text, Reading& reading) {
    *reading.value += text.string_view();
  }
};
template <class Rule>
struct Action<Kept<Rule>> : Append {};
template <>
struct Action<Bare> : Append {};

}  // namespace

Settings parse_context(std::string_view text, std::string_view file) {
  check_encoding(text, file);
  // Not `clean_text`: a typographic quote inside a value must not become one that ends it.
  const std::string plain = replace_all(std::string(without_byte_order_mark(text)), "\r\n", "\n");
  peg::memory_input input(plain, "");
  Reading reading;
  while (!input.empty()) {
    const std::size_t line = input.position().line;
    if (!peg::parse<Statement, Action>(input, reading))
      refuse("{}: expected KEY='value', with its quotes closed and no blanks around =", place_of(file, line));
  }
  return std::move(reading.settings);
}

std::string print_context(const Settings& settings) {
  std::string text;
  for (const auto& [key, value] : settings) text += fmt::format("{}={}\n", key, shell_word(value));
  return text;
}

std::string shell_word(const std::string& text) { return "'" + replace_all(text, "'", R"('\'')") + "'"; }

}  // namespace oneq
