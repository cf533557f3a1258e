#include "parsers/grid_files.hpp"

#include <array>

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/lines.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

template <class T>
using Words = std::vector<std::pair<std::string_view, T>>;

// Where two words mean the same, the first is the one printed.
const Words<ValueType> types{{"BOOL", ValueType::boolean}, {"INT", ValueType::integer},   {"DOUBLE", ValueType::real},
                             {"MEMORY", ValueType::size},  {"TIME", ValueType::duration}, {"RESTRING", ValueType::text},
                             {"STRING", ValueType::text},  {"CSTRING", ValueType::host},  {"HOST", ValueType::host}};
const Words<Relation> relations{{"==", Relation::equal},      {"<=", Relation::at_most}, {">=", Relation::at_least},
                                {"<", Relation::below},       {">", Relation::above},    {"!=", Relation::unequal},
                                {"EXCL", Relation::exclusive}};
const Words<Resource::Requestable> requestabilities{
    {"YES", Resource::Requestable::yes}, {"NO", Resource::Requestable::no}, {"FORCED", Resource::Requestable::forced},
    {"Y", Resource::Requestable::yes},   {"N", Resource::Requestable::no},  {"F", Resource::Requestable::forced}};
const Words<Resource::Consumed> consumptions{
    {"NO", Resource::Consumed::no}, {"YES", Resource::Consumed::per_piece}, {"JOB", Resource::Consumed::per_job},
    {"N", Resource::Consumed::no},  {"Y", Resource::Consumed::per_piece},   {"J", Resource::Consumed::per_job}};
const Words<RuleFilter Rule::*> filters{{"users", &Rule::users},
                                        {"projects", &Rule::projects},
                                        {"pes", &Rule::environments},
                                        {"queues", &Rule::queues},
                                        {"hosts", &Rule::hosts}};
const Words<Calendar::Mode> modes{
    {"on", Calendar::Mode::on}, {"off", Calendar::Mode::off}, {"suspended", Calendar::Mode::suspended}};

template <class T>
T meaning(const Words<T>& words, std::string_view word) {
  Names known;
  for (const auto& [text, value] : words) {
    if (equal_ignoring_case(text, word)) return value;
    known.emplace_back(text);
  }
  refuse("\"{}\" is not one of {}", word, join(known, ", "));
}

template <class T>
std::string word_for(const Words<T>& words, T value) {
  return std::string(std::ranges::find(words, value, &Words<T>::value_type::second)->first);
}

bool holds_words(const Resource& resource) {
  return resource.type == ValueType::text || resource.type == ValueType::host;
}

Resource parse_complex(const Names& words) {
  if (words.size() != 8) refuse("expected 8 columns, but there are {}", words.size());
  Resource resource{words[0],
                    words[1],
                    meaning(types, words[2]),
                    meaning(relations, words[3]),
                    meaning(requestabilities, words[4]),
                    meaning(consumptions, words[5])};
  const bool is_word = holds_words(resource);
  resource.default_request =
      is_word || upper(words[6]) == "NONE" ? Value{0, words[6]} : parse_value(words[6], resource.type, Notation::grid);
  parse_real(words[7]);
  resource.options = {{"type", upper(words[2])}, {"urgency", words[7]}};
  if (is_word && resource.consumed != Resource::Consumed::no)
    refuse("{} holds words, and so cannot be consumable", resource.name);
  if (resource.relation == Relation::exclusive && resource.type != ValueType::boolean) refuse("EXCL goes with BOOL");
  return resource;
}

Rule parse_rule(const Names& given) {
  // Lists may have blanks after their commas and inside their braces.
  const Names words =
      split(replace_all(replace_all(replace_all(join(given, " "), ", ", ","), "{ ", "{"), " }", "}"), " ");
  Rule rule;
  std::size_t at = 1;
  for (; at + 1 < words.size() && lower(words[at]) != "to"; at += 2) {
    std::string_view list = words[at + 1];
    if (lower(words[at]) == "name") {
      rule.name = list;
      continue;
    }
    RuleFilter& filter = rule.*meaning(filters, words[at]);
    if (!filter.patterns.empty()) refuse("\"{}\" appears more than once in a limit", words[at]);
    filter.each = list.starts_with('{') && list.ends_with('}');
    if (!filter.each && list.find_first_of("{}") != std::string_view::npos)
      refuse("the braces in \"{}\" must enclose the whole list", list);
    filter.patterns = split(filter.each ? list.substr(1, list.size() - 2) : list, ",");
  }
  if (at + 2 != words.size()) refuse("a limit ends with \"to\" and ceilings, as in: limit users {{*}} to slots=8");
  for (const auto& [name, value] : parse_assignments(words.back())) {
    rule.ceilings[name].text = value.value_or("");
    rule.written.push_back(name);
  }
  return rule;
}

