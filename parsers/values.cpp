#include "parsers/values.hpp"

#include <csignal>
#include <cstring>
#include <ctime>

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/spirit.hpp"

namespace oneq {
namespace {

using namespace spirit;

constexpr Amount largest_amount = 9e18;
constexpr std::string_view size_prefixes = "kmgtp";
const auto decimal = x3::raw[(+x3::digit >> -('.' >> *x3::digit)) | ('.' >> +x3::digit)];

[[noreturn]] void refuse_value(std::string_view text, std::string_view expected) {
  if (text.empty()) refuse("the value is missing; expected {}", expected);
  if (text.find('$') != std::string_view::npos) {
    refuse("\"{}\" holds a variable, and those are not expanded here; expected {}", text, expected);
  }
  refuse("\"{}\" is not {}", text, expected);
}

auto number_into(double& target) {
  return with_text([&target](const std::string& digits) { target = std::strtod(digits.c_str(), nullptr); });
}

}  // namespace

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  std::int64_t value = 0;
  if (!parse_whole(text, x3::int64[into(value)])) refuse_value(text, "a whole number");
  if (value < least || value > most) refuse("{} is not between {} and {}", value, least, most);
  return value;
}

std::uint32_t parse_count(std::string_view text, std::uint32_t least) {
  return static_cast<std::uint32_t>(parse_integer(text, least, std::numeric_limits<std::int32_t>::max()));
}

double parse_real(std::string_view text) {
  if (!parse_whole(text, -x3::char_("+-") >> decimal >> -(x3::char_("eE") >> x3::int_))) refuse_value(text, "a number");
  const double value = std::strtod(std::string(text).c_str(), nullptr);
  if (std::abs(value) > largest_amount) refuse("{} is too large", text);
  return value;
}

bool parse_boolean(std::string_view text) {
  const std::string word = lower(text);
  if (contains(std::array{"true", "t", "yes", "y", "on", "1"}, word)) return true;
  if (contains(std::array{"false", "f", "no", "n", "off", "0"}, word)) return false;
  refuse_value(text, "yes or no (true or false)");
}

Amount parse_size(std::string_view text, Notation notation) {
  constexpr Amount bytes_in_word = 8;
  double amount = 0;
  char prefix = 0;
  char unit = 0;
  const bool parsed = parse_whole(
      text, decimal[number_into(amount)] >> -x3::char_("kmgtpKMGTP")[into(prefix)] >> -x3::char_("bBwW")[into(unit)]);
  if (!parsed || (notation == Notation::grid && unit != 0)) {
    refuse_value(text, notation == Notation::pbs ? "a size such as 512mb or 4gb" : "a size such as 512M or 4G");
  }
  if (prefix != 0) {
    const Amount base = notation == Notation::grid && std::islower(prefix) != 0 ? 1000 : 1024;
    amount *= std::pow(base, size_prefixes.find(static_cast<char>(std::tolower(prefix))) + 1);
  }
  if (std::tolower(unit) == 'w') amount *= bytes_in_word;
  if (amount > largest_amount) refuse("{} is too large", text);
  return std::ceil(amount);
}

Amount parse_duration(std::string_view text, Notation notation) {
  constexpr std::array<Amount, 4> seconds_in{1, 60, 3600, 86400};
  constexpr Amount longest = 1e10;
  std::vector<double> fields;
  double field = 0;
  const auto keep = [&](auto& /*context*/) { fields.push_back(std::exchange(field, 0)); };
  const bool parsed = !text.empty() && parse_whole(text, (-decimal[number_into(field)] >> x3::eps[keep]) % ':');
  if (parsed && notation == Notation::grid && fields.size() == 2) {
    refuse("\"{0}\" could be minutes or hours; write 0:{0} or {0}:00", text);
  }
  if (!parsed || fields.size() > (notation == Notation::pbs ? 4U : 3U)) refuse_value(text, "a time such as 01:30:00");
  Amount total = 0;
  for (std::size_t at = 0; at < fields.size(); ++at) total += fields[fields.size() - 1 - at] * seconds_in.at(at);
  if (total > longest) refuse("{} is too long a time", text);
  return std::round(total);
}

