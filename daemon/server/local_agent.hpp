#pragma once

#include "daemon/io/loop.hpp"
#include "daemon/server/clients.hpp"

namespace oneq {

/// The server's end of the agent on its own machine, which it starts, and starts again if it dies.
class LocalAgent {
 public:
  LocalAgent(Loop& loop, Cluster& cluster, Clients& clients, Clients::Turn turn);

  void start();
  /// Drops the link, so that a new agent tells the server everything afresh.
  void restart();
  /// Orders that find no agent are not lost: they are worked out again when the next one reports.
  void send(std::string_view frames);
  /// Tells the agent of any change in what the site wants of it.
  void brief();
  [[nodiscard]] bool has_reported() const { return joined_ && has_readings_; }

 private:
  void receive(Message message);
  void join(Hello hello);
  void take_readings(const Readings& readings);

  Loop& loop_;
  Cluster& cluster_;
  Clients& clients_;
  Clients::Turn turn_;
  Timer restart_;
  std::optional<Connection> connection_;
  std::optional<Briefing> briefing_;
  Names nodes_;
  bool joined_ = false;
  bool has_readings_ = false;
};

}  // namespace oneq
