#pragma once

#include "db/store.hpp"
#include "model/provider.hpp"

namespace oneq {

/// The providers, as the store has them. Commands and the server both change them here, and nowhere else.
class ProviderBook {
 public:
  explicit ProviderBook(Store& store) : store_(store) {}

  std::optional<Provider> find(std::string_view name);
  /// In the order of their names.
  std::vector<Provider> all();
  /// Writes nothing if nothing has changed.
  void put(const Provider& provider);
  /// Also revokes the tokens of its machines, and frees their names.
  void erase(const Provider& provider);
  /// The same, for one machine.
  void close(const Lease& lease);

 private:
  Store& store_;
};

}  // namespace oneq
