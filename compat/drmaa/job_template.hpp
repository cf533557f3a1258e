#pragma once

#include <mutex>

#include "base/home.hpp"
#include "protocol/messages.hpp"

namespace oneq::drmaa {

/// The indices of a bulk job.
struct Bulk {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t step = 1;

  [[nodiscard]] bool has(std::int64_t index) const {
    return index >= first && index <= last && (index - first) % step == 0;
  }
};

class JobTemplate {
 public:
  enum class Shape { scalar, vector };
  static Names attribute_names(Shape shape);

  /// Checks what can be checked without the other attributes.
  void set(Shape shape, const std::string& name, Names values);
  [[nodiscard]] Names get(Shape shape, const std::string& name) const;

  /// Has the template read as `qsub`'s command line would be.
  [[nodiscard]] Submission submission(const Home& home, const std::string& key, const std::optional<Bulk>& bulk) const;

 private:
  mutable std::mutex mutex_;
  ByName<Names> values_;
};

}  // namespace oneq::drmaa
