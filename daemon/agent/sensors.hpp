#pragma once

#include "daemon/io/loop.hpp"

namespace oneq {

/// A site's program that is sent a line, and answers `begin`, some lines of `host:name:value`, and `end`.
class Sensor {
 public:
  Sensor(Loop& loop, std::string program, std::function<void()> on_answer);

  /// Starts the program if it is not running.
  void ask();
  /// By host; the empty name is the whole cluster.
  [[nodiscard]] const ByName<Settings>& values() const { return values_; }

 private:
  void read(int descriptor);

  Loop& loop_;
  std::string program_;
  std::function<void()> on_answer_;
  Descriptor questions_;
  std::optional<Watch> answers_;
  std::string partial_;
  ByName<Settings> arriving_;
  ByName<Settings> values_;
};

}  // namespace oneq
