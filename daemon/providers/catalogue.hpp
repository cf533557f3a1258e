#pragma once

#include "compat/command.hpp"
#include "daemon/providers/sketch.hpp"

namespace oneq {

/// Which provider could ever run what. It holds for one state of the configuration, and is then thrown away.
class Catalogue {
 public:
  Catalogue(Backend& backend, Time now);

  /// The names of the providers whose nodes could run this, alone or else together with other nodes.
  Names suppliers_of(const Demand& demand);
  [[nodiscard]] const std::vector<Provider>& providers() const { return providers_; }

 private:
  Names joint_suppliers_of(const Demand& demand);

  Backend& backend_;
  Time now_;
  std::vector<Provider> providers_;
  /// By provider: all of its nodes and no others.
  ByName<Sketch> alone_;
  /// Every node that there is or could be. It is made when first needed.
  std::optional<Sketch> together_;
  ByName<const Provider*> imagined_;
};

}  // namespace oneq
