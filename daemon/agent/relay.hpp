#pragma once

#include <poll.h>

#include <array>

#include "protocol/framing.hpp"

namespace oneq {

/// The node's end of a channel: carries a process's streams to and from the command that a person ran.
class Relay {
 public:
  /// Makes pipes, or a terminal that belongs to `owner`.
  Relay(std::uint64_t channel, const std::optional<Terminal>& terminal, uid_t owner);
  /// Carries what is in a job's output and error files, and what is added until `exited`. It has no process.
  Relay(std::uint64_t channel, std::array<Descriptor, 2> files);

  [[nodiscard]] std::array<int, 3> process_ends() const;
  void started(pid_t process);
  void exited(Outcome outcome) { outcome_ = std::move(outcome); }
  [[nodiscard]] const std::optional<Outcome>& outcome() const { return outcome_; }
  [[nodiscard]] pid_t process() const { return process_; }
  [[nodiscard]] bool reads_files() const { return reads_files_; }
  /// For the process's group, while it is there.
  void signal(int number) const;

  void take_input(std::string bytes, std::uint64_t sequence);
  void output_received(std::uint64_t sequence);
  /// Says again whatever the command may have missed.
  void repeat(BlockingLink& link) const;
  void resize(const Terminal& terminal) const;

  void add_interest(std::vector<pollfd>& descriptors) const;
  /// Moves whatever can move without waiting. False once the channel is closed.
  bool advance(BlockingLink& link);

 private:
  void pass_input(BlockingLink& link);

  std::uint64_t channel_;
  bool is_terminal_ = false;
  bool reads_files_ = false;
  std::array<Descriptor, 3> near_;
  std::array<Descriptor, 3> far_;
  pid_t process_ = 0;
  std::optional<std::string> input_;
  bool input_ended_ = false;
  std::uint64_t inputs_taken_ = 0;
  /// The last output, until its receipt comes.
  std::optional<Data> output_in_flight_;
  std::uint64_t outputs_sent_ = 0;
  std::optional<Outcome> outcome_;
};

}  // namespace oneq
