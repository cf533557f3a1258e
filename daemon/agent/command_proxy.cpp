#include "daemon/agent/command_proxy.hpp"

#include <unistd.h>

#include "base/accounts.hpp"

namespace oneq {

CommandProxy::CommandProxy(Loop& loop, const Home& home, TlsDialer& dialer)
    : loop_(loop),
      dialer_(dialer),
      spare_expiry_(loop, [this] { spare_links_.clear(); }),
      listener_(accept_users(loop, listen_on(home.socket(), ::geteuid() == 0 ? 0666 : 0600),
                             [this](Descriptor socket, uid_t user) { accept(std::move(socket), user); })) {}

void CommandProxy::lose_server(std::string reason, bool for_now) {
  absence_ = std::move(reason);
  introduction_.reset();
  // Their own links may take minutes to fail. Closing one does not tell the server that its command has gone.
  for (auto& [id, passage] : passages_) passage.command->send(Dismissed{.reason = absence_, .for_now = for_now});
  passages_.clear();
  spare_links_.clear();
}

void CommandProxy::accept(Descriptor socket, uid_t user) {
  const std::optional<Account> account = find_account(user);
  if (!account) return turn_away(socket, {fmt::format("this host knows no user with the id {}", user)});
  if (!introduction_) return turn_away(socket, {.reason = absence_, .for_now = true});
  std::optional<UserQuota::Ticket> ticket = quota_.admit(account->name, socket);
  if (!ticket) return;
  const std::uint64_t id = next_id_++;
  Passage& passage = passages_.emplace(id, Passage{std::move(*ticket), account->name}).first->second;
  // Each side is read only as fast as the other is written.
  const auto from = [&passage](std::unique_ptr<Connection>& own, std::unique_ptr<Connection>& other,
                               std::function<void()> closed) {
    const auto pass_on = [&](const Message& message) {
      if (&own == &passage.command) {
        passage.unanswered += std::holds_alternative<Invocation>(message) ? 1 : 0;
      } else if (std::holds_alternative<Finished>(message) || std::holds_alternative<Need>(message)) {
        --passage.unanswered;
      }
      other->send(message);
      own->pause(true);
    };
    return Connection::Handlers{pass_on, std::move(closed), [&] { other->pause(false); }};
  };
  Connection::Handlers of_command = from(passage.command, passage.server, [this, id, &passage] {
    // The server must be able to tell a command that has gone from a link that has.
    if (passage.unanswered != 0) return close_after(id, *passage.server, Dismissed{.for_good = true});
    keep_link(passage);
    passages_.erase(id);
  });
  of_command.admits = [&passage](std::size_t size) { return passage.ticket.hold(size); };
  passage.command = std::make_unique<Connection>(loop_, std::move(socket), std::move(of_command));
  passage.server = link_for(passage.user);
  passage.server->hand_over(from(passage.server, passage.command, [this, id, &passage] {
    const std::string reason = "the link to the server broke: " + passage.server->failure();
    close_after(id, *passage.command, Dismissed{.reason = reason, .for_now = true});
  }));
}

std::unique_ptr<Connection> CommandProxy::link_for(const std::string& user) {
  if (auto spare = spare_links_.extract(user)) return std::move(spare.mapped());
  auto link = std::make_unique<Connection>(dialer_.dial_again(), Connection::Handlers{});
  JoinRequest join = introduction_.value();
  join.user = user;
  link->send(join);
  return link;
}

void CommandProxy::keep_link(Passage& passage) {
  const auto spare = spare_links_.emplace(passage.user, std::move(passage.server));
  const auto drop = [this, spare] { spare_links_.erase(spare); };
  spare->second->hand_over({[drop](const Message& /*unasked*/) { drop(); }, drop});
  spare->second->pause(false);
  spare_expiry_.fire_within(Seconds{2});
}

void CommandProxy::close_after(std::uint64_t id, Connection& side, const Message& last) {
  const auto close = [this, id] { passages_.erase(id); };
  side.hand_over({[](const Message& /*too late*/) {}, close, close});
  side.pause(false);
  side.send(last);
}

}  // namespace oneq
