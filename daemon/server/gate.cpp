#include "daemon/server/gate.hpp"

#include "compat/hosts.hpp"
#include "daemon/io/log.hpp"
#include "daemon/io/process.hpp"

namespace oneq {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Seconds patience{10};
constexpr std::size_t most_refusals_logged = 20;

}  // namespace

Gate::Gate(Loop& loop, Cluster& cluster, Agents& agents, Clients& clients, Clients::Turn turn)
    : cluster_(cluster),
      agents_(agents),
      clients_(clients),
      turn_(std::move(turn)),
      expiry_(loop, [this] { expire(); }),
      listener_(loop, cluster.state().site.listen, cluster.identity(),
                [this](std::unique_ptr<Transport> transport, const std::string& address) {
                  accept(std::move(transport), address);
                }) {}

Connection::Handlers Gate::handlers_for(std::uint64_t id, std::function<void(Message)> on_message) {
  return {.message = std::move(on_message),
          .closed = [this, id] { strangers_.erase(id); },
          .admits = [](std::size_t size) { return size <= max_join_size; }};
}

void Gate::accept(std::unique_ptr<Transport> transport, const std::string& address) {
  // The oldest makes way, so that connections which say nothing cannot keep an agent out.
  static const std::size_t most_strangers = std::min<std::size_t>(2048, open_file_limit() / 4);
  if (strangers_.size() >= most_strangers) strangers_.erase(strangers_.begin());
  const std::uint64_t id = next_id_++;
  Connection::Handlers handlers = handlers_for(id, [this, id](const Message& message) {
    if (const auto* join = std::get_if<JoinRequest>(&message)) return turn_([&] { admit(id, *join); });
    strangers_.erase(id);
  });
  strangers_[id] = {std::make_unique<Connection>(std::move(transport), std::move(handlers)), address,
                    Clock::now() + patience};
  expiry_.fire_within(patience);
}

void Gate::admit(std::uint64_t id, const JoinRequest& join) {
  Stranger& stranger = strangers_.at(id);
  try {
    if (join.version != protocol_version)
      refuse("the agent speaks protocol {}, and the server {}; install the same version on both", join.version,
             protocol_version);
    const Member member = authenticate(cluster_, join, stranger.address, current_time());
    if (!join.user) agents_.check_vacancy(member, join.boot);
    std::unique_ptr<Connection> connection = std::move(strangers_.extract(id).mapped().connection);
    if (join.user) {
      clients_.adopt(std::move(connection), member, *join.user);
    } else {
      agents_.adopt(member, join.boot, std::move(connection));
    }
  } catch (const Refusal& refusal) {
    if (refusals_logged_++ < most_refusals_logged)
      log_problem("refused {} from {}: {}", one_line(join.name), stranger.address, one_line(refusal.what()));
    turn_away(id, {.reason = refusal.what(), .for_now = refusal.kind() == Refusal::Kind::wrong_state});
  }
}

void Gate::turn_away(std::uint64_t id, const Dismissed& reason) {
  Connection& connection = *strangers_.at(id).connection;
  // It is left to hang up, so that the reason is not lost to a reset.
  connection.hand_over(handlers_for(id, [](const Message& /*too late*/) {}));
  connection.send(reason);
}

void Gate::expire() {
  refusals_logged_ = 0;
  while (!strangers_.empty() && strangers_.begin()->second.deadline <= Clock::now())
    strangers_.erase(strangers_.begin());
  if (!strangers_.empty()) expiry_.fire_in(patience / 2);
}

}  // namespace oneq
