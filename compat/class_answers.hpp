#pragma once

#include <functional>

#include "compat/command.hpp"

namespace oneq {

/// A listing asks the same of job after job of a few classes. An answer serves all commands for a second or until
/// anything changes, and the command that asked for a minute.
class ClassAnswers {
 public:
  Names of(Command& command, const LiveJob& live, const std::function<Names()>& work_out);

 private:
  std::tuple<const State*, std::uint64_t, Seconds> moment_;
  std::map<std::pair<const Demand*, Seconds>, std::optional<Names>> known_;
};

}  // namespace oneq
