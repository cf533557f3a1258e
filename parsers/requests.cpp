#include "parsers/requests.hpp"

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/spirit.hpp"

namespace oneq {
namespace {

using namespace spirit;
using Kind = Condition::Kind;

constexpr std::size_t max_request_length = 1U << 20U;
constexpr int max_nesting = 32;
constexpr std::uint32_t max_count = 10'000'000;

/// Builds a condition bottom up, as the grammar's actions call it.
struct ConditionBuilder {
  Condition leaf;
  std::vector<Condition> stack;

  void word(std::string text) {
    Condition& made = stack.emplace_back(leaf);
    (leaf.kind == Kind::value ? made.value.text : made.name) = std::move(text);
  }
  void negate() { stack.back() = {.kind = Kind::negation, .operands = {stack.back()}}; }
  void combine(Kind kind) {
    Condition right = std::move(stack.back());
    stack.pop_back();
    if (stack.back().kind != kind) stack.back() = {.kind = kind, .operands = {stack.back()}};
    stack.back().operands.push_back(std::move(right));
  }
};

namespace grammar {

template <class Context>
ConditionBuilder& builder(Context& context) {
  return x3::get<ConditionBuilder>(context);
}
const auto on_word = [](auto& context) {
  builder(context).word({x3::_attr(context).begin(), x3::_attr(context).end()});
};
const auto on_not = [](auto& context) { builder(context).negate(); };
const auto on_and = [](auto& context) { builder(context).combine(Kind::all); };
const auto on_or = [](auto& context) { builder(context).combine(Kind::any); };

const x3::rule<class Either> either;
const x3::rule<class Factor> factor;
const auto blanks = x3::omit[*x3::blank];
const auto word = x3::raw[+(('[' >> *~x3::char_(']') >> ']') | ~x3::char_("|&!() \t"))];
const auto factor_def =
    blanks >> x3::omit[('!' >> factor >> x3::eps[on_not]) | ('(' >> either >> ')') | word[on_word]] >> blanks;
const auto both = factor >> *('&' >> factor >> x3::eps[on_and]);
const auto either_def = both >> *('|' >> both >> x3::eps[on_or]);
BOOST_SPIRIT_DEFINE(either, factor)

}  // namespace grammar

void check_size(std::string_view text) {
  if (text.size() > max_request_length) refuse("a request may be at most {} bytes long", max_request_length);
  std::vector<int> outer;
  int depth = 0;
  for (const char letter : text) {
    if (letter == '(' || letter == '!') ++depth;
    if (letter == '(') outer.push_back(depth);
    if (letter == ')' && !outer.empty()) outer.pop_back();
    if (letter == '|' || letter == '&') depth = outer.empty() ? 0 : outer.back();
    if (depth > max_nesting) refuse("an expression may nest at most {} deep", max_nesting);
  }
}

template <class Parser>
void parse_or_point(std::string_view text, const Parser& parser, std::string_view expected) {
  check_size(text);
  const char* next = text.data();
  const char* const end = text.data() + text.size();
  if (x3::parse(next, end, parser) && next == end) return;
  refuse("\"{}\" goes wrong at character {} (\"{}\"); expected {}", text, next - text.data() + 1,
         std::string_view(next, end), expected);
}

void add_field(Chunk& chunk, const Assignment& field) {
  const std::string name = lower(field.name);
  if (!field.value) {
    // These choose a GPU's compute mode, which has no bearing on a device that is never shared.
    const bool gpu_mode = chunk.gpus > 0 && contains(std::array{"exclusive_process", "exclusive_thread", "exclusive",
                                                                "shared", "default", "reseterr"},
                                                     name);
    if (!gpu_mode) chunk.where.require(parse_expression(field.name, {.kind = Kind::label}));
  } else if (name == "ppn") {
    chunk.slots = at_place("ppn", [&] { return parse_integer(*field.value, 1, max_count); });
  } else if (name == "gpus") {
    chunk.gpus = at_place("gpus", [&] { return parse_integer(*field.value, 0, max_count); });
  } else {
    refuse("\"{}\" is not ppn= or gpus=; other resources follow a comma, as in nodes=1,{}={}", field.name, field.name,
           *field.value);
  }
}

std::string describe_value(const Condition& condition) {
  constexpr std::array<std::string_view, 7> signs{"=", ">=", "<=", ">", "<", "!=", "="};
  const std::string_view name = condition.name;
  return fmt::format("{}{}{}", name.substr(name.starts_with(':') ? 1 : 0),
                     signs.at(static_cast<std::size_t>(condition.relation)), condition.value.text);
}

}  // namespace

Condition parse_expression(std::string_view text, const Condition& leaf) {
  ConditionBuilder builder{leaf};
  parse_or_point(text, x3::with<ConditionBuilder>(std::ref(builder))[grammar::either],
                 "names joined by |, & and !, in matching brackets");
  return builder.stack.back();
}

std::vector<Part> parse_parts(std::string_view text) {
  std::vector<Part> parts;
  const auto open = [&](auto& /*context*/) { parts.emplace_back(); };
  const auto name = with_text([&](std::string word) { parts.back().fields.push_back({std::move(word)}); });
  const auto value = with_text([&](std::string word) { parts.back().fields.back().value = std::move(word); });
  const auto field = x3::raw[+~x3::char_("+:=")][name] >> -('=' >> x3::raw[*~x3::char_("+:")][value]);
  parse_or_point(text, (x3::eps[open] >> field % ':') % '+', "parts such as 2:name=value, joined by +");
  for (Part& part : parts) {
    const Assignment& first = part.fields.front();
    if (first.value || !(is_number(first.name) || first.name.starts_with('$') || first.name.starts_with('-'))) continue;
    part.count = at_place("the count", [&] { return parse_integer(first.name, 1, max_count); });
    part.fields.erase(part.fields.begin());
  }
  return parts;
}

std::vector<Chunk> parse_node_request(std::string_view text) {
  std::vector<Chunk> chunks;
  for (const Part& part : parse_parts(text)) {
    Chunk& chunk = chunks.emplace_back(Chunk{.least = part.count, .most = part.count});
    for (const Assignment& field : part.fields) add_field(chunk, field);
  }
  return chunks;
}

Condition parse_queue_list(std::string_view text) {
  Condition any{.kind = Kind::any};
  for (const std::string& item : split(text, ", \t")) {
    const auto [queue, host] = cut(item, '@');
    Condition& place = any.operands.emplace_back();
    place.require(parse_expression(queue.empty() ? "*" : queue, {.kind = Kind::queue}));
    if (!host.empty()) place.require(parse_expression(host, {.kind = Kind::host}));
  }
  if (any.operands.empty()) refuse("the list of queues is empty");
  return any;
}

Amounts parse_generic_resources(std::string_view text) {
  Amounts amounts;
  std::string last;
  for (const std::string& word : split(text, ",:+%")) {
    if (is_number(word) && last.empty()) refuse("\"{}\" is not a list of resources such as matlab,tape:2", text);
    if (is_number(word)) {
      amounts[std::exchange(last, {})] = parse_count(word);
    } else {
      amounts[word] = 1;
      last = word;
    }
  }
  return amounts;
}

void set_node_set_policy(SetChoice& sets, std::string_view policy) {
  const std::string name = upper(policy);
  if (!contains(std::array{"ONEOF", "FIRSTOF", "ANYOF"}, name)) refuse("\"{}\" is not ONEOF, FIRSTOF or ANYOF", policy);
  sets.merged = name == "ANYOF";
  sets.rank = name == "FIRSTOF" ? SetChoice::Rank::as_listed : SetChoice::Rank::most_even;
}

void set_node_set_attribute(SetChoice& sets, std::string_view attribute) {
  static const Settings facts{{"FEATURE", ""},
                              {"MEMORY", std::string(fact::memory)},
                              {"PROCSPEED", std::string(fact::mhz)},
                              {"ARCH", std::string(fact::architecture)}};
  const std::string* name = find_in(facts, upper(attribute));
  if (name == nullptr) refuse("\"{}\" is not FEATURE, MEMORY, PROCSPEED or ARCH", attribute);
  sets.by = name->empty() ? SetChoice::By::label : SetChoice::By::value;
  sets.resource = *name;
}

SetChoice parse_node_set(std::string_view text) {
  const Names words = split(text, ":,|");
  if (words.size() < 2) refuse("\"{}\" is not a node set such as ONEOF:FEATURE:a:b", text);
  SetChoice sets{.values = {words.begin() + 2, words.end()}, .on_site_terms = true};
  set_node_set_policy(sets, words[0]);
  set_node_set_attribute(sets, words[1]);
  return sets;
}

std::string describe(const Condition& condition) {
  Names parts;
  for (const Condition& operand : condition.operands) {
    parts.push_back(operand.operands.size() > 1 ? "(" + describe(operand) + ")" : describe(operand));
  }
  switch (condition.kind) {
    case Kind::all:
      return join(parts, " and ");
    case Kind::any:
      return join(parts, " or ");
    case Kind::negation:
      return "not " + parts.front();
    case Kind::label:
      return '"' + condition.name + '"';
    case Kind::host:
      return "host " + condition.name;
    case Kind::queue:
      return "queue " + condition.name;
    case Kind::value:
      return describe_value(condition);
    case Kind::within_limit:
      break;
  }
  return fmt::format("a queue that allows {}={}", condition.name, condition.value.text);
}

}  // namespace oneq
