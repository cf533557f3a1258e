#include "compat/client/streams.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace oneq {

std::optional<Terminal> own_terminal() {
  winsize size{};
  if (::ioctl(STDIN_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return Terminal{size.ws_row, size.ws_col};
}

StreamSender::StreamSender(bool raw) {
  termios mode{};
  if (!raw || ::tcgetattr(STDIN_FILENO, &mode) != 0) return;
  saved_ = mode;
  ::cfmakeraw(&mode);
  ::tcsetattr(STDIN_FILENO, TCSADRAIN, &mode);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGWINCH);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  resizes_ = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC));
}

StreamSender::~StreamSender() {
  if (saved_) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &*saved_);
}

void StreamSender::take_receipt(BlockingLink& link, std::uint64_t sequence) {
  if (sequence >= input_.sequence) awaiting_receipt_ = false;
  if (awaiting_receipt_) link.send(input_);
}

void StreamSender::serve_until_readable(BlockingLink& link) {
  for (;;) {
    std::array<pollfd, 3> watched{{{link.descriptor(), POLLIN},
                                   {awaiting_receipt_ || input_ended_ ? -1 : STDIN_FILENO, POLLIN},
                                   {resizes_.get(), POLLIN}}};
    ::poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0) return;
    std::array<char, max_block_size> block;
    if (watched[1].revents != 0) {
      const ssize_t got = ::read(STDIN_FILENO, block.data(), block.size());
      input_ended_ = got <= 0;
      awaiting_receipt_ = true;
      input_ = {.bytes = {block.data(), input_ended_ ? 0 : static_cast<std::size_t>(got)},
                .sequence = input_.sequence + 1};
      link.send(input_);
    }
    if (watched[2].revents != 0 && ::read(resizes_.get(), block.data(), block.size()) > 0) {
      link.send(Resized{.terminal = own_terminal().value_or(Terminal{})});
    }
  }
}

}  // namespace oneq
