#pragma once

#include "base/home.hpp"
#include "daemon/io/tls.hpp"
#include "daemon/io/user_quota.hpp"

namespace oneq {

/// The command socket of a host other than the server's. Each command gets a connection of its own to the server,
/// on which the agent first says which user the kernel has named.
class CommandProxy {
 public:
  CommandProxy(Loop& loop, const Home& home, TlsDialer& dialer);

  void find_server(JoinRequest introduction) { introduction_ = std::move(introduction); }
  void lose_server(std::string reason);

 private:
  struct Passage {
    UserQuota::Ticket ticket;
    std::optional<Connection> command;
    std::optional<Connection> server;
  };

  void accept(Descriptor socket, uid_t user);
  /// Closes the passage once `last` has been written to the side that is left.
  void close_after(std::uint64_t id, Connection& side, const Message& last);

  Loop& loop_;
  TlsDialer& dialer_;
  std::optional<JoinRequest> introduction_;
  std::string absence_ = "this host has not joined its server yet";
  UserQuota quota_;
  std::map<std::uint64_t, Passage> passages_;
  std::uint64_t next_id_ = 0;
  std::unique_ptr<Watch> listener_;
};

}  // namespace oneq
