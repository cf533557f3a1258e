// Makes the rows of the attributes' tables: for a field of the model, or for a setting kept among its options.
#pragma once

#include "compat/pbs/attributes.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {

using Text = std::optional<std::string>;

inline Settings only(Text text) { return text && !text->empty() ? Settings{{"", std::move(*text)}} : Settings{}; }
inline std::string boolean_text(bool flag) { return flag ? "True" : "False"; }

inline Text text_of(const std::string& text) { return text; }
inline Text text_of(bool flag) { return boolean_text(flag); }
inline Text text_of(std::uint32_t count) { return std::to_string(count); }
inline Text text_of(int number) { return std::to_string(number); }
inline Text text_of(const Names& names) { return join(names, ","); }

template <class T>
Text text_of(const std::optional<T>& value) {
  return value ? text_of(*value) : std::nullopt;
}

inline void assign(std::string& field, const std::string& text) { field = text; }
inline void assign(bool& field, const std::string& text) { field = parse_boolean(text); }
inline void assign(std::uint32_t& field, const std::string& text) { field = parse_count(text); }
inline void assign(int& field, const std::string& text) {
  field = static_cast<int>(parse_integer(text, -1000000, 1000000));
}
inline void assign(Names& field, const std::string& text) { field = split(text, ", "); }
template <class T>
void assign(std::optional<T>& field, const std::string& text) {
  assign(field.emplace(), text);
}

/// An attribute that is a field of the model, reached by a path of members.
template <class Object, auto... Path>
Attribute<Object> field(std::string_view name, bool guarded = false) {
  using Field = std::remove_cvref_t<decltype((std::declval<Object&>().*....*Path))>;
  using Shape = typename Attribute<Object>::Shape;
  Shape shape = Shape::word;
  if constexpr (std::is_same_v<Field, Names>) shape = Shape::list;
  if constexpr (std::is_same_v<Field, std::optional<std::uint32_t>> || std::is_same_v<Field, std::optional<int>>)
    shape = Shape::number;
  return {name, shape, [](const Object& object, const Site& /*site*/) { return only(text_of((object.*....*Path))); },
          [](Object& object, Edit& edit) {
            Field& target = (object.*....*Path);
            if (edit.text) return assign(target, *edit.text);
            target = Field{};
          },
          guarded};
}

enum class Form { word, list, count, flag, time };

inline std::string tidy(Form form, const std::string& text) {
  if (form == Form::count) return std::to_string(parse_count(text));
  if (form == Form::flag) return boolean_text(parse_boolean(text));
  if (form == Form::time) return print_duration(parse_duration(text, Notation::pbs));
  return form == Form::list ? join(split(text, ", "), ",") : text;
}

inline std::string& option_text(std::string& text) { return text; }
inline std::string& option_text(PerHost<std::string>& text) { return text.value; }
inline const std::string& option_text(const std::string& text) { return text; }
inline const std::string& option_text(const PerHost<std::string>& text) { return text.value; }

/// An attribute that only this dialect reads, kept among the object's options.
template <class Object>
Attribute<Object> option(std::string_view name, Form form, bool guarded = false) {
  using Shape = typename Attribute<Object>::Shape;
  Shape shape = Shape::word;
  if (form == Form::list) shape = Shape::list;
  if (form == Form::count) shape = Shape::number;
  return {name, shape,
          [name](const Object& object, const Site& /*site*/) {
            const auto* found = find_in(object.options, name);
            return found != nullptr ? only(option_text(*found)) : Settings{};
          },
          [name, form](Object& object, Edit& edit) {
            if (edit.text) {
              option_text(object.options[std::string(name)]) = tidy(form, *edit.text);
            } else {
              object.options.erase(std::string(name));
            }
          },
          guarded};
}

/// Settings that tuned the originals' daemons. They are kept and printed, and have no effect.
template <class Object>
void add_inert(AttributeTable<Object>& table, Form form, std::string_view names) {
  for (; !names.empty(); names = cut(names, ' ').second)
    table.emplace_back(option<Object>(cut(names, ' ').first, form)).inert = true;
}

/// A family of settings that are kept among the object's options. `take` checks one, and returns it as it is kept.
template <class Object>
Attribute<Object> option_family(std::string_view name, typename Attribute<Object>::Shape shape,
                                std::function<std::string(Object&, const Edit&)> take) {
  return {name, shape,
          [name](const Object& object, const Site& /*site*/) {
            Settings texts;
            for (const auto& [key, text] : object.options) {
              if (name.ends_with('.') ? key.starts_with(name) : key == name)
                texts[key.substr(name.size())] = option_text(text);
            }
            return texts;
          },
          [name, take](Object& object, Edit& edit) {
            const std::string key = std::string(name) + edit.member;
            const std::string text = take(object, edit);
            object.options.erase(key);
            if (!text.empty()) option_text(object.options[key]) = text;
          }};
}

}  // namespace oneq::pbs
