#include "cli/watch.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <thread>

#include "base/system.hpp"
#include "compat/client/client.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

/// Over the last one, so that nothing flickers, and with long lines cut at the edge.
std::string screenful(std::string_view text, std::size_t rows) {
  std::string screen = "\033[H\033[?7l";
  for (std::size_t row = 2; row < rows && !text.empty(); ++row) {
    const auto [line, rest] = cut(text, '\n');
    screen.append("\033[K").append(line).append("\n");
    text = rest;
  }
  screen += "\033[J\033[?7h";
  return text.empty() ? screen : screen + fmt::format("and {} more lines\n", std::ranges::count(text, '\n'));
}

}  // namespace

int watch(const Invocation& call) {
  for (;; std::this_thread::sleep_for(Seconds{2})) {
    winsize size{};
    if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) refuse("--watch needs a terminal");
    std::string text;
    try {
      const int status =
          invoke(call, Home::for_commands(), {[&](int /*stream*/, const std::string& more) { text += more; }});
      if (status != 0) {
        write_all(STDERR_FILENO, text);
        return status;
      }
    } catch (const Unreachable& trouble) {
      text = std::string(trouble.what()) + "\n";
    }
    write_all(STDOUT_FILENO, screenful(text, size.ws_row > 0 ? size.ws_row : 24));
  }
}

}  // namespace oneq
