#pragma once

#include "daemon/io/loop.hpp"

namespace oneq {

/// One run of a site's program, which nothing waits for. Destroying this kills it.
class ProgramRun {
 public:
  struct Request {
    Names words;
    std::string input;
    Seconds patience{60};
  };
  struct Result {
    /// The first megabyte of it.
    std::string output;
    /// Empty if it exited with 0; otherwise one line, with the start of what it said.
    std::string failure;
  };

  /// `on_end` is called later, never from here, and may destroy this.
  ProgramRun(Loop& loop, Request request, std::function<void(const Result&)> on_end);
  ProgramRun(const ProgramRun&) = delete;
  ~ProgramRun();

 private:
  void finish(std::string failure);

  std::function<void(const Result&)> on_end_;
  Descriptor output_;
  Descriptor errors_;
  pid_t process_ = 0;
  std::optional<Watch> status_;
  std::string timeout_text_;
  Timer timeout_;
};

}  // namespace oneq
