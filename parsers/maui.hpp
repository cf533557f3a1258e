#pragma once

#include <string_view>

#include "model/site.hpp"

namespace oneq {

struct MauiFile {
  Policy policy;
  /// Settings that oneq knows but does not act on, each with its place.
  Names unsupported;
  /// Settings that only tuned Maui itself.
  Names inert;
};

MauiFile parse_maui(std::string_view text, std::string_view file);

/// `SHARED`, `SINGLEJOB`, `SINGLETASK` or `SINGLEUSER`.
Sharing parse_node_access(std::string_view text);

}  // namespace oneq
