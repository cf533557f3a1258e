#include "daemon/core/fair_share.hpp"

#include <cmath>

namespace oneq {
namespace {

PastUse brought_forward(const FairShare::Entry& entry, Seconds memory, Time now) {
  const auto span = in_seconds(memory);
  const double passed = std::max(0.0, in_seconds(now - entry.past.as_of));
  const double faded = -std::expm1(-passed / span);
  return {entry.past.amount * (1 - faded) + entry.slots * span * faded, now};
}

}  // namespace

void FairShare::restore(const PastUses& past) {
  for (const auto& [party, uses] : past) {
    for (const auto& [name, use] : uses) entries_[party][name].past = use;
  }
}

PastUses FairShare::saved(Seconds memory, Time now) const {
  PastUses past;
  for (const auto& [party, entries] : entries_) {
    for (const auto& [name, entry] : entries) {
      if (const PastUse use = brought_forward(entry, memory, now); use.amount > 0.001) past[party][name] = use;
    }
  }
  return past;
}

void FairShare::clear() {
  for (auto& [party, entries] : entries_) {
    for (auto& [name, entry] : entries) entry.past.amount = 0;
  }
}

void FairShare::count(const Ranking& ranking, const std::array<std::string, all_parties.size()>& parties, double slots,
                      Time now) {
  const auto add = [&](Entry& entry) {
    entry.past = brought_forward(entry, ranking.memory, now);
    entry.slots += slots;
    if (slots > 0) {
      ++entry.runs;
    } else {
      --entry.runs;
    }
  };
  add(entries_[Party::user][""]);
  for (const Party party : all_parties) {
    if (const std::string& name = parties.at(static_cast<std::size_t>(party)); !name.empty())
      add(entries_[party][name]);
  }
}

const FairShare::Entry* FairShare::find(Party party, std::string_view name) const {
  const auto* entries = find_in(entries_, party);
  return entries != nullptr ? find_in(*entries, name) : nullptr;
}

double FairShare::percent(Party party, std::string_view name, Seconds memory, Time now) const {
  const auto amount = [&](const Entry* entry) {
    return entry != nullptr ? brought_forward(*entry, memory, now).amount : 0;
  };
  const double all = amount(find(Party::user, ""));
  return all > 0 && !name.empty() ? 100 * amount(find(party, name)) / all : 0;
}

std::uint64_t FairShare::runs(Party party, std::string_view name) const {
  const Entry* entry = find(party, name);
  return entry != nullptr ? entry->runs : 0;
}

Names FairShare::names(Party party) const {
  Names all;
  if (const auto* entries = find_in(entries_, party)) {
    for (const auto& [name, entry] : *entries) {
      if (!name.empty()) all.push_back(name);
    }
  }
  return all;
}

}  // namespace oneq
