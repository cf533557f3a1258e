#include "daemon/scheduler/place_finder.hpp"

#include "model/names.hpp"

namespace oneq {
namespace {

/// The host of `queue@host`, or of a host alone.
const std::string* only_host_of(const Condition& condition) {
  using Kind = Condition::Kind;
  const bool is_instance =
      condition.kind == Kind::all && condition.operands.size() == 2 && condition.operands[0].kind == Kind::queue;
  const Condition& part = is_instance ? condition.operands[1] : condition;
  return part.kind == Kind::host && !is_pattern(part.name) && !part.name.starts_with('@') ? &part.name : nullptr;
}

}  // namespace

Bitmap PlaceFinder::evaluate(const Condition& leaf) const {
  Bitmap places(layout_.instances.size());
  for (const Instance& instance : layout_.instances) places[layout_.index_of(instance)] = layout_.holds(leaf, instance);
  return places;
}

bool PlaceFinder::add_named(const Condition& condition, Bitmap& places) const {
  const bool is_label = condition.kind == Condition::Kind::label && layout_.is_plain_label(condition.name);
  const std::string* name = is_label ? &condition.name : only_host_of(condition);
  if (name == nullptr) return false;
  for (const std::uint32_t host : layout_.hosts_named(*name)) {
    for (const std::uint32_t place : layout_.hosts[host].instances) {
      if (layout_.holds(condition, layout_.instances[place])) places.set(place);
    }
  }
  if (!is_label) return true;
  for (const std::uint32_t host : layout_.hosts_with(*name)) {
    for (const std::uint32_t place : layout_.hosts[host].instances) places.set(place);
  }
  return true;
}

Bitmap PlaceFinder::meeting(const Condition& condition) {
  using Kind = Condition::Kind;
  Bitmap places(layout_.instances.size());
  const auto has_limit = [&](const Queue& queue) { return queue.maximum.contains(condition.name); };
  if (condition.kind == Kind::within_limit && std::ranges::none_of(layout_.site().queues, has_limit)) return ~places;
  if (add_named(condition, places)) return places;
  if (condition.kind > Kind::negation) {
    const auto [leaf, is_new] = leaves_.try_emplace(condition);
    return is_new ? leaf->second = evaluate(condition) : leaf->second;
  }
  if (condition.kind == Kind::all) places.set();
  for (const Condition& operand : condition.operands) {
    if (condition.kind == Kind::all) {
      places &= meeting(operand);
    } else if (!add_named(operand, places)) {
      places |= meeting(operand);
    }
  }
  return condition.kind == Kind::negation ? ~places : places;
}

bool PlaceFinder::is_outdated(const std::set<std::string, std::less<>>& measured) const {
  return std::ranges::any_of(leaves_, [&](const auto& entry) {
    const Condition& leaf = entry.first;
    return leaf.kind == Condition::Kind::value && measured.contains(leaf.name) && evaluate(leaf) != entry.second;
  });
}

void PlaceFinder::sweep(const std::set<std::string, std::less<>>& measured) {
  constexpr std::size_t most_kept = 1000;
  if (leaves_.size() > most_kept)
    std::erase_if(leaves_, [&](const auto& entry) { return !measured.contains(entry.first.name); });
}

}  // namespace oneq
