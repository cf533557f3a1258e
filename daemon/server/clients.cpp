#include "daemon/server/clients.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "daemon/io/process.hpp"

namespace oneq {
namespace {

using Next = Command::Next;

std::string last_words(const std::string& text) { return frame(Output{2, text + "\n"}) + frame(Finished{1}); }

}  // namespace

Clients::Clients(Loop& loop, Cluster& cluster, Turn turn) : loop_(loop), cluster_(cluster), turn_(std::move(turn)) {}

void Clients::listen() {
  listener_.emplace(loop_, listen_on(cluster_.home().socket(), ::geteuid() == 0 ? 0666 : 0600),
                    [this](int socket) { accept(socket); });
}

void Clients::accept(int listener) {
  while (Descriptor socket{::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)}) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) continue;
    const Id id = next_id_++;
    Session& session = sessions_[id];
    session.user = peer.uid;
    const auto go_on = [this, id] {
      if (std::exchange(sessions_.at(id).wants_another_step, false)) turn_([&] { advance(id); });
    };
    session.connection.emplace(
        loop_, std::move(socket),
        Connection::Handlers{[this, id](Message message) { turn_([&] { receive(id, std::move(message)); }); },
                             [this, id] { turn_([&] { disconnect(id); }); }, go_on});
  }
}

void Clients::receive(Id id, Message message) {
  Session& session = sessions_.at(id);
  if (auto* call = std::get_if<Invocation>(&message))
    return session.command ? disconnect(id) : begin(id, std::move(*call));
  if (!session.command || session.command->channels.empty()) return;
  // A command speaks only on its own channels; its input goes to the first.
  const auto& own = session.command->channels;
  if (auto* data = std::get_if<Data>(&message)) {
    cluster_.order(Data{own.begin()->first, 0, std::move(data->bytes)});
  } else if (const auto* size = std::get_if<Resized>(&message)) {
    cluster_.order(Resized{own.begin()->first, size->terminal});
  } else if (const auto* receipt = std::get_if<Received>(&message);
             receipt != nullptr && own.contains(receipt->channel)) {
    cluster_.order(message);
  }
}

void Clients::begin(Id id, Invocation call) {
  Session& session = sessions_.at(id);
  const auto turn_away = [&](const std::string& reason) {
    session.connection->send_frames(last_words(call.command + ": " + reason));
  };
  if (call.version != protocol_version) {
    return turn_away(fmt::format("this command speaks protocol {}, and the server {}", call.version, protocol_version));
  }
  if (::geteuid() != 0 && session.user != ::geteuid())
    return turn_away("this server serves only the user who started it");
  std::optional<Account> account = find_account(session.user);
  if (!account) return turn_away(fmt::format("the server knows no user with the id {}", session.user));
  session.command.emplace(cluster_, std::move(call), std::move(*account));
  advance(id, start_command);
}

void Clients::advance(Id id, const std::function<void(Command&)>& action) {
  Session& session = sessions_.at(id);
  if (!session.command) return;
  Command& command = *session.command;
  command.now = current_time();
  with_replies_.insert(id);
  try {
    if (action) action(command);
    Next next = Next::done;
    while (!command.steps.empty() && (next = command.steps.front()(command)) == Next::done) command.steps.pop_front();
    session.wants_another_step = next == Next::again;
  } catch (Need& need) {
    command.steps.clear();
    command.replies = {std::move(need)};
  } catch (const Refusal& refusal) {
    command.steps.clear();
    personality_of(command.dialect).report(command, refusal);
  } catch (const StoreError&) {
    throw;
  } catch (const std::exception& error) {
    command.steps.clear();
    command.err("{}: {}\n", command.call.command, error.what());
    command.status = 1;
  }
  if (command.watched) watchers_.emplace(*command.watched, id);
  for (const auto& [channel, on_closed] : command.channels) channels_[channel] = id;
}

void Clients::wake(const std::set<JobId>& jobs) {
  std::vector<Id> waking;
  for (const JobId job : jobs) {
    for (auto entry = watchers_.lower_bound({job, 0}); entry != watchers_.end() && entry->first == job; ++entry) {
      waking.push_back(entry->second);
    }
  }
  for (const Id id : waking) advance(id);
}

void Clients::send_replies() {
  for (const Id id : std::exchange(with_replies_, {})) {
    Session& session = sessions_.at(id);
    if (!session.command) continue;
    Command& command = *session.command;
    std::string frames;
    const bool needs_more = !command.replies.empty() && std::holds_alternative<Need>(command.replies.back());
    for (const Message& reply : std::exchange(command.replies, {})) frames += frame(reply);
    if (command.steps.empty()) {
      if (!needs_more) frames += frame(Finished{command.status});
      turn_([&] { release(id); });
    }
    // The next step waits until this one's output has been written, so there must be some.
    if (frames.empty() && session.wants_another_step) frames = frame(Output{});
    session.connection->send_frames(frames);
  }
}

void Clients::fail_uncommitted(const std::string& reason) {
  for (const Id id : std::exchange(with_replies_, {})) {
    Session& session = sessions_.at(id);
    if (!session.command) continue;
    session.connection->send_frames(last_words(session.command->call.command + ": " + reason));
    session.command->tied_job.reset();
    release(id);
  }
}

void Clients::release(Id id) {
  Session& session = sessions_.at(id);
  if (!session.command) return;
  const Command command = std::move(*session.command);
  session.command.reset();
  session.wants_another_step = false;
  if (command.watched) watchers_.erase({*command.watched, id});
  for (const auto& [channel, on_closed] : command.channels) {
    channels_.erase(channel);
    cluster_.order(Closed{channel});
  }
  if (const Job* job = command.tied_job ? cluster_.state().find_job(*command.tied_job) : nullptr) {
    cluster_.apply(event::Cancel{job->id, job->tasks(), command.caller.name});
  }
}

void Clients::disconnect(Id id) {
  sessions_.at(id).connection.reset();
  with_replies_.erase(id);
  release(id);
  sessions_.erase(id);
}

void Clients::relay(std::uint64_t channel, const Message& message) {
  const Id* found = find_in(channels_, channel);
  if (found == nullptr) return;
  const Id id = *found;
  Session& session = sessions_.at(id);
  const auto* closed = std::get_if<Closed>(&message);
  if (closed == nullptr) return session.connection->send(message);
  channels_.erase(channel);
  advance(id, [&](Command& command) {
    const auto entry = command.channels.extract(channel);
    if (command.channels.empty()) command.replies.push_back(message);
    entry.mapped()(command, closed->outcome);
  });
}

void Clients::close_all_channels(const std::string& reason) {
  std::vector<std::uint64_t> open;
  for (const auto& [channel, id] : channels_) {
    const Job* job = cluster_.state().find_job(JobId{channel});
    if (job == nullptr || !job->running.empty()) open.push_back(channel);
  }
  for (const std::uint64_t channel : open)
    relay(channel, Closed{channel, {.cause = Outcome::Cause::lost, .message = reason}});
}

}  // namespace oneq
