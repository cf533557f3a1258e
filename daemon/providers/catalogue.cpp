#include "daemon/providers/catalogue.hpp"

#include "db/providers.hpp"

namespace oneq {
namespace {

bool lasts_for(const Provider& provider, const Demand& demand) {
  const std::optional<Seconds> lifetime = usable_lifetime(provider);
  return !lifetime || demand.request.limits.walltime.value_or(0) <= in_seconds(*lifetime);
}

}  // namespace

Catalogue::Catalogue(Backend& backend, Time now)
    : backend_(backend), now_(now), providers_(ProviderBook(backend.store()).all()) {
  std::erase_if(providers_, [](const Provider& provider) { return provider.removed; });
  for (const Provider& provider : providers_) {
    Sketch& sketch = alone_.try_emplace(provider.name, backend.state(), Snapshot{}, now).first->second;
    sketch.imagine(provider, provider.terms.max_nodes);
  }
}

Names Catalogue::suppliers_of(const Demand& demand) {
  Names names;
  for (const Provider& provider : providers_) {
    if (lasts_for(provider, demand) && alone_.at(provider.name).scheduler.could_ever_start(demand))
      names.push_back(provider.name);
  }
  if (!names.empty() || providers_.empty() || backend_.scheduler().could_ever_start(demand)) return names;
  return joint_suppliers_of(demand);
}

Names Catalogue::joint_suppliers_of(const Demand& demand) {
  if (!together_) {
    Snapshot part;
    for (const auto& [id, machine] : backend_.state().machines) part.nodes.push_back(machine.node);
    together_.emplace(backend_.state(), std::move(part), now_);
    for (const Provider& provider : providers_) {
      // Not by their phase, which is a moment behind when a node has just joined.
      const std::uint32_t present = std::ranges::count_if(
          provider.leases, [&](const Lease& lease) { return backend_.state().find_machine(lease.node) != nullptr; });
      const std::uint32_t lacking = provider.terms.max_nodes - std::min(provider.terms.max_nodes, present);
      for (std::string& name : together_->imagine(provider, lacking)) imagined_[std::move(name)] = &provider;
    }
  }
  Names names;
  const std::optional<Allocation> allocation = together_->scheduler.allocate(demand, {}, now_, Conditions::ideal);
  for (const std::string& host : allocation ? allocation->hosts() : Names{}) {
    const Provider* const* provider = find_in(imagined_, host);
    if (provider != nullptr && !lasts_for(**provider, demand)) return {};
    if (provider != nullptr) add_once(names, (*provider)->name);
  }
  return names;
}

}  // namespace oneq
