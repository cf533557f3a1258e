#include "daemon/agent/health.hpp"

#include "model/names.hpp"

namespace oneq {

HealthCheck::HealthCheck(Loop& loop, std::string program, Seconds interval, std::function<void(std::string)> on_result)
    : loop_(loop),
      program_(std::move(program)),
      interval_(interval),
      on_result_(std::move(on_result)),
      next_(loop, [this] { run(); }) {
  run();
}

void HealthCheck::run() {
  run_.emplace(loop_, ProgramRun::Request{.words = {program_}}, [this](const ProgramRun::Result& result) {
    std::string fault = result.failure;
    if (result.output.starts_with("ERROR")) {
      fault = trim(cut(result.output, '\n').first.substr(5));
      fault.erase(0, fault.find_first_not_of(": "));
      if (fault.empty()) fault = "it printed ERROR";
    }
    next_.fire_in(interval_);
    on_result_(std::move(fault));
  });
}

}  // namespace oneq
