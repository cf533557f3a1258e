#pragma once

#include <string>
#include <string_view>

namespace oneq {

/// Defined for stored objects in stored.cpp and for messages in protocol/messages.cpp.
template <class T>
std::string encode(const T& value);

/// Throws `encoding::Malformed`.
template <class T>
T decode(std::string_view bytes);

}  // namespace oneq
