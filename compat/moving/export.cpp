#include "compat/moving/export.hpp"

#include <boost/json.hpp>

#include "encoding/model_fields.hpp"
#include "model/refusal.hpp"
#include "parsers/lines.hpp"

namespace oneq::moving {

ONEQ_FIELDS(Configuration, oneq_configuration, site, nodes, maui_cfg, next_job)

namespace {

namespace json = boost::json;
using encoding::is_a;

template <class T>
json::value to_json(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<std::uint64_t>(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return json::value_from(value);
  } else if constexpr (is_a<T, std::chrono::duration>) {
    return value.count();
  } else if constexpr (is_a<T, std::chrono::time_point>) {
    return value.time_since_epoch().count();
  } else if constexpr (is_a<T, std::optional>) {
    return value ? to_json(*value) : nullptr;
  } else if constexpr (encoding::List<T>) {
    json::array items;
    for (const auto& item : value) items.push_back(to_json(item));
    return items;
  } else if constexpr (is_a<T, std::map>) {
    json::object items;
    for (const auto& [key, item] : value) {
      const json::value name = to_json(key);
      items[name.is_string() ? std::string(name.get_string()) : json::serialize(name)] = to_json(item);
    }
    return items;
  } else {
    static const T usual{};
    json::object fields;
    boost::mp11::mp_for_each<encoding::Fields<T>>([&](auto field) {
      if (json::value own = to_json(value.*field.pointer); own != to_json(usual.*field.pointer))
        fields[field.name] = std::move(own);
    });
    return fields;
  }
}

template <class T>
void from_json(const json::value& given, T& value) {
  if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(json::value_to<std::uint32_t>(given));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    value = json::value_to<T>(given);
  } else if constexpr (is_a<T, std::chrono::duration>) {
    value = T{given.as_int64()};
  } else if constexpr (is_a<T, std::chrono::time_point>) {
    value = T{typename T::duration{given.as_int64()}};
  } else if constexpr (is_a<T, std::optional>) {
    value.reset();
    if (!given.is_null()) from_json(given, value.emplace());
  } else if constexpr (encoding::List<T>) {
    value.clear();
    for (const json::value& item : given.as_array()) from_json(item, value.emplace_back());
  } else if constexpr (is_a<T, std::map>) {
    for (const auto& item : given.as_object()) {
      typename T::key_type key{};
      from_json(std::is_enum_v<typename T::key_type> ? json::parse(item.key()) : json::value(item.key()), key);
      from_json(item.value(), value[key]);
    }
  } else {
    for (const auto& item : given.as_object()) {
      bool is_known = false;
      boost::mp11::mp_for_each<encoding::Fields<T>>([&](auto field) {
        if (item.key() != field.name) return;
        is_known = true;
        from_json(item.value(), value.*field.pointer);
      });
      if (!is_known) refuse("there is no setting \"{}\"", std::string_view(item.key()));
    }
  }
}

/// One setting to a line where they do not fit on one, so that two exports compare well.
void print(const json::value& value, std::size_t depth, std::string& text) {
  const std::string whole = value.is_double() ? fmt::format("{}", value.get_double()) : json::serialize(value);
  if (!value.is_structured() || whole.size() + 2 * depth < 80) {
    text += whole == "inf" ? "1e99999" : whole;
    return;
  }
  const char* separator = value.is_array() ? "[" : "{";
  const auto next_line = [&] { text += fmt::format("{}\n{:{}}", std::exchange(separator, ","), "", 2 * depth + 2); };
  if (const json::array* items = value.if_array()) {
    for (const json::value& item : *items) {
      next_line();
      print(item, depth + 1, text);
    }
  } else {
    for (const auto& item : value.get_object()) {
      next_line();
      text += json::serialize(item.key()) + ": ";
      print(item.value(), depth + 1, text);
    }
  }
  text += fmt::format("\n{:{}}{}", "", 2 * depth, value.is_array() ? ']' : '}');
}

}  // namespace

std::string print_configuration(const Configuration& configuration) {
  std::string text;
  print(to_json(configuration), 0, text);
  return text + "\n";
}

Configuration parse_configuration(std::string_view text, const std::string& file) {
  Configuration configuration;
  try {
    const std::string_view bare = without_byte_order_mark(text);
    from_json(json::parse({bare.data(), bare.size()}, {}, {.max_depth = 100, .allow_invalid_utf8 = true}),
              configuration);
  } catch (const std::exception& error) {
    refuse("{}: this is not what `oneq export` writes: {}", file, error.what());
  }
  if (configuration.oneq_configuration != 1) refuse("{}: this oneq reads configurations of version 1", file);
  return configuration;
}

}  // namespace oneq::moving