void add_quota_line(RuleSet& set, const Names& words) {
  const std::string key = lower(words[0]);
  const std::string value = join({words.begin() + 1, words.end()}, " ");
  if (key == "limit") {
    set.rules.push_back(parse_rule(words));
  } else if (key == "name") {
    set.name = value;
  } else if (key == "description") {
    set.description = upper(value) == "NONE" ? "" : value;
  } else if (key == "enabled") {
    set.enabled = parse_boolean(value);
  } else {
    refuse("unknown attribute name \"{}\"", words[0]);
  }
}

/// Three letters of a name are enough.
Index position_in(std::string_view names, std::string_view word) {
  const Names all = split(names, " ");
  const auto found = std::ranges::find_if(
      all, [&](const std::string& name) { return word.size() >= 3 && name.starts_with(lower(word)); });
  if (found == all.end()) refuse("\"{}\" is not one of {}", word, names);
  return static_cast<Index>(found - all.begin());
}

Index parse_date(std::string_view text) {
  const Names parts = split(text, ".");
  if (parts.size() != 3) refuse("\"{}\" is not a date such as 24.12.2027", text);
  const auto month =
      is_number(parts[1])
          ? parse_integer(parts[1], 1, 12)
          : 1 + position_in("january february march april may june july august september october november december",
                            parts[1]);
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(parse_integer(parts[2], 1970, 9999))),
                                         std::chrono::month(month), std::chrono::day(parse_integer(parts[0], 1, 31))};
  if (!date.ok()) refuse("there is no such date as {}", text);
  return static_cast<Index>(std::chrono::sys_days(date).time_since_epoch().count());
}

Index parse_time_of_day(std::string_view text) {
  Index seconds = 0;
  Index unit = 3600;
  for (const std::string& part : split(text, ":"))
    seconds += std::exchange(unit, unit / 60) * parse_integer(part, 0, 59);
  if (text.empty() || seconds > 86400) refuse("\"{}\" is not a time of day", text);
  return seconds;
}

/// A range that ends before it begins wraps round at `period`.
template <class Parse>
IndexSet parse_spans(std::string_view text, const Parse& parse, Index period, bool end_is_included) {
  IndexSet spans;
  for (const std::string& span : split(text, ",")) {
    const auto [from, to] = cut(span, '-');
    const Index first = parse(from);
    const Index end = parse(to.empty() && end_is_included ? from : to) + (end_is_included ? 1 : 0);
    if (end == first && !end_is_included) refuse("\"{}\" is empty; a whole day is 0-24", span);
    if (end <= first && period == 0) refuse("\"{}\" ends before it begins", span);
    spans |= end > first ? IndexSet::first_n(end) - IndexSet::first_n(first)
                         : (IndexSet::first_n(period) - IndexSet::first_n(first)) | IndexSet::first_n(end);
  }
  return spans;
}

}  // namespace

Names parse_name_list(std::string_view text) { return upper(text) == "NONE" ? Names{} : split(text, ", \t"); }

std::string Overridden::text() const {
  std::string all = value;
  for (const auto& [where, own] : overrides) all += fmt::format(",[{}={}]", where, own);
  return all;
}

Overridden parse_overridden(std::string_view text) {
  std::size_t open = text.find('[');
  while (open != std::string_view::npos && !trim(text.substr(0, open)).ends_with(',') && open > 0)
    open = text.find('[', open + 1);
  std::string_view head = trim(text.substr(0, open));
  if (open != std::string_view::npos && head.ends_with(',')) head.remove_suffix(1);
  Overridden parsed{std::string(trim(head))};
  for (std::string_view rest = text.substr(std::min(open, text.size())); !rest.empty();) {
    const std::size_t close = rest.find(']');
    const auto [where, value] = cut(rest.substr(1, close - 1), '=');
    if (!rest.starts_with('[') || close == std::string_view::npos || trim(where).empty() || trim(value).empty()) {
      refuse("\"{}\" is not of the form [host=value]", rest);
    }
    parsed.overrides.emplace_back(trim(where), trim(value));
    rest.remove_prefix(std::min(rest.find_first_not_of(", ", close + 1), rest.size()));
  }
  return parsed;
}

