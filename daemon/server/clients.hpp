#pragma once

#include "daemon/io/loop.hpp"
#include "daemon/server/cluster.hpp"

namespace oneq {

/// The commands that are connected. Their replies wait here until the server has committed.
class Clients {
 public:
  /// `turn` runs an action, and sees to it that a commit and `send_replies` follow.
  using Turn = std::function<void(const std::function<void()>&)>;
  Clients(Loop& loop, Cluster& cluster, Turn turn);

  void listen();
  /// Lets commands that wait for these jobs look again.
  void wake(const std::set<JobId>& jobs);
  void send_replies();
  /// What the commands since the last commit did is void.
  void fail_uncommitted(const std::string& reason);

  /// `Data`, `Received` and `Closed` from the agent.
  void relay(std::uint64_t channel, const Message& message);
  void close_all_channels(const std::string& reason);

 private:
  struct Session {
    std::optional<Connection> connection;
    uid_t user = 0;
    std::optional<Command> command;
    bool wants_another_step = false;
  };
  using Id = std::uint64_t;

  void accept(int listener);
  void receive(Id id, Message message);
  void begin(Id id, Invocation call);
  /// Does `action` and then the command's steps, as far as they go.
  void advance(Id id, const std::function<void(Command&)>& action = {});
  void release(Id id);
  void disconnect(Id id);

  Loop& loop_;
  Cluster& cluster_;
  Turn turn_;
  std::optional<Watch> listener_;
  std::map<Id, Session> sessions_;
  Id next_id_ = 1;
  std::set<Id> with_replies_;
  std::set<std::pair<JobId, Id>> watchers_;
  std::map<std::uint64_t, Id> channels_;
};

}  // namespace oneq
