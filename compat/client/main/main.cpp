// Every q-command is a link to this one small program, which is linked statically so that it starts at once.

#include <unistd.h>

#include "base/home.hpp"
#include "base/system.hpp"
#include "compat/client/client.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

int main(int count, char** words) {
  using namespace oneq;
  const std::string_view path = count > 0 ? words[0] : "";
  const std::string command(path.substr(path.rfind('/') + 1));
  try {
    if (command == "qmgr" && count == 1 && ::isatty(STDIN_FILENO) != 0) {
      // Line editing would make every command slower to start, so it lives in the larger program.
      const Names shell{installed_program("oneq"), "qmgr-shell"};
      ::execv(shell[0].c_str(), pointers_to(shell).data());
      fail("cannot run " + shell[0]);
    }
    return invoke(make_invocation(command, {words + std::min(count, 1), words + count}));
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, fmt::format("{}: {}\n", command, error.what()));
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    return refusal != nullptr && refusal->kind() == Refusal::Kind::usage ? 2 : 1;
  }
}
