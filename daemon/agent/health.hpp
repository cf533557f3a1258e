#pragma once

#include "daemon/io/program_run.hpp"

namespace oneq {

/// Runs the site's check of this machine now and then. It fails by its exit status, or by printing ERROR first.
class HealthCheck {
 public:
  /// `on_result` is given what is wrong, or nothing.
  HealthCheck(Loop& loop, std::string program, Seconds interval, std::function<void(std::string)> on_result);

 private:
  void run();

  Loop& loop_;
  std::string program_;
  Seconds interval_;
  std::function<void(std::string)> on_result_;
  Timer next_;
  std::optional<ProgramRun> run_;
};

}  // namespace oneq
