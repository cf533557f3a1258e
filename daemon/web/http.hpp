#pragma once

#include "daemon/io/loop.hpp"

namespace oneq {

struct WebQuestion {
  std::string path;
  Settings query;
};

struct WebAnswer {
  std::string body;
  std::string_view type = "application/json";
  unsigned status = 200;
};

/// Called again and again until it has the answer, each time for a few milliseconds. A `Refusal` is a bad request.
using WebWork = std::function<std::optional<WebAnswer>()>;

/// A read-only HTTP server that shares the loop with scheduling, and so works for at most a fifth of the time.
class HttpServer {
 public:
  using Route = std::function<WebWork(const WebQuestion&)>;

  /// `names` are the hosts that a request may name, besides loopback and the address that it came to.
  HttpServer(Loop& loop, const std::string& address, Names names, Route route);
  ~HttpServer();

  [[nodiscard]] std::string address() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace oneq
