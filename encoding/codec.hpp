#pragma once

// Structs as MessagePack maps with named fields. A reader skips fields that it does not know and leaves those that
// are missing at their defaults, so fields can be added freely. Enumerators and variant alternatives are stored by
// position: add new ones at the end.

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <cmath>
#include <memory>
#include <optional>
#include <variant>

#include "encoding/tokens.hpp"
#include "model/units.hpp"

/// Lists a struct's fields. The structured binding stops the build if one is left out.
#define ONEQ_FIELDS(Type, ...)                                  \
  BOOST_DESCRIBE_STRUCT(Type, (), (__VA_ARGS__))                \
  inline void all_fields_are_listed(const Type& whole_struct) { \
    [[maybe_unused]] const auto& [__VA_ARGS__] = whole_struct;  \
  }

namespace oneq::encoding {

template <class T>
using Fields = boost::describe::describe_members<T, boost::describe::mod_public>;

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept List = requires(T list) {
  list.emplace_back();
};

/// Whether a field is empty or zero, and so need not be written where that is also its default.
template <class T>
bool is_blank(const T& value) {
  if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else if constexpr (is_a<T, std::optional>) {
    return !value.has_value();
  } else if constexpr (std::is_scalar_v<T>) {
    return value == T{};
  } else {
    return false;
  }
}

template <class T>
void write(Writer& out, const T& value);
template <class T>
void read(Reader& in, T& value);

template <class T>
void write_struct(Writer& out, const T& value) {
  [[maybe_unused]] static const T defaults{};
  const auto for_each_written = [&](const auto& visit) {
    boost::mp11::mp_for_each<Fields<T>>([&](auto field) {
      if (!is_blank(value.*field.pointer) || !is_blank(defaults.*field.pointer)) visit(field);
    });
  };
  std::size_t count = 0;
  for_each_written([&](auto /*field*/) { ++count; });
  out.map(count);
  for_each_written([&](auto field) {
    out.bytes(field.name);
    write(out, value.*field.pointer);
  });
}

template <class T>
void write(Writer& out, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    out.boolean(value);
  } else if constexpr (std::is_enum_v<T> || std::is_unsigned_v<T>) {
    out.natural(static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_arithmetic_v<T>) {
    // libmpack picks too narrow a type for some negative integers, so those travel as reals.
    if (std::is_integral_v<T> && value >= 0) {
      out.natural(static_cast<std::uint64_t>(value));
    } else {
      out.real(static_cast<double>(value));
    }
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.bytes(value);
  } else if constexpr (is_a<T, std::chrono::duration>) {
    write(out, value.count());
  } else if constexpr (is_a<T, std::chrono::time_point>) {
    write(out, value.time_since_epoch());
  } else if constexpr (is_a<T, std::optional>) {
    if (value) {
      write(out, *value);
    } else {
      out.nil();
    }
  } else if constexpr (is_a<T, std::shared_ptr>) {
    write(out, *value);
  } else if constexpr (List<T>) {
    out.array(value.size());
    for (const auto& item : value) write(out, item);
  } else if constexpr (is_a<T, std::map>) {
    out.map(value.size());
    for (const auto& [key, item] : value) {
      write(out, key);
      write(out, item);
    }
  } else if constexpr (is_a<T, std::variant>) {
    out.array(2);
    out.natural(value.index());
    std::visit([&](const auto& alternative) { write(out, alternative); }, value);
  } else {
    write_struct(out, value);
  }
}

template <class T>
void read_struct(Reader& in, T& value) {
  const Reader::Nesting nesting(in);
  for (std::size_t left = in.map(); left > 0; --left) {
    const std::string_view name = in.bytes();
    bool known = false;
    boost::mp11::mp_for_each<Fields<T>>([&](auto field) {
      if (known || name != field.name) return;
      known = true;
      read(in, value.*field.pointer);
    });
    if (!known) in.skip();
  }
}

template <class T>
void read_variant(Reader& in, T& value) {
  if (in.array() != 2) throw Malformed();
  const std::uint64_t alternative = in.natural();
  if (alternative >= std::variant_size_v<T>) throw Malformed();
  boost::mp11::mp_with_index<std::variant_size_v<T>>(
      alternative, [&](auto index) { read(in, value.template emplace<decltype(index)::value>()); });
}

template <class T>
void read(Reader& in, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value = in.boolean();
  } else if constexpr (std::is_enum_v<T> || std::is_unsigned_v<T>) {
    value = static_cast<T>(in.natural());
  } else if constexpr (std::is_floating_point_v<T>) {
    value = in.real();
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(std::llround(in.real()));
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.bytes();
  } else if constexpr (is_a<T, std::chrono::duration>) {
    value = T{std::llround(in.real())};
  } else if constexpr (is_a<T, std::chrono::time_point>) {
    value = T{typename T::duration{std::llround(in.real())}};
  } else if constexpr (is_a<T, std::optional>) {
    if (in.nil()) {
      value.reset();
    } else {
      read(in, value.emplace());
    }
  } else if constexpr (is_a<T, std::shared_ptr>) {
    auto fresh = std::make_shared<std::remove_const_t<typename T::element_type>>();
    read(in, *fresh);
    value = std::move(fresh);
  } else if constexpr (List<T>) {
    value.clear();
    value.resize(in.afford(in.array(), sizeof(typename T::value_type)));
    for (auto& item : value) read(in, item);
  } else if constexpr (is_a<T, std::map>) {
    value.clear();
    for (std::size_t left = in.afford(in.map(), sizeof(typename T::value_type)); left > 0; --left) {
      typename T::key_type key{};
      read(in, key);
      read(in, value[std::move(key)]);
    }
  } else if constexpr (is_a<T, std::variant>) {
    read_variant(in, value);
  } else {
    read_struct(in, value);
  }
}

}  // namespace oneq::encoding

#include "encoding/encoding.hpp"

namespace oneq {

template <class T>
std::string encode(const T& value) {
  encoding::Writer out;
  encoding::write(out, value);
  return std::move(out.text);
}

template <class T>
T decode(std::string_view bytes) {
  encoding::Reader in(bytes);
  T value{};
  encoding::read(in, value);
  return value;
}

}  // namespace oneq

/// Makes `encode` and `decode` for a type available to files that include only encoding.hpp.
#define ONEQ_ENCODED(Type)                  \
  template std::string encode(const Type&); \
  template Type decode<Type>(std::string_view);
