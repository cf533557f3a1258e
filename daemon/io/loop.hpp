#pragma once

// The daemons' event loop. Asio stays behind these few classes, so that only one file pays for compiling it.

#include <functional>
#include <memory>

#include "protocol/framing.hpp"

namespace oneq {

class Loop {
 public:
  Loop();
  ~Loop();

  void run();
  void stop();
  /// Runs after the handlers of everything that is ready now.
  void post(std::function<void()> action);
  /// For SIGTERM and SIGINT.
  void on_termination(std::function<void()> action);

  struct Engine;
  [[nodiscard]] Engine& engine() const { return *engine_; }

 private:
  std::unique_ptr<Engine> engine_;
};

class Timer {
 public:
  Timer(Loop& loop, std::function<void()> action);
  ~Timer();

  /// Replaces any earlier setting.
  void fire_in(Milliseconds delay);
  void cancel();

 private:
  struct Engine;
  std::shared_ptr<Engine> engine_;
};

/// Calls back whenever a descriptor, which it makes non-blocking, can be read.
class Watch {
 public:
  Watch(Loop& loop, Descriptor descriptor, std::function<void(int)> action);
  ~Watch();

 private:
  struct Engine;
  std::shared_ptr<Engine> engine_;
};

/// Messages over a Unix socket. Its handlers may destroy it, and none is called afterwards.
class Connection {
 public:
  struct Handlers {
    std::function<void(Message)> message;
    /// The other end has gone, or sent something malformed.
    std::function<void()> closed;
    /// Everything that was sent has been written.
    std::function<void()> drained;
  };

  Connection(Loop& loop, Descriptor socket, Handlers handlers);
  ~Connection();

  void send(const Message& message) { send_frames(frame(message)); }
  void send_frames(std::string_view frames);

 private:
  struct Engine;
  std::shared_ptr<Engine> engine_;
};

}  // namespace oneq
