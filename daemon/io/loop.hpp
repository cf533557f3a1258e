#pragma once

// The daemons' event loop. Asio stays behind these few classes, so that few files pay for compiling it.

#include <functional>
#include <memory>

#include "base/system.hpp"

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
  /// Leaves a setting that has yet to fire as it is.
  void fire_within(Milliseconds delay);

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

}  // namespace oneq
