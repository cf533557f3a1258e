#include "daemon/core/machine.hpp"

#include "model/names.hpp"

namespace oneq {

void NodeNames::add(const std::string& name, NodeId id) { ids_[lower(name)] = id; }

void NodeNames::remove(const std::string& name) { ids_.erase(lower(name)); }

std::optional<NodeId> NodeNames::find_exact(std::string_view name) const {
  const NodeId* id = find_in(ids_, lower(name));
  return id != nullptr ? std::optional(*id) : std::nullopt;
}

std::optional<NodeId> NodeNames::find(std::string_view name) const {
  if (const auto exact = find_exact(name)) return exact;
  if (short_host(name) != name) return find_exact(short_host(name));
  const std::string prefix = lower(name) + ".";
  const auto first = ids_.lower_bound(prefix);
  const auto qualifies = [&](auto entry) { return entry != ids_.end() && entry->first.starts_with(prefix); };
  return qualifies(first) && !qualifies(std::next(first)) ? std::optional(first->second) : std::nullopt;
}

}  // namespace oneq
