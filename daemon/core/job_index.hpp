#pragma once

#include <set>
#include <span>

#include "model/job.hpp"

namespace oneq {

/// The live jobs in a row, which can be read ahead as a tree cannot, and by their names.
class JobIndex {
 public:
  struct Entry {
    JobId id{};
    /// Null if it has gone.
    const Job* job = nullptr;
  };

  /// A job must stay where it is, and keep its name, from `add` until `remove`.
  void add(const Job& job);
  void remove(const Job& job);

  /// Lowest first. It lasts until the next change.
  [[nodiscard]] std::span<const Entry> from(JobId first) const;
  /// Those with this name, or with `or_longer` whose names begin so. Lowest first.
  [[nodiscard]] std::vector<const Job*> named(std::string_view name, bool or_longer) const;

 private:
  std::vector<Entry> row_;
  std::size_t gone_ = 0;
  /// Filled when it is first needed, since most sites never name a job so.
  mutable std::optional<std::set<std::pair<std::string_view, const Job*>>> by_name_;
};

}  // namespace oneq