std::vector<Resource> parse_complexes(std::string_view text, std::string_view file) {
  std::vector<Resource> resources;
  Settings owners;
  for (const Line& line : read_lines(text, file, Quotes::literal)) {
    at_place(place_of(file, line.number), [&] {
      const Resource& resource = resources.emplace_back(parse_complex(line.words));
      for (const std::string& word : {resource.name, resource.shortcut}) {
        const auto [entry, is_new] = owners.emplace(word, resource.name);
        if (!is_new && (entry->second != resource.name || std::ranges::count(resources, word, &Resource::name) > 1)) {
          refuse("\"{}\" already names {}", word, entry->second);
        }
      }
    });
  }
  return resources;
}

Names print_complex(const Resource& resource) {
  const char* no_default = holds_words(resource) ? "NONE" : "0";
  return {resource.name,
          resource.shortcut,
          setting_or(resource.options, "type", word_for(types, resource.type)),
          word_for(relations, resource.relation),
          word_for(requestabilities, resource.requestable),
          word_for(consumptions, resource.consumed),
          resource.default_request.text.empty() ? no_default : resource.default_request.text,
          setting_or(resource.options, "urgency", "0")};
}

std::vector<RuleSet> parse_quota_sets(std::string_view text, std::string_view file) {
  std::vector<RuleSet> sets;
  std::optional<RuleSet> open;
  std::size_t last_line = 1;
  for (const Line& line : read_lines(text, file, Quotes::group_words)) {
    at_place(place_of(file, last_line = line.number), [&] {
      if ((line.words == Names{"{"}) == open.has_value())
        refuse("each set stands between a line with {{ and a line with }}");
      if (!open) {
        open.emplace();
      } else if (line.words != Names{"}"}) {
        add_quota_line(*open, line.words);
      } else {
        if (open->name.empty() || open->rules.empty()) refuse("a set needs a name and a limit");
        sets.push_back(*std::exchange(open, std::nullopt));
      }
    });
  }
  if (open) refuse("{}: the last set has no closing }}", place_of(file, last_line));
  return sets;
}

std::string print_quota_filters(const Rule& rule) {
  Names parts;
  for (const auto& [word, member] : filters) {
    const RuleFilter& filter = rule.*member;
    if (!filter.patterns.empty())
      parts.push_back(fmt::format(fmt::runtime(filter.each ? "{} {{{}}}" : "{} {}"), word, join(filter.patterns, ",")));
  }
  return join(parts, " ");
}

std::vector<Calendar::Period> parse_calendar_periods(std::string_view text, bool are_dates) {
  const auto weekday = [](std::string_view word) {
    return position_in("monday tuesday wednesday thursday friday saturday sunday", word);
  };
  std::vector<Calendar::Period> periods;
  for (const std::string& entry : upper(text) == "NONE" ? Names{} : split(text, " ")) {
    if (entry.starts_with('=') || entry.ends_with('=') || entry.starts_with(',') || entry.ends_with(','))
      refuse("\"{}\" is cut short: a blank ends a period, so write none beside = or a comma", entry);
    Calendar::Period& period = periods.emplace_back();
    for (const std::string& part : split(entry, "=")) {
      if (contains(part, '.') && are_dates) {
        period.days = parse_spans(part, parse_date, 0, true);
      } else if (is_number(part.substr(0, 1))) {
        period.seconds = parse_spans(part, parse_time_of_day, 86400, false);
      } else if (are_dates || lower(part).starts_with('o') || lower(part).starts_with("sus")) {
        period.mode = meaning(modes, part);
      } else {
        period.days = parse_spans(part, weekday, 7, true);
      }
    }
  }
  return periods;
}

CorePattern parse_core_pattern(std::string_view text) {
  if (text == "linear" || text == "linear:slots") return {.count = 0};  // as many as it has slots
  const Names parts = split(text, ":");
  const std::string kind = parts.empty() ? "" : parts[0];
  std::size_t numbers = 0;
  if (kind == "linear") numbers = 1;
  if (kind == "striding") numbers = 2;
  if ((numbers == 0 && kind != "explicit") || parts.size() < std::max<std::size_t>(numbers + 1, 2) ||
      (numbers > 0 && parts.size() > numbers + 2)) {
    refuse("\"{}\" is not linear:N[:S,C], striding:N:STEP[:S,C] or explicit:S,C[:S,C...]", text);
  }
  CorePattern pattern;
  for (std::size_t at = numbers + 1; at < parts.size(); ++at) {
    pattern.fixed.push_back({parse_count(cut(parts[at], ',').first), parse_count(cut(parts[at], ',').second)});
  }
  pattern.count = numbers > 0 ? parse_count(parts[1], 1) : static_cast<std::uint32_t>(pattern.fixed.size());
  if (numbers == 2) pattern.step = parse_count(parts[2], 1);
  return pattern;
}

}  // namespace oneq
