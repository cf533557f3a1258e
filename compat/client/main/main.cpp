// Every q-command is a link to this one small program, which is linked statically so that it starts at once.

#include <unistd.h>

#include "base/home.hpp"
#include "base/system.hpp"
#include "compat/client/client.hpp"
#include "compat/dialects.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

namespace {

/// Line editing and the tables of all commands would make each slower to start, so they live in the larger program.
[[noreturn]] void become_oneq(oneq::Names words) {
  words.insert(words.begin(), oneq::installed_program("oneq"));
  ::execv(words[0].c_str(), oneq::pointers_to(words).data());
  oneq::fail("cannot run " + words[0]);
}

}  // namespace

int main(int count, char** words) {
  using namespace oneq;
  const std::string_view path = count > 0 ? words[0] : "";
  const std::string command(path.substr(path.rfind('/') + 1));
  try {
    if (command == "qmgr" && count == 1 && ::isatty(STDIN_FILENO) != 0) become_oneq({"qmgr-shell"});
    Invocation call = make_invocation(command, {words + std::min(count, 1), words + count});
    if (count > 1 && contains(std::array{"--help", "-help", "--version"}, call.arguments[0])) {
      become_oneq({"about", command, call.arguments[0] == "--version" ? "version" : "help",
                   std::string(call.dialect ? facts(*call.dialect).name : "any")});
    }
    return invoke(std::move(call));
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, fmt::format("{}: {}\n", command, error.what()));
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    return refusal != nullptr && refusal->kind() == Refusal::Kind::usage ? 2 : 1;
  }
}
