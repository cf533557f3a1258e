#pragma once

#include <array>
#include <functional>

#include "compat/options.hpp"

namespace oneq {

struct DialectFacts {
  Dialect dialect;
  std::string_view name;
  /// What its users call the queue that a new cluster has.
  std::string_view first_queue;
  std::string_view directive_prefix;
  OptionStyle style;
};

inline constexpr std::array dialects{
    DialectFacts{Dialect::torque, "torque", "batch", "#PBS", OptionStyle::letters},
    DialectFacts{Dialect::pbspro, "pbspro", "workq", "#PBS", OptionStyle::letters},
    DialectFacts{Dialect::sge, "sge", "all.q", "#$", OptionStyle::words},
};

constexpr const DialectFacts& facts(Dialect dialect) { return dialects.at(static_cast<std::size_t>(dialect)); }
Dialect parse_dialect(std::string_view name);

/// The dialects that a row of a table belongs to.
enum Speakers : unsigned { torque_only = 1, pbspro_only = 2, any_pbs = 3, sge_only = 4, everyone = 7 };

constexpr bool speaks(Speakers speakers, Dialect dialect) {
  return (speakers & (1U << static_cast<unsigned>(dialect))) != 0;
}

/// The dialects that might answer. Each piece of evidence narrows them, unless it would leave none.
class Candidates {
 public:
  void narrow(const std::function<bool(Dialect)>& fits, std::string_view reason = {});
  void prefer(std::optional<Dialect> dialect, std::string_view reason = {});
  /// Of the evidence that told.
  [[nodiscard]] const std::string& reasons() const { return reasons_; }
  /// The last two pieces of evidence. The server's default is fetched only if it is needed.
  Dialect settle(bool sge_root_set, const std::function<std::optional<Dialect>()>& server_default);

 private:
  std::vector<Dialect> left_{Dialect::torque, Dialect::pbspro, Dialect::sge};
  std::string reasons_;
};

}  // namespace oneq
