#pragma once

#include <termios.h>

#include "protocol/framing.hpp"

namespace oneq {

/// The size of the terminal on standard input, if it is one.
std::optional<Terminal> own_terminal();

/// The command's end of a channel: passes its input and its terminal's size on to a process on a node.
class StreamSender {
 public:
  /// With `raw`, the terminal passes every key on until this is destroyed.
  explicit StreamSender(bool raw);
  StreamSender(const StreamSender&) = delete;
  ~StreamSender();

  /// Returns when the link has something to read.
  void serve_until_readable(BlockingLink& link);
  void take_receipt(BlockingLink& link, std::uint64_t sequence);

 private:
  std::optional<termios> saved_;
  Descriptor resizes_;
  /// The last that was sent.
  Data input_;
  bool awaiting_receipt_ = false;
  bool input_ended_ = false;
};

}  // namespace oneq
