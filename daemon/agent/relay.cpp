#include "daemon/agent/relay.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace oneq {
namespace {

constexpr const char* end_of_file = "\x04";

}  // namespace

Relay::Relay(std::uint64_t channel, const std::optional<Terminal>& terminal, uid_t owner)
    : channel_(channel), is_terminal_(terminal.has_value()) {
  if (terminal) {
    near_[1] = open_file("/dev/ptmx", O_RDWR | O_NOCTTY);
    near_[0] = Descriptor(::fcntl(near_[1].get(), F_DUPFD_CLOEXEC, 0));
    if (::unlockpt(near_[1].get()) != 0) fail("cannot make a terminal");
    far_[0] = open_file(::ptsname(near_[1].get()), O_RDWR | O_NOCTTY);
    if (::geteuid() == 0 && ::fchown(far_[0].get(), owner, -1) != 0) fail("cannot hand over a terminal");
    resize(*terminal);
  } else {
    for (std::size_t stream = 0; stream < near_.size(); ++stream) {
      Pipe pipe;
      near_.at(stream) = std::move(stream == 0 ? pipe.write_end : pipe.read_end);
      far_.at(stream) = std::move(stream == 0 ? pipe.read_end : pipe.write_end);
    }
  }
  for (const Descriptor& end : near_) ::fcntl(end.get(), F_SETFL, O_NONBLOCK);
}

Relay::Relay(std::uint64_t channel, std::array<Descriptor, 2> files)
    : channel_(channel), reads_files_(true), near_{Descriptor(), std::move(files[0]), std::move(files[1])} {}

void Relay::signal(int number) const {
  if (process_ != 0 && !outcome_) ::kill(-process_, number);
}

std::array<int, 3> Relay::process_ends() const {
  if (is_terminal_) return {far_[0].get(), far_[0].get(), far_[0].get()};
  return {far_[0].get(), far_[1].get(), far_[2].get()};
}

void Relay::started(pid_t process) {
  process_ = process;
  // A terminal whose far end is closed for a moment, as when a shell redirects itself, would look finished.
  if (!is_terminal_) far_ = {};
}

void Relay::output_received(std::uint64_t sequence) {
  if (sequence == outputs_sent_) output_in_flight_.reset();
}

void Relay::repeat(BlockingLink& link) const {
  if (!input_) link.send(Received{channel_, inputs_taken_});
  if (output_in_flight_) link.send(*output_in_flight_);
}

void Relay::take_input(std::string bytes, std::uint64_t sequence) {
  if (sequence <= inputs_taken_) return;
  inputs_taken_ = sequence;
  if (!bytes.empty()) {
    input_ = std::move(bytes);
  } else if (is_terminal_) {
    input_ended_ = true;
    input_ = end_of_file;
  } else {
    near_[0] = {};
  }
}

void Relay::resize(const Terminal& terminal) const {
  const winsize size{terminal.rows, terminal.columns};
  ::ioctl(near_[1].get(), TIOCSWINSZ, &size);
}

void Relay::add_interest(std::vector<pollfd>& descriptors) const {
  if (input_) descriptors.push_back({near_[0].get(), POLLOUT});
  if (output_in_flight_ || reads_files_) return;  // a file is always ready, even at its end
  descriptors.push_back({near_[1].get(), POLLIN});
  descriptors.push_back({near_[2].get(), POLLIN});
}

void Relay::pass_input(BlockingLink& link) {
  if (!input_) return;
  const ssize_t written = ::write(near_[0].get(), input_->data(), input_->size());
  if (written < 0 && errno == EAGAIN) return;
  input_->erase(0, written < 0 ? std::string::npos : written);
  if (!input_->empty()) return;
  input_.reset();
  // A process that has closed its input is sent no more.
  if (written >= 0) link.send(Received{channel_, inputs_taken_});
}

bool Relay::advance(BlockingLink& link) {
  pass_input(link);
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
    if (output_in_flight_ || !near_.at(stream)) continue;
    std::array<char, max_block_size> block;
    const ssize_t got = ::read(near_.at(stream).get(), block.data(), block.size());
    if (got > 0) {
      output_in_flight_ = Data{channel_, stream, {block.data(), static_cast<std::size_t>(got)}, ++outputs_sent_};
      link.send(*output_in_flight_);
      // A terminal has no lasting end of input, so whatever prompts next is told again.
      if (input_ended_) input_ = end_of_file;
    } else if (got == 0 ? !reads_files_ : errno != EAGAIN) {
      near_.at(stream) = {};
    }
  }
  if (!outcome_ || output_in_flight_) return true;
  link.send(Closed{channel_, *outcome_});
  return false;
}

}  // namespace oneq
