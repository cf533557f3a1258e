#pragma once

#include "compat/personality.hpp"
#include "compat/resources.hpp"

namespace oneq::moving {

/// A cluster in memory, with no jobs, on which configuration can be tried by the real commands.
class Rehearsal final : public Backend {
 public:
  Rehearsal(Site site, std::vector<Node> nodes);

  [[nodiscard]] const State& state() const override { return state_; }
  [[nodiscard]] const Home& home() const override { return home_; }
  Scheduler& scheduler() override { return scheduler_; }
  Store& store() override { return store_; }
  void apply(Event event) override;
  void dismiss(const std::string& /*host*/, Dismissed /*dismissal*/) override {}
  [[nodiscard]] Seconds absence_of(const std::string& /*agent*/) const override { return {}; }
  std::optional<std::string> supply_for(const Demand& /*demand*/) override { return std::nullopt; }
  [[nodiscard]] const std::string& stoppage() const override { return no_stoppage_; }
  void shut_down() override {}
  [[nodiscard]] Names problems() const override { return {}; }

  /// A manager's, who is given advice.
  Command command(Dialect dialect);
  /// Takes a resource that only its home site defines to exist, with a type that suits `sample`.
  void assume_resource(const std::string& name, std::string_view sample, Notation notation);
  void assume_host(const std::string& name);

  /// What has been assumed.
  Names assumed;

 private:
  Home home_;
  std::string no_stoppage_;
  Store store_{":memory:"};
  State state_;
  Scheduler scheduler_{state_};
};

}  // namespace oneq::moving
