#include "parsers/qmgr.hpp"

#include <array>
#include <tao/pegtl.hpp>

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/lines.hpp"

namespace oneq {
namespace {

namespace pegtl = tao::pegtl;
using Operator = QmgrChange::Operator;
using Verb = QmgrCommand::Verb;
using Object = QmgrCommand::Object;

// A command is a row of lists with blanks between them, and a list is items with commas between them.
struct Continuation : pegtl::seq<pegtl::one<'\\'>, pegtl::star<pegtl::blank>, pegtl::eolf> {};
struct Gap : pegtl::star<pegtl::sor<pegtl::blank, Continuation>> {};
struct Letter : pegtl::seq<pegtl::not_at<Continuation>, pegtl::not_one<' ', '\t', '\n', ',', ';', '#', '"', '\''>> {};
struct Sign : pegtl::seq<pegtl::opt<pegtl::one<'+', '-'>>, pegtl::one<'='>> {};
struct Name : pegtl::plus<pegtl::not_at<Sign>, Letter> {};
struct Bare : pegtl::plus<Letter> {};
template <char Quote>
struct Inside : pegtl::star<pegtl::not_one<Quote, '\n'>> {};
template <char Quote>
struct Closing : pegtl::one<Quote> {
  static constexpr const char* error_message = "a quotation mark is never closed";
};
template <char Quote>
struct Quoted : pegtl::if_must<pegtl::one<Quote>, Inside<Quote>, Closing<Quote>> {};
struct Text : pegtl::plus<pegtl::sor<Quoted<'"'>, Quoted<'\''>, Bare>> {
  static constexpr const char* error_message = "a value is missing";
};
struct Item : pegtl::seq<Name, pegtl::opt<Gap, Sign, Gap, pegtl::must<Text>>> {
  static constexpr const char* error_message = "a name is missing after the comma";
};
struct ListStart : pegtl::at<Name> {};
struct List : pegtl::seq<ListStart, Item, pegtl::star<Gap, pegtl::one<','>, Gap, pegtl::must<Item>>> {};
struct Command : pegtl::plus<List, Gap> {};
struct End : pegtl::sor<pegtl::one<';'>, pegtl::eolf, pegtl::seq<pegtl::one<'#'>, pegtl::until<pegtl::eolf>>> {
  static constexpr const char* error_message = "expected a name, or the end of the command";
};
struct Script : pegtl::until<pegtl::eof, Gap, pegtl::opt<Command>, pegtl::must<End>> {};

template <class Rule>
struct Control : pegtl::normal<Rule> {
  template <class Input, class... States>
  [[noreturn]] static void raise(const Input& input, States&&... /*states*/) {
    const char* message = "syntax error";
    if constexpr (requires { Rule::error_message; }) message = Rule::error_message;
    refuse("{}:{}: {}", place_of(input.source(), input.line()), input.column(), message);
  }
};

using Items = std::vector<QmgrChange>;

struct Reading {
  std::vector<QmgrCommand> commands;
  std::vector<Items> lists;
};

/// The first word in the table that `list` abbreviates.
template <class T, std::size_t Size>
T keyword(const Items& list, const std::array<std::pair<std::string_view, T>, Size>& table, std::string_view kind) {
  const std::string word = lower(list.front().attribute);
  Names known;
  for (const auto& [name, meaning] : table) {
    const bool abbreviates = name.starts_with(word) || word == std::string(name) + "s";
    if (abbreviates && list.size() == 1 && list.front().op == Operator::none) return meaning;
    known.emplace_back(name);
  }
  refuse("\"{}\" is not a {}; those are {}", list.front().attribute, kind, join(known, ", "));
}

/// In `properties = a,b` the `b` belongs to the value.
Items with_lists_joined(const Items& items) {
  Items changes;
  for (const QmgrChange& item : items) {
    if (item.op != Operator::none) {
      changes.push_back(item);
    } else if (changes.empty()) {
      refuse("\"{}\" needs =, += or -= and a value", item.attribute);
    } else {
      changes.back().value += "," + item.attribute;
    }
  }
  return changes;
}

QmgrCommand interpret(const std::vector<Items>& lists) {
  static constexpr std::array<std::pair<std::string_view, Verb>, 11> verbs{{{"active", Verb::active},
                                                                            {"create", Verb::create},
                                                                            {"delete", Verb::erase},
                                                                            {"set", Verb::set},
                                                                            {"unset", Verb::unset},
                                                                            {"list", Verb::list},
                                                                            {"print", Verb::print},
                                                                            {"help", Verb::help},
                                                                            {"?", Verb::help},
                                                                            {"quit", Verb::quit},
                                                                            {"exit", Verb::quit}}};
  static constexpr std::array<std::pair<std::string_view, Object>, 7> objects{{{"server", Object::server},
                                                                               {"queue", Object::queue},
                                                                               {"node", Object::node},
                                                                               {"resource", Object::resource},
                                                                               {"sched", Object::scheduler},
                                                                               {"hook", Object::hook},
                                                                               {"pbshook", Object::hook}}};
  // Their commands have forms of their own, and are only ever refused.
  if (lists.size() > 1 && lower(lists[1].front().attribute).ends_with("hook"))
    return {.verb = Verb::set, .object = Object::hook};
  QmgrCommand command{.verb = keyword(lists[0], verbs, "command")};
  if (command.verb == Verb::help || command.verb == Verb::quit) return command;
  if (lists.size() < 2) refuse("the command needs an object: server, queue, node or resource");
  command.object = keyword(lists[1], objects, "kind of object");

  auto list = lists.begin() + 2;
  const bool assigns = command.verb == Verb::set || command.verb == Verb::create;
  const bool lone_list_is_attributes =
      command.object == Object::server || command.object == Object::scheduler || command.verb == Verb::unset;
  if (list != lists.end() && list->front().op == Operator::none && (lists.size() > 3 || !lone_list_is_attributes)) {
    for (const QmgrChange& item : *list++) command.names.push_back(item.attribute);
  }
  for (; list != lists.end(); ++list) {
    // PBS Pro prints these without quotes.
    if (assigns && !command.changes.empty() &&
        contains(std::array{"default_qsub_arguments", "license_count"}, command.changes.back().attribute)) {
      Names items;
      for (const QmgrChange& item : *list)
        items.push_back(item.attribute + (item.op == Operator::none ? "" : "=" + item.value));
      command.changes.back().value += " " + join(items, ",");
      continue;
    }
    for (const QmgrChange& change : assigns ? with_lists_joined(*list) : *list) {
      if (!assigns && change.op != Operator::none) refuse("only set and create take a value");
      command.changes.push_back(change);
    }
  }
  if (command.changes.empty() && (command.verb == Verb::set || command.verb == Verb::unset)) {
    refuse("the command names no attribute");
  }
  return command;
}

template <class Rule>
struct Collect : pegtl::nothing<Rule> {};

template <>
struct Collect<ListStart> {
  static void apply0(Reading& reading) { reading.lists.emplace_back(); }
};

template <>
struct Collect<Name> {
  template <class Input>
  static void apply(const Input& input, Reading& reading) {
    reading.lists.back().push_back({input.string()});
  }
};

template <>
struct Collect<Sign> {
  template <class Input>
  static void apply(const Input& input, Reading& reading) {
    const char sign = input.peek_char();
    const Operator change = sign == '+' ? Operator::add : Operator::remove;
    reading.lists.back().back().op = sign == '=' ? Operator::assign : change;
  }
};

template <>
struct Collect<Bare> {
  template <class Input>
  static void apply(const Input& input, Reading& reading) {
    reading.lists.back().back().value += input.string_view();
  }
};

template <char Quote>
struct Collect<Inside<Quote>> : Collect<Bare> {};

template <>
struct Collect<Command> {
  template <class Input>
  static void apply(const Input& input, Reading& reading) {
    const std::size_t line = input.iterator().line;
    QmgrCommand command =
        at_place(place_of(input.input().source(), line), [&] { return interpret(std::exchange(reading.lists, {})); });
    command.line = line;
    command.text = trim(input.string_view());
    reading.commands.push_back(std::move(command));
  }
};

}  // namespace

std::vector<QmgrCommand> parse_qmgr(std::string_view text, std::string_view file) {
  const std::string clean = clean_text(text, file);
  pegtl::memory_input<> input(clean, std::string(file));
  Reading reading;
  pegtl::parse<Script, Collect, Control>(input, reading);
  return std::move(reading.commands);
}

}  // namespace oneq
