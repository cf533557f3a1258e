#pragma once

#include <boost/json/serialize.hpp>

#include "model/names.hpp"

namespace oneq {

/// Boost.JSON passes any bytes through, and users' text may be in any encoding.
template <class Json>
std::string json_text(const Json& value) {
  return as_utf8(boost::json::serialize(value));
}

}  // namespace oneq
