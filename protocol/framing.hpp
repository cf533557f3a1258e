#pragma once

#include <optional>

#include "base/system.hpp"
#include "protocol/messages.hpp"

namespace oneq {

/// Room for the largest script and the largest environment together.
inline constexpr std::size_t max_frame_size = 2 * max_file_size + (1U << 20U);

/// The most that a peer may send before it has proved who it is.
inline constexpr std::size_t max_join_size = 2048;
/// The most bytes in one `Data`.
inline constexpr std::size_t max_block_size = 1U << 16U;

/// A message behind its length.
std::string frame(const Message& message);

/// Cuts a stream of bytes into messages.
class FrameReader {
 public:
  /// Takes what the descriptor has. False at the end of the stream.
  bool read_from(int descriptor);
  void append(std::string_view bytes);
  /// The size of the next message, once that has arrived.
  [[nodiscard]] std::optional<std::size_t> announced() const;
  /// Throws `encoding::Malformed` as soon as a length is past the limit.
  std::optional<Message> next();

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
};

/// A socket for programs that have nothing else to do while they wait.
class BlockingLink {
 public:
  BlockingLink() = default;
  explicit BlockingLink(Descriptor socket) : socket_(std::move(socket)) {}

  /// False if the other end has gone.
  bool send(const Message& message);
  /// Empty if the other end has gone.
  std::optional<Message> receive();

  /// For use with `poll`: `fill` once the descriptor is readable, then take what is `buffered`.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  bool fill() { return reader_.read_from(socket_.get()); }
  std::optional<Message> buffered() { return reader_.next(); }
  explicit operator bool() const { return static_cast<bool>(socket_); }

 private:
  Descriptor socket_;
  FrameReader reader_;
};

}  // namespace oneq
