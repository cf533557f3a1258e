#pragma once

#include "daemon/web/views.hpp"

namespace oneq {

/// The web port: a page for people, and metrics for Prometheus. It changes nothing.
class StatusPage {
 public:
  /// `address` may be a bare port, which is on loopback. `names` are further hosts by which browsers know it.
  StatusPage(Loop& loop, Backend& backend, const std::string& address, Names names);

  [[nodiscard]] std::string address() const { return http_.address(); }
  /// Use is sampled soon after a change, so a server in which nothing happens does not wake for it.
  void note_change() { sampling_.fire_within(Seconds{2}); }

 private:
  WebWork route(const WebQuestion& question);
  WebWork after_census(std::function<WebAnswer(const Census&)> answer);
  void sample();

  Backend& backend_;
  UseHistory history_;
  Timer sampling_;
  HttpServer http_;
};

}  // namespace oneq