Seconds parse_period(std::string_view text) {
  const std::size_t unit = text.empty() ? std::string_view::npos : std::string_view("smhd").find(text.back());
  if (unit == std::string_view::npos) return Seconds{std::llround(parse_duration(text, Notation::pbs))};
  return Seconds{std::array{1, 60, 3600, 86400}.at(unit)} * parse_count(text.substr(0, text.size() - 1));
}

JobOrder parse_order(std::string_view text) {
  const auto* found = std::ranges::find(order_names, lower(text));
  if (found == order_names.end()) refuse("\"{}\" is not default, fifo or weighted", text);
  return static_cast<JobOrder>(found - order_names.begin());
}

Value parse_value(std::string_view text, ValueType type, Notation notation) {
  Value value{.text = std::string(text)};
  switch (type) {
    case ValueType::boolean:
      value.amount = parse_boolean(text) ? 1 : 0;
      break;
    case ValueType::integer:
      value.amount = static_cast<Amount>(parse_integer(text, -(1LL << 53), 1LL << 53));
      break;
    case ValueType::real:
      value.amount = parse_real(text);
      break;
    case ValueType::size:
      value.amount = parse_size(text, notation);
      break;
    case ValueType::duration:
      value.amount = parse_duration(text, notation);
      break;
    case ValueType::text:
    case ValueType::host:
      if (text.empty()) refuse_value(text, "a word");
  }
  return value;
}

