// The keys of `qconf`'s objects: how one is described, and how a table of them shows and changes an object.
#pragma once

#include "compat/sge/objects.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/grid_files.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {

/// One key of one kind of object.
template <class Object>
struct Field {
  std::string_view key;
  KeyFacts facts;
  /// Nothing for a key that is shown only when set.
  std::function<std::string(const Object&, const State&)> print;
  std::function<void(Object&, Change&, const std::string&)> parse;
};

template <class Object>
using Fields = std::vector<Field<Object>>;

const Fields<Queue>& queue_fields();

template <class Object>
std::vector<Entry> entries_of(const Fields<Object>& fields, std::string_view name_key, const Object& object,
                              const State& state) {
  std::vector<Entry> entries{{std::string(name_key), object.name}};
  for (const Field<Object>& field : fields) {
    if (std::string text = field.print(object, state); !text.empty())
      entries.push_back({std::string(field.key), std::move(text)});
  }
  return entries;
}

template <class Object>
const Field<Object>& field_named(const Fields<Object>& fields, std::string_view key) {
  const auto found = std::ranges::find(fields, key, &Field<Object>::key);
  if (found != fields.end()) return *found;
  Names keys;
  for (const Field<Object>& field : fields) keys.emplace_back(field.key);
  refuse("unknown attribute name \"{}\"{}", key, suggestion(key, keys));
}

/// A value that reads as it did is left alone, so that a round trip through a file fixes nothing that was implied.
template <class Object>
void apply_entries(const Fields<Object>& fields, std::string_view name_key, Object& object, bool is_new, Change& change,
                   const std::vector<Entry>& entries) {
  const Object before = object;
  for (const Entry& entry : entries) {
    if (entry.key == name_key) continue;
    at_place(entry.place, [&] {
      const Field<Object>& field = field_named(fields, entry.key);
      if (!is_new && replace_all(entry.value, ", ", ",") == field.print(before, change.state)) return;
      at_place(entry.key, [&] { field.parse(object, change, entry.value); });
    });
  }
}

template <class Object, auto... Path>
Field<Object> name_list(std::string_view key, std::string_view separator = " ") {
  return {
      key,
      {Shape::list},
      [separator](const Object& object, const State& /*state*/) { return list_text((object.*....*Path), separator); },
      [](Object& object, Change& /*change*/, const std::string& text) { (object.*....*Path) = parse_name_list(text); }};
}

/// Checks the value of an option, and returns the text that is kept.
using Tidy = std::string (*)(const std::string&);
inline std::string as_written(const std::string& text) { return text; }
inline std::string a_flag(const std::string& text) { return parse_boolean(text) ? "TRUE" : "FALSE"; }
inline std::string a_count(const std::string& text) { return std::to_string(parse_count(text)); }
inline std::string only_none(const std::string& text) {
  if (upper(text) != "NONE") refuse("this is not supported; write NONE");
  return "NONE";
}

template <class Object>
Field<Object> option(std::string_view key, std::string_view usual, Tidy tidy = as_written) {
  return {key,
          {},
          [=](const Object& object, const State& /*state*/) { return setting_or(object.options, key, usual); },
          [=](Object& object, Change& /*change*/, const std::string& text) {
            object.options[std::string(key)] = tidy(text);
          }};
}

}  // namespace oneq::sge
