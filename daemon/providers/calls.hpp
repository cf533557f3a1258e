#pragma once

#include "daemon/io/program_run.hpp"
#include "daemon/providers/sources/source.hpp"
#include "db/store.hpp"

namespace oneq {

/// The runs of one provider's programs. Each is planned first, and starts only once its reason has been committed.
class ProviderCalls {
 public:
  /// Runs an action in the server's turn, after which the providers are reviewed.
  using Turn = std::function<void(const std::function<void()>&)>;

  /// Each function is given the provider as the store has it then. What the last two change of it is stored.
  struct Call {
    /// A refusal from either of these two counts as the call's failure.
    std::function<Errand(const Provider&)> errand;
    std::function<void(Provider&, const std::string& output, Time now)> on_success;
    std::function<void(Provider&, const std::string& why, Time now)> on_failure;
  };

  ProviderCalls(Loop& loop, Store& store, const Provider& provider, Turn turn);

  void plan(Call call) { planned_.push_back(std::move(call)); }
  void start_planned();
  void forget_planned() { planned_.clear(); }
  /// Planned or running.
  [[nodiscard]] std::size_t count() const { return planned_.size() + running_.size(); }
  [[nodiscard]] Seconds patience() const { return patience_; }

 private:
  void finish(const Call& call, const ProgramRun::Result& result);

  Loop& loop_;
  Store& store_;
  Turn turn_;
  std::string name_;
  Seconds patience_;
  std::vector<Call> planned_;
  std::map<std::uint64_t, ProgramRun> running_;
  std::uint64_t next_id_ = 0;
};

}  // namespace oneq
