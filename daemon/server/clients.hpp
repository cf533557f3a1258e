#pragma once

#include "daemon/io/connection.hpp"
#include "daemon/io/user_quota.hpp"
#include "daemon/server/cluster.hpp"
#include "model/membership.hpp"

namespace oneq {

/// The commands that are connected. Their replies wait here until the server has committed.
class Clients {
 public:
  /// `turn` runs an action, and sees to it that a commit and `send_replies` follow.
  using Turn = std::function<void(const std::function<void()>&)>;

  Clients(Loop& loop, Cluster& cluster, Turn turn);

  void listen();
  /// Takes a command that, by a member's word, this user runs on its machine.
  void adopt(std::unique_ptr<Connection> connection, const Member& member, const std::string& user);
  /// Lets commands that wait for these jobs look again.
  void wake(const std::set<JobId>& jobs);
  void send_replies();
  /// What the commands since the last commit did is void.
  void fail_uncommitted(const std::string& reason);

  /// False unless it is a `Data`, `Received` or `Closed`.
  bool relay(const std::string& agent, const Message& message);
  /// For an agent that has come back.
  void reopen_channels(const std::string& agent);

 private:
  struct Session {
    UserQuota::Ticket ticket;
    std::unique_ptr<Connection> connection;
    /// On another machine: which, and the name of the user there.
    std::optional<Member> member;
    std::string user_name;
    uid_t user = 0;
    std::optional<Command> command;
    /// The job under which it is among the watchers.
    std::optional<JobId> watched;
    /// Every channel that its command has opened.
    std::vector<std::uint64_t> routed;
    bool wants_another_step = false;
    /// That of the last command whose change was logged.
    std::optional<std::string> logged_key;
    bool has_been_answered = false;
    int inputs_in_flight = 0;
  };
  using Id = std::uint64_t;
  struct Route {
    Id session = 0;
    Command::Opening opening;
  };

  Session& open(UserQuota::Ticket ticket, std::unique_ptr<Connection> connection);
  /// One slice of one listing in each round of the loop, so that other work never waits for a slice of them all.
  void continue_one();
  void receive(Id id, Message message);
  void pass_to_agent(Id id, std::uint64_t channel, const Message& message);
  void begin(Id id, Invocation call);
  [[nodiscard]] Command authenticated(const Session& session, Invocation call) const;
  /// Does `action` and then the command's steps, as far as they go.
  void advance(Id id, const std::function<void(Command&)>& action = {});
  void watch(Id id, std::optional<JobId> job);
  void close_channel(Closed closed);
  /// Unless `for_good`, what the command started goes on, for it to come back to.
  void release(Id id, bool for_good);
  void disconnect(Id id, bool for_good);
  void cancel_abandoned_jobs();

  Loop& loop_;
  Cluster& cluster_;
  Turn turn_;
  UserQuota quota_;
  std::unique_ptr<Watch> listener_;
  Timer abandonment_;
  std::map<Id, Session> sessions_;
  Id next_id_ = 1;
  std::set<Id> with_replies_;
  /// Those whose output has left, and whose next step is due.
  std::deque<Id> continuing_;
  std::set<std::pair<JobId, Id>> watchers_;
  std::set<Id> watchers_of_all_;
  std::map<std::uint64_t, Route> routes_;
};

}  // namespace oneq
