#pragma once

#include "daemon/io/tls.hpp"
#include "daemon/server/agents.hpp"

namespace oneq {

/// The network port. A connection stays here until its one small first message has proved whose it is.
class Gate {
 public:
  Gate(Loop& loop, Cluster& cluster, Agents& agents, Clients& clients, Clients::Turn turn);

  [[nodiscard]] std::string address() const { return listener_.address(); }

 private:
  struct Stranger {
    std::unique_ptr<Connection> connection;
    std::string address;
    std::chrono::steady_clock::time_point deadline;
  };

  Connection::Handlers handlers_for(std::uint64_t id, std::function<void(Message)> on_message);
  void accept(std::unique_ptr<Transport> transport, const std::string& address);
  void admit(std::uint64_t id, const JoinRequest& join);
  void turn_away(std::uint64_t id, const Dismissed& reason);
  void expire();

  Cluster& cluster_;
  Agents& agents_;
  Clients& clients_;
  Clients::Turn turn_;
  /// Oldest first.
  std::map<std::uint64_t, Stranger> strangers_;
  std::uint64_t next_id_ = 0;
  std::size_t refusals_logged_ = 0;
  Timer expiry_;
  TlsListener listener_;
};

}  // namespace oneq
