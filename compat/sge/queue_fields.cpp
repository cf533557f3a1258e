#include "compat/sge/complexes.hpp"
#include "compat/sge/fields.hpp"

namespace oneq::sge {
namespace {

/// A key whose value hosts may override. `setting` finds it in a queue, making it if need be.
template <class T>
Field<Queue> per_host(std::string_view key, Shape shape, std::function<PerHost<T>&(Queue&)> setting,
                      std::function<std::string(const T&, const Site&)> print,
                      std::function<T(const std::string&, Change&)> parse) {
  return {key,
          {shape, true},
          [=](const Queue& queue, const State& state) {
            Queue copy = queue;
            const PerHost<T>& values = setting(copy);
            Overridden text{print(values.value, state.site)};
            for (const auto& [where, value] : values.overrides)
              text.overrides.emplace_back(where, print(value, state.site));
            return text.text();
          },
          [=](Queue& queue, Change& change, const std::string& text) {
            const Overridden given = parse_overridden(text);
            if (given.value.empty()) refuse("there must be a value for all hosts before those in brackets");
            PerHost<T> values{parse(given.value, change)};
            for (const auto& [where, value] : given.overrides) {
              if (where.starts_with('@') && find_named(change.site().host_groups, where) == nullptr)
                refuse("there is no host group {}", where);
              if (!values.overrides.emplace(one_host(change.state, where), parse(value, change)).second)
                refuse("there is more than one value for {}", where);
            }
            setting(queue) = std::move(values);
          }};
}

template <auto Member>
auto& member(Queue& queue) {
  return queue.*Member;
}

template <PerHost<Names> Queue::*Member>
Field<Queue> names(std::string_view key) {
  return per_host<Names>(
      key, Shape::list, member<Member>, [](const Names& list, const Site& /*site*/) { return list_text(list); },
      [](const std::string& text, Change& /*change*/) { return parse_name_list(text); });
}

using Check = std::function<std::string(const std::string&)>;

/// A key that only this dialect reads. `tidy` refuses what is wrong.
Field<Queue> option(std::string_view key, std::string usual, Check tidy = as_written, Shape shape = Shape::word) {
  return per_host<std::string>(
      key, shape, [key](Queue& queue) -> PerHost<std::string>& { return queue.options[std::string(key)]; },
      [usual = std::move(usual)](const std::string& text, const Site& /*site*/) { return text.empty() ? usual : text; },
      [tidy = std::move(tidy)](const std::string& text, Change& /*change*/) { return tidy(text); });
}

Check one_of(Names words) {
  return [words = std::move(words)](const std::string& text) {
    const auto found =
        std::ranges::find_if(words, [&](const std::string& word) { return equal_ignoring_case(word, text); });
    if (found == words.end())
      refuse("\"{}\" is not {}", text,
             words.size() == 1 ? "supported; write " + words[0] : "one of " + join(words, ", "));
    return *found;
  };
}

std::string a_time(const std::string& text) {
  parse_duration(text, Notation::grid);
  return text;
}

std::string a_method(const std::string& text) {
  if (upper(text) != "NONE" && !contains(text, '/')) parse_signal(text);
  return text;
}

Field<Queue> limit(std::string_view key) {
  const ValueType type = find_named(stock_complexes(), key)->type;
  using Limit = std::optional<Value>;
  return per_host<Limit>(
      key, Shape::word, [key](Queue& queue) -> PerHost<Limit>& { return queue.maximum[std::string(limit_key(key))]; },
      [type](const Limit& most, const Site& /*site*/) {
        return most ? print_value(*most, type, Notation::grid) : "INFINITY";
      },
      [type](const std::string& text, Change& /*change*/) {
        return upper(text) == "INFINITY" ? Limit() : parse_value(text, type, Notation::grid);
      });
}

/// A queue that states no slots has all of each node's, which shows as the commonest count and its exceptions.
Field<Queue> slots() {
  using Count = std::optional<std::uint32_t>;
  Field<Queue> field = per_host<Count>(
      "slots", Shape::word, member<&Queue::slots>,
      [](const Count& count, const Site& /*site*/) { return std::to_string(count.value_or(1)); },
      [](const std::string& text, Change& /*change*/) { return parse_count(text); });
  field.print = [print = field.print](Queue queue, const State& state) {
    if (queue.slots.value) return print(queue, state);
    const Layout& layout = state.layout();
    std::map<std::uint32_t, Names> hosts_by_count;
    for (const Instance& instance : layout.instances) {
      if (instance.queue->name == queue.name)
        hosts_by_count[instance.slots].push_back(layout.host(instance).node().name);
    }
    const auto commonest =
        std::ranges::max_element(hosts_by_count, {}, [](const auto& entry) { return entry.second.size(); });
    if (commonest != hosts_by_count.end()) queue.slots.value = commonest->first;
    for (const auto& [count, hosts] : hosts_by_count) {
      if (count == commonest->first) continue;
      for (const std::string& host : hosts) queue.slots.overrides[host] = count;
    }
    return print(queue, state);
  };
  return field;
}

Field<Queue> queue_type() {
  Field<Queue> field = option("qtype", "BATCH INTERACTIVE", [](const std::string& text) {
    Names types = parse_name_list(text);
    for (std::string& type : types) type = one_of({"BATCH", "INTERACTIVE"})(type);
    return list_text(types);
  });
  field.parse = [parse = field.parse](Queue& queue, Change& change, const std::string& text) {
    parse(queue, change, text);
    const PerHost<std::string>& types = queue.options.at("qtype");
    for (const auto& [refused, word] :
         {std::pair(&queue.refuses_batch, "BATCH"), {&queue.refuses_immediate, "INTERACTIVE"}}) {
      *refused = {!contains(split(types.value, " "), word)};
      for (const auto& [where, own] : types.overrides) refused->overrides[where] = !contains(split(own, " "), word);
    }
  };
  return field;
}

Amounts parse_subordinates(const std::string& text, Change& /*change*/) {
  if (contains(text, '(')) refuse("slotwise subordination is not supported; write queue=slots");
  Amounts subordinates;
  for (const std::string& item : parse_name_list(text)) {
    const auto [name, threshold] = cut(item, '=');
    subordinates[std::string(name)] = threshold.empty() ? 0 : parse_count(threshold);
  }
  return subordinates;
}

std::string print_subordinates(const Amounts& subordinates, const Site& /*site*/) {
  Names items;
  for (const auto& [name, threshold] : subordinates)
    items.push_back(threshold > 0 ? fmt::format("{}={}", name, threshold) : name);
  return list_text(items, ",");
}

}  // namespace

const Fields<Queue>& queue_fields() {
  static const Fields<Queue> fields = [] {
    const auto values_text = [](const Values& values, const Site& site) { return print_values(site, values); };
    const Check none = one_of({"NONE"});
    Fields<Queue> all{
        {"hostlist",
         {Shape::list},
         [](const Queue& queue, const State& /*state*/) {
           return list_text(queue.hosts.value_or(Names{std::string(all_hosts_group)}));
         },
         [](Queue& queue, Change& change, const std::string& text) {
           queue.hosts = known_hosts(change.state, text, queue.hosts.value_or(Names{}));
         }},
        per_host<std::uint32_t>(
            "seq_no", Shape::word, member<&Queue::sequence>,
            [](std::uint32_t number, const Site& /*site*/) { return std::to_string(number); },
            [](const std::string& text, Change& /*change*/) { return parse_count(text); }),
        per_host<Values>("load_thresholds", Shape::pairs, member<&Queue::load_thresholds>, values_text,
                         [](const std::string& text, Change& change) { return parse_values(change.site(), text); }),
        option("suspend_thresholds", "NONE", none),
        option("nsuspend", "1", a_count),
        option("suspend_interval", "00:05:00", a_time),
        option("priority", "0", [](const std::string& text) { return std::to_string(parse_integer(text, -20, 20)); }),
        option("min_cpu_interval", "00:05:00", a_time),
        option("processors", "UNDEFINED"),
        queue_type(),
        option("ckpt_list", "NONE", none),
        names<&Queue::environments>("pe_list"),
        option("rerun", "FALSE", a_flag),
        slots(),
        option("tmpdir", "/tmp"),
        option("shell", "/bin/sh"),
        option("prolog", "NONE"),
        option("epilog", "NONE"),
        option("shell_start_mode", "unix_behavior", one_of({"unix_behavior", "posix_compliant", "script_from_stdin"})),
        option("starter_method", "NONE"),
        option("suspend_method", "NONE", a_method),
        option("resume_method", "NONE", a_method),
        option("terminate_method", "NONE", a_method),
        option("notify", "00:00:60", a_time),
        option(
            "owner_list", "NONE", [](const std::string& text) { return list_text(parse_name_list(text)); },
            Shape::list),
        names<&Queue::allowed_sets>("user_lists"),
        names<&Queue::denied_sets>("xuser_lists"),
        per_host<Amounts>("subordinate_list", Shape::pairs, member<&Queue::subordinates>, print_subordinates,
                          parse_subordinates),
        per_host<Values>("complex_values", Shape::pairs, member<&Queue::resources>, values_text,
                         [](const std::string& text, Change& change) { return parse_capacities(change, text); }),
        names<&Queue::projects>("projects"),
        names<&Queue::denied_projects>("xprojects"),
        per_host<std::string>(
            "calendar", Shape::word, member<&Queue::calendar>,
            [](const std::string& name, const Site& /*site*/) { return name.empty() ? "NONE" : name; },
            [](const std::string& text, Change& /*change*/) { return upper(text) == "NONE" ? "" : text; }),
        option("initial_state", "default", one_of({"default", "enabled", "disabled"}))};
    for (const std::string_view key : limit_names) all.push_back(limit(key));
    return all;
  }();
  return fields;
}

}  // namespace oneq::sge
