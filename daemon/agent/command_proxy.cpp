#include "daemon/agent/command_proxy.hpp"

#include <unistd.h>

#include "base/accounts.hpp"

namespace oneq {

CommandProxy::CommandProxy(Loop& loop, const Home& home, TlsDialer& dialer)
    : loop_(loop),
      dialer_(dialer),
      listener_(accept_users(loop, listen_on(home.socket(), ::geteuid() == 0 ? 0666 : 0600),
                             [this](Descriptor socket, uid_t user) { accept(std::move(socket), user); })) {}

void CommandProxy::lose_server(std::string reason) {
  absence_ = std::move(reason);
  introduction_.reset();
  // Their own links may take minutes to fail. Closing one does not tell the server that its command has gone.
  for (auto& [id, passage] : passages_) passage.command->send(Dismissed{.reason = absence_, .for_now = true});
  passages_.clear();
}

void CommandProxy::accept(Descriptor socket, uid_t user) {
  const std::optional<Account> account = find_account(user);
  if (!account) return turn_away(socket, {fmt::format("this host knows no user with the id {}", user)});
  if (!introduction_) return turn_away(socket, {.reason = absence_, .for_now = true});
  std::optional<UserQuota::Ticket> ticket = quota_.admit(account->name, socket);
  if (!ticket) return;
  const std::uint64_t id = next_id_++;
  Passage& passage = passages_.emplace(id, std::move(*ticket)).first->second;
  // Each side is read only as fast as the other is written.
  const auto from = [](std::optional<Connection>& own, std::optional<Connection>& other, std::function<void()> closed) {
    return Connection::Handlers{[&](const Message& message) {
                                  other->send(message);
                                  own->pause(true);
                                },
                                std::move(closed), [&] { other->pause(false); }};
  };
  // The server must be able to tell a command that has gone from a link that has.
  Connection::Handlers of_command = from(passage.command, passage.server, [this, id, &passage] {
    close_after(id, *passage.server, Dismissed{.for_good = true});
  });
  of_command.admits = [&passage](std::size_t size) { return passage.ticket.hold(size); };
  passage.command.emplace(loop_, std::move(socket), std::move(of_command));
  passage.server.emplace(dialer_.dial_again(), from(passage.server, passage.command, [this, id, &passage] {
                           const std::string reason = "the link to the server broke: " + passage.server->failure();
                           close_after(id, *passage.command, Dismissed{.reason = reason, .for_now = true});
                         }));
  JoinRequest join = *introduction_;
  join.user = account->name;
  passage.server->send(join);
}

void CommandProxy::close_after(std::uint64_t id, Connection& side, const Message& last) {
  const auto close = [this, id] { passages_.erase(id); };
  side.hand_over({[](const Message& /*too late*/) {}, close, close});
  side.pause(false);
  side.send(last);
}

}  // namespace oneq
