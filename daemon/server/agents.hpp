#pragma once

#include "daemon/server/clients.hpp"
#include "model/membership.hpp"

namespace oneq {

/// The server's end of its agents: the one on its own machine, which it starts, and those that have dialled in.
class Agents {
 public:
  Agents(Loop& loop, Cluster& cluster, Clients& clients, Clients::Turn turn);

  /// With `runs_jobs`, a new cluster gets this machine as a node.
  void start(bool runs_jobs);
  /// Refuses a second machine with the key of one that is connected.
  void check_vacancy(const Member& member, const std::string& boot) const;
  void adopt(const Member& member, const std::string& boot, std::unique_ptr<Connection> connection);

  /// Tells the agents of any change in what the site wants of them.
  void brief_all();
  /// For after a commit. Orders that find no agent are not lost: they are worked out again when it next reports.
  void send(const Cluster::Outbox& outbox);
  void send_to_own(std::string frames) { links_.at("").connection->send_frames(std::move(frames)); }
  /// Drops every link, so that the agents tell the server everything afresh.
  void drop_all();

  [[nodiscard]] bool own_has_reported() const { return own_has_reported_; }

 private:
  struct Link {
    std::unique_ptr<Connection> connection;
    /// Empty on the server's own machine.
    std::optional<Member> member;
    std::string boot;
    Names nodes;
    std::optional<Briefing> briefing;
    /// Its `Hello` has come.
    bool joined = false;
    std::chrono::steady_clock::time_point heard = std::chrono::steady_clock::now();
  };

  void start_own();
  Link& open(const std::string& name, std::unique_ptr<Connection> connection);
  void brief(Link& link);
  void receive(const std::string& name, Message message);
  void greet(const std::string& name, Link& link, Hello hello);
  /// A transient machine is being shut down. It says so with a second `Hello`, which has the runs that reached it.
  void see_off(const std::string& name, const Member& member, const Hello& farewell);
  void drop(const std::string& name, const std::string& reason);
  /// Acts on the agents that are away, and on those that have stopped talking.
  void sweep();

  Loop& loop_;
  Cluster& cluster_;
  Clients& clients_;
  Clients::Turn turn_;
  Timer restart_;
  Timer sweep_;
  ByName<Link> links_;
  std::set<std::string> to_brief_;
  /// The settings that the last briefings were made from.
  std::string concerns_;
  bool own_has_reported_ = false;
};

}  // namespace oneq
