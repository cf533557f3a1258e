#include <editline/readline.h>

#include <memory>

#include "base/system.hpp"
#include "cli/lifecycle.hpp"
#include "compat/client/client.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/qmgr.hpp"

namespace oneq {
namespace {

/// A line, with those that continue it. Empty at the end of the input.
std::optional<std::string> read_command() {
  std::string text;
  for (const char* prompt = "Qmgr: ";; prompt = "Qmgr< ") {
    const std::unique_ptr<char, decltype(&std::free)> line(::readline(prompt), &std::free);
    if (!line) return std::nullopt;
    text += trim(line.get());
    if (!text.ends_with('\\')) return text;
    text.back() = ' ';
  }
}

}  // namespace

int run_qmgr_shell() {
  const std::string history = variable("HOME") + "/.qmgr_history";
  ::using_history();
  ::stifle_history(1000);
  ::read_history(history.c_str());
  // Each line is a run of its own on the server, so what is active is said again before it.
  std::string active;
  while (const std::optional<std::string> line = read_command()) {
    if (line->empty()) continue;
    ::add_history(line->c_str());
    ::write_history(history.c_str());
    try {
      for (const QmgrCommand& command : parse_qmgr(*line, "qmgr")) {
        if (command.verb == QmgrCommand::Verb::quit) return 0;
        const int status = invoke(make_invocation("qmgr", {"-c", active + command.text}));
        if (status == 0 && command.verb == QmgrCommand::Verb::active && !command.names.empty())
          active += command.text + "\n";
      }
    } catch (const std::runtime_error& error) {
      fmt::print(stderr, "{}\n", error.what());
    }
  }
  return 0;
}

}  // namespace oneq
