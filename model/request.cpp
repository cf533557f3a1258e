#include "model/request.hpp"

#include <algorithm>
#include <tuple>

namespace oneq {

void Condition::require(Condition other) {
  if (kind != Kind::all) *this = {.operands = {*this}};
  if (other.kind != Kind::all) {
    operands.push_back(std::move(other));
    return;
  }
  for (Condition& part : other.operands) require(std::move(part));
}

std::partial_ordering Condition::operator<=>(const Condition& other) const {
  const std::partial_ordering own = std::tie(kind, name, relation, type, value) <=>
                                    std::tie(other.kind, other.name, other.relation, other.type, other.value);
  if (std::is_neq(own)) return own;
  return std::lexicographical_compare_three_way(operands.begin(), operands.end(), other.operands.begin(),
                                                other.operands.end());
}

std::uint64_t Request::least_slots() const {
  std::uint64_t slots = 0;
  for (const Chunk& chunk : chunks) slots += std::uint64_t{chunk.least} * chunk.slots;
  return slots;
}

std::uint64_t Request::least_pieces() const {
  std::uint64_t pieces = 0;
  for (const Chunk& chunk : chunks) pieces += chunk.least;
  return pieces;
}

}  // namespace oneq
