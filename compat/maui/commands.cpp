// Maui's commands. They describe jobs of every dialect.

#include "compat/maui/commands.hpp"

#include "compat/personality.hpp"
#include "parsers/values.hpp"

namespace oneq::maui {

std::string span_text(Amount seconds) {
  const auto days = static_cast<std::int64_t>(std::abs(seconds) / 86400);
  std::string text = print_duration(std::fmod(std::abs(seconds), 86400));
  if (days == 0 && std::abs(seconds) >= 3600 && text.starts_with('0')) text.erase(0, 1);
  return fmt::format("{}{}{}", seconds < 0 ? "-" : "", days > 0 ? fmt::format("{}:", days) : "", text);
}

std::string span_between(Time from, Time to) {
  if (to >= some_day || from >= some_day) return "INFINITY";
  return span_text(in_seconds(std::chrono::floor<Seconds>(to - from)));
}

std::vector<CommandRow> commands() {
  return {{"showq", torque_only, "b i r u:", "[-r|-i|-b] [-u user]", showq},
          {"checkjob", torque_only, "v", "[-v] JOB", checkjob},
          {"checknode", torque_only, "v", "[-v] NODE", checknode},
          {"diagnose", torque_only, "f n p", "-n [NODE] | -p | -f", diagnose},
          {"showstart", torque_only, "", "JOB", showstart},
          {"showbf", torque_only, "a: c: d: f: g: r: u:",
           "[-r procs] [-d duration] [-f feature] [-c class] [-u user] [-g group] [-a account]", showbf},
          {"showres", torque_only, "n", "[-n] [RESERVATION]...", showres},
          {"setres", torque_only, "a: c: d: e: f: g: n: q: r: s: u:",
           "[-s start] [-d duration|-e end] [-n name] [-u users] [-g groups] [-a accounts] [-c classes] [-q qos] [-f "
           "features] [-r PROCS=N] HOSTS|ALL|TASKS==N",
           setres},
          {"releaseres", torque_only, "", "RESERVATION...|ALL", releaseres},
          {"canceljob", torque_only, "", "JOB...|ALL", canceljob}};
}

}  // namespace oneq::maui
