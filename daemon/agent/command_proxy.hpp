#pragma once

#include "base/home.hpp"
#include "daemon/io/tls.hpp"
#include "daemon/io/user_quota.hpp"

namespace oneq {

/// The command socket of a host other than the server's. Each command has a connection to the server to itself,
/// on which the agent has first said which user the kernel named.
class CommandProxy {
 public:
  CommandProxy(Loop& loop, const Home& home, TlsDialer& dialer);

  void find_server(JoinRequest introduction) { introduction_ = std::move(introduction); }
  /// Unless it is only `for_now`, commands that wait give up.
  void lose_server(std::string reason, bool for_now);

 private:
  struct Passage {
    UserQuota::Ticket ticket;
    std::string user;
    std::unique_ptr<Connection> command;
    std::unique_ptr<Connection> server;
    /// The invocations that the server has yet to finish with.
    int unanswered = 0;
  };

  void accept(Descriptor socket, uid_t user);
  std::unique_ptr<Connection> link_for(const std::string& user);
  /// A handshake costs several times what a command does, so a link is kept for a moment for its user's next.
  void keep_link(Passage& passage);
  /// Closes the passage once `last` has been written to the side that is left.
  void close_after(std::uint64_t id, Connection& side, const Message& last);

  Loop& loop_;
  TlsDialer& dialer_;
  std::optional<JoinRequest> introduction_;
  std::string absence_ = "this host has not joined its server yet";
  UserQuota quota_;
  std::map<std::uint64_t, Passage> passages_;
  std::multimap<std::string, std::unique_ptr<Connection>> spare_links_;
  Timer spare_expiry_;
  std::uint64_t next_id_ = 0;
  std::unique_ptr<Watch> listener_;
};

}  // namespace oneq
