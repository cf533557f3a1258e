#pragma once

#include <span>

#include "daemon/io/loop.hpp"
#include "protocol/framing.hpp"

namespace oneq {

/// A stream of bytes. Whoever starts an operation keeps the transport alive until it is done.
class Transport {
 public:
  /// `failure` is empty on success.
  using Done = std::function<void(const std::string& failure, std::size_t size)>;

  virtual ~Transport() = default;
  /// Whatever comes before the first byte: connecting, and the handshake.
  virtual void open(Done done) = 0;
  virtual void read(std::span<char> block, Done done) = 0;
  virtual void write(std::string_view bytes, Done done) = 0;
  virtual void close() = 0;
  /// The other end always reads, so one that takes nothing for a while is dead.
  virtual void expect_eager_reader() {}
};

std::unique_ptr<Transport> unix_transport(Loop& loop, Descriptor socket);

/// Calls back with each connection to a listening Unix socket, and the user at its other end.
std::unique_ptr<Watch> accept_users(Loop& loop, Descriptor listener, std::function<void(Descriptor, uid_t)> action);

/// Messages over a transport. Its handlers may destroy it, and none is called afterwards.
class Connection {
 public:
  struct Handlers {
    std::function<void(Message)> message;
    /// The other end has gone, or sent something malformed.
    std::function<void()> closed;
    /// Everything that was sent has been written.
    std::function<void()> drained;
    /// Asked as soon as a message's size is known, and before it is gathered. False closes the connection.
    std::function<bool(std::size_t)> admits;
  };

  Connection(std::unique_ptr<Transport> transport, Handlers handlers);
  Connection(Loop& loop, Descriptor socket, Handlers handlers)
      : Connection(unix_transport(loop, std::move(socket)), std::move(handlers)) {}
  Connection(const Connection&) = delete;
  ~Connection();

  void send(const Message& message) { send_frames(frame(message)); }
  void send_frames(std::string frames);
  void hand_over(Handlers handlers);
  /// Nothing further is read while it is paused.
  void pause(bool paused);
  void expect_eager_reader();

  [[nodiscard]] std::size_t unsent() const;
  /// Why it closed.
  [[nodiscard]] const std::string& failure() const;

 private:
  struct Engine;
  std::shared_ptr<Engine> engine_;
};

}  // namespace oneq