std::string print_duration(Amount seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  return fmt::format("{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string print_size(Amount bytes, Notation notation) {
  std::string prefix;
  for (const char next : size_prefixes) {
    if (bytes == 0 || std::fmod(bytes, kibibyte) != 0) break;
    bytes /= kibibyte;
    prefix = next;
  }
  return fmt::format("{:.0f}{}", bytes, notation == Notation::pbs ? prefix + "b" : upper(prefix));
}

std::string print_value(const Value& value, ValueType type, Notation notation) {
  if (type == ValueType::duration && notation == Notation::pbs) return print_duration(value.amount);
  if (type == ValueType::size && notation == Notation::pbs && !lower(value.text).ends_with('b')) {
    return print_size(value.amount, notation);
  }
  if (type != ValueType::size && type != ValueType::duration) return value.text;
  try {
    if (parse_value(value.text, type, notation).amount == value.amount) {
      return notation == Notation::pbs ? lower(value.text) : value.text;
    }
  } catch (const Refusal&) {  // it was written in the other notation
  }
  return type == ValueType::size ? print_size(value.amount, notation) : print_duration(value.amount);
}

ArrayRequest parse_array(std::string_view text) {
  ArrayRequest request;
  std::vector<IndexRange> ranges;
  const auto open = [&](auto& context) { ranges.push_back({x3::_attr(context), x3::_attr(context)}); };
  const auto close = [&](auto& context) { ranges.back().last = x3::_attr(context); };
  if (!parse_whole(text, (x3::uint32[open] >> -('-' >> x3::uint32[close])) % ',' >>
                             -(':' >> x3::uint32[into(request.array.step)]) >>
                             -('%' >> x3::uint32[into(request.max_running)]))) {
    refuse_value(text, "a range of tasks such as 1-10");
  }
  ArraySpec& array = request.array;
  if (array.step == 0 || request.max_running == 0U) refuse("\"{}\": a step or limit cannot be 0", text);
  if (array.step > 1 && ranges.size() > 1) refuse("\"{}\": a step goes with a single range", text);
  array.first = std::ranges::min(ranges).first;
  for (IndexRange& range : ranges) {
    if (range.first > range.last) refuse("the range {}-{} ends before it begins", range.first, range.last);
    if (range.last > std::numeric_limits<std::int32_t>::max()) refuse("the index {} is too large", range.last);
    range = {(range.first - array.first) / array.step, (range.last - array.first) / array.step};
  }
  array.tasks = IndexSet::from(std::move(ranges));
  if (array.tasks.size() > max_array_tasks) refuse("an array may have at most {} tasks", max_array_tasks);
  return request;
}

IndexRange parse_slot_range(std::string_view text) {
  IndexRange range{1, unbounded};
  const auto exact = [&](auto& context) { range = {x3::_attr(context), x3::_attr(context)}; };
  if (text == "-" || !parse_whole(text, (x3::uint32 >> x3::eoi)[exact] |
                                            (-x3::uint32[into(range.first)] >> '-' >> -x3::uint32[into(range.last)]))) {
    refuse_value(text, "a number of slots such as 8 or 2-8");
  }
  if (range.first == 0 || range.first > range.last) refuse("\"{}\" allows no number of slots", text);
  return range;
}

Time parse_date_time(std::string_view text, Time now, std::optional<Seconds> utc_offset) {
  constexpr std::string_view expected = "a time of the form [[[[CC]YY]MM]DD]hhmm[.SS]";
  const x3::uint_parser<int, 10, 2, 2> two_digits;
  std::vector<int> pairs;
  int second = 0;
  const auto keep = [&](auto& context) { pairs.insert(pairs.begin(), x3::_attr(context)); };
  if (!parse_whole(text, x3::repeat(2, 6)[two_digits[keep]] >> -('.' >> two_digits[into(second)]))) {
    refuse_value(text, expected);
  }
  const std::time_t shifted = unix_time(now + utc_offset.value_or(Seconds{0}));
  std::tm when{};
  if (utc_offset) {
    ::gmtime_r(&shifted, &when);
  } else {
    ::localtime_r(&shifted, &when);
  }
  const std::array<int*, 5> fields{&when.tm_min, &when.tm_hour, &when.tm_mday, &when.tm_mon, &when.tm_year};
  for (std::size_t at = 0; at < std::min(pairs.size(), fields.size()); ++at) *fields.at(at) = pairs[at];
  if (pairs.size() > 3) --when.tm_mon;
  if (pairs.size() == 5 && when.tm_year < 69) when.tm_year += 100;
  if (pairs.size() == 6) when.tm_year += 100 * pairs[5] - 1900;
  if (second > 60 || when.tm_min > 59 || when.tm_hour > 23 || when.tm_mday < 1 || when.tm_mday > 31 ||
      when.tm_mon < 0 || when.tm_mon > 11) {
    refuse_value(text, expected);
  }
  when.tm_sec = second;
  const auto instant = [&](std::tm fixed) -> Time {
    fixed.tm_isdst = -1;
    return Time{Seconds{utc_offset ? ::timegm(&fixed) - utc_offset->count() : std::mktime(&fixed)}};
  };
  if (pairs.size() < fields.size() && instant(when) + std::chrono::minutes{1} <= now) ++*fields.at(pairs.size());
  return instant(when);
}

int parse_signal(std::string_view text) {
  if (is_number(text)) return static_cast<int>(parse_integer(text, 0, NSIG - 1));
  const std::string name = upper(text);
  for (int signal = 1; signal < NSIG; ++signal) {
    if (signal_name(signal) == name || signal_name(signal) == "SIG" + name) return signal;
  }
  refuse_value(text, "a signal");
}

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : std::to_string(signal);
}

std::vector<Assignment> parse_assignments(std::string_view text) {
  std::vector<Assignment> list;
  const auto name = with_text([&](const std::string& word) { list.push_back({std::string(trim(word))}); });
  const auto value = with_text([&](std::string word) { list.back().value = std::move(word); });
  const auto quoted = [&](char quote) {
    return &(quote >> *~x3::char_(quote) >> quote >> (',' | x3::eoi)) >> quote >> x3::raw[*~x3::char_(quote)][value] >>
           quote;
  };
  const auto item =
      x3::raw[+~x3::char_("=,")][name] >> -('=' >> (quoted('"') | quoted('\'') | x3::raw[*~x3::char_(',')][value]));
  if (!parse_whole(text, -item % ',') || list.empty()) refuse_value(text, "a list such as name=value,name=value");
  return list;
}

}  // namespace oneq
