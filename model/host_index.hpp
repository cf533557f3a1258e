#pragma once

#include <unordered_map>

#include "model/names.hpp"

namespace oneq {

/// Things under host names, which are found as `same_host` compares them.
template <class T>
class HostIndex {
 public:
  void add(const std::string& host, T item) { entries_[lower(short_host(host))].emplace_back(host, std::move(item)); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// In the order in which they were added.
  [[nodiscard]] std::vector<T> all(std::string_view host) const {
    std::vector<T> items;
    if (const auto* alike = find_in(entries_, lower(short_host(host)))) {
      for (const auto& [name, item] : *alike) {
        if (same_host(name, host)) items.push_back(item);
      }
    }
    return items;
  }
  [[nodiscard]] bool contains(std::string_view host) const { return !all(host).empty(); }

 private:
  std::unordered_map<std::string, std::vector<std::pair<std::string, T>>> entries_;
};

}  // namespace oneq
