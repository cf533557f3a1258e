#include "daemon/server/clients.hpp"

#include <unistd.h>

#include "compat/hosts.hpp"
#include "daemon/io/log.hpp"

namespace oneq {
namespace {

using Next = Command::Next;

/// How long an interactive job waits for its command to find the server again.
constexpr Seconds patience_with_commands{60};

/// Submissions and the tasks of jobs are in the accounting files instead. Jobs' variables and arguments may hold
/// secrets.
void log_change(const Command& command) {
  const Invocation& call = command.call;
  if (call.submission || !command.channels.empty() || call.command == "oneq deliver") return;
  const bool alters_jobs = call.command == "qalter" || call.command == "qresub";
  std::string words = call.command;
  std::string_view before;
  bool are_the_jobs_own = false;
  for (const std::string& word : call.arguments) {
    const bool is_resource = std::exchange(before, word) == "-l" || word.starts_with("-l");
    are_the_jobs_own = are_the_jobs_own || word == "--";
    const bool is_secret = alters_jobs && (are_the_jobs_own || (contains(word, '=') && !is_resource));
    if (word != "--") words += " " + (is_secret ? "..." : word);
  }
  log("{} ran {}", command.who(), one_line(words));
  if (call.command != "qmgr" && call.command != "qconf") return;
  for (const auto& [name, text] : call.supplied) {
    if (name == supplied_environment) continue;
    for (const std::string& line : split(text, "\r\n"))
      log("{} gave {}: {}", command.who(), call.command, one_line(line));
  }
}

}  // namespace

Clients::Clients(Loop& loop, Cluster& cluster, Turn turn)
    : loop_(loop),
      cluster_(cluster),
      turn_(std::move(turn)),
      abandonment_(loop, [this] { turn_([&] { cancel_abandoned_jobs(); }); }) {}

void Clients::listen() {
  listener_ = accept_users(loop_, listen_on(cluster_.home().socket(), ::geteuid() == 0 ? 0666 : 0600),
                           [this](Descriptor socket, uid_t user) {
                             std::optional<UserQuota::Ticket> ticket = quota_.admit(std::to_string(user), socket);
                             if (ticket)
                               open(std::move(*ticket),
                                    std::make_unique<Connection>(loop_, std::move(socket), Connection::Handlers{}))
                                   .user = user;
                           });
  const auto is_interactive = [](const auto& entry) { return entry.second.job.outline.interactive; };
  if (std::ranges::any_of(cluster_.state().jobs, is_interactive)) abandonment_.fire_in(patience_with_commands);
}

void Clients::adopt(std::unique_ptr<Connection> connection, const Member& member, const std::string& user) {
  // A machine that is not trusted with names cannot use up a quota by inventing them, nor another user's.
  const std::optional<Account> account = find_account(user);
  const bool is_vouched_for = account && may_vouch_for(cluster_.state(), lower(member.name), *account);
  std::optional<UserQuota::Ticket> ticket =
      quota_.admit(is_vouched_for ? std::to_string(account->uid) : "@" + member.name);
  if (!ticket) return connection->send(quota_.refusal());
  Session& session = open(std::move(*ticket), std::move(connection));
  session.member = member;
  session.user_name = one_line(user);
}

Clients::Session& Clients::open(UserQuota::Ticket ticket, std::unique_ptr<Connection> connection) {
  const Id id = next_id_++;
  Session& session = sessions_.emplace(id, Session{std::move(ticket), std::move(connection)}).first->second;
  const auto go_on = [this, id, &session] {
    if (!std::exchange(session.wants_another_step, false)) return;
    continuing_.push_back(id);
    if (continuing_.size() == 1) loop_.post([this] { continue_one(); });
  };
  session.connection->hand_over({[this, id](Message message) { turn_([&] { receive(id, std::move(message)); }); },
                                 [this, id, &session] { turn_([&] { disconnect(id, !session.member); }); }, go_on,
                                 [&session](std::size_t size) { return session.ticket.hold(size); }});
  return session;
}

void Clients::continue_one() {
  if (continuing_.empty()) return;
  const Id id = continuing_.front();
  continuing_.pop_front();
  if (sessions_.contains(id)) turn_([&] { advance(id); });
  if (!continuing_.empty()) loop_.post([this] { continue_one(); });
}

void Clients::receive(Id id, Message message) {
  constexpr int most_inputs_in_flight = 4;
  Session& session = sessions_.at(id);
  if (std::holds_alternative<Dismissed>(message)) return disconnect(id, true);
  if (auto* call = std::get_if<Invocation>(&message)) {
    const bool is_flood = session.command || session.connection->unsent() > max_frame_size;
    return is_flood ? disconnect(id, true) : begin(id, std::move(*call));
  }
  if (!session.command || session.command->channels.empty()) return;
  // A command speaks only on its own channels; its input goes to the first.
  const std::uint64_t first = session.command->channels.begin()->first;
  if (auto* data = std::get_if<Data>(&message)) {
    if (++session.inputs_in_flight > most_inputs_in_flight || data->bytes.size() > max_block_size)
      return disconnect(id, true);
    pass_to_agent(id, first, Data{first, 0, std::move(data->bytes), data->sequence});
  } else if (const auto* size = std::get_if<Resized>(&message)) {
    pass_to_agent(id, first, Resized{first, size->terminal});
  } else if (const auto* receipt = std::get_if<Received>(&message)) {
    pass_to_agent(id, receipt->channel, message);
  }
}

void Clients::pass_to_agent(Id id, std::uint64_t channel, const Message& message) {
  const Route* route = find_in(routes_, channel);
  if (route != nullptr && route->session == id) cluster_.order(route->opening.agent, message);
}

Command Clients::authenticated(const Session& session, Invocation call) const {
  if (call.version != protocol_version)
    refuse("this command speaks protocol {}, and the server {}", call.version, protocol_version);
  std::optional<Account> account = session.member ? find_account(session.user_name) : find_account(session.user);
  if (!account)
    refuse("the server knows no user {}",
           session.member ? session.user_name : "with the id " + std::to_string(session.user));
  if (::geteuid() != 0 && account->uid != ::geteuid()) refuse("this server serves only the user who started it");
  Command command(cluster_, std::move(call), std::move(*account));
  if (!session.member) return command;
  const Member& member = *session.member;
  if (Registry(cluster_.store()).member(member.name).value_or(Member{}).key_digest != member.key_digest)
    refuse("this host's key is no longer valid");
  command.remote_host = member.name;
  command.is_vouched_for = may_vouch_for(cluster_.state(), lower(member.name), command.caller);
  // Under a name that is nobody's, it may look but owns nothing.
  if (!command.is_vouched_for) command.caller.name += "@" + member.name;
  return command;
}

void Clients::begin(Id id, Invocation call) {
  Session& session = sessions_.at(id);
  try {
    session.command.emplace(authenticated(session, std::move(call)));
  } catch (const Refusal& refusal) {
    // Not a `Dismissed`, which a command of another version might not know.
    return session.connection->send_frames(frame(Output{2, fmt::format("oneq: {}\n", refusal.what())}) +
                                           frame(Finished{1}));
  }
  advance(id, start_command);
}

void Clients::advance(Id id, const std::function<void(Command&)>& action) {
  Session& session = sessions_.at(id);
  if (!session.command) return;
  Command& command = *session.command;
  command.now = current_time();
  command.thought = {};
  with_replies_.insert(id);
  const auto changes = [&] { return cluster_.state().changes + cluster_.store().writes(); };
  const std::uint64_t before = changes();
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
  if (changes() != before && std::exchange(session.logged_key, command.call.key) != command.call.key)
    log_change(command);
  watch(id, command.watched);
  if (command.changed_jobs) watchers_of_all_.insert(id);
  for (const auto& [agent, order] : std::exchange(command.orders, {})) cluster_.order(agent, order);
  for (Command::Opening& opening : std::exchange(command.openings, {})) {
    cluster_.order(opening.agent, opening.order);
    const std::uint64_t channel = opening.channel;
    session.routed.push_back(channel);
    routes_[channel] = {id, std::move(opening)};
  }
}

void Clients::watch(Id id, std::optional<JobId> job) {
  const std::optional<JobId> before = std::exchange(sessions_.at(id).watched, job);
  if (before == job) return;
  if (before) watchers_.erase({*before, id});
  if (job) watchers_.emplace(*job, id);
}

void Clients::wake(const std::set<JobId>& jobs) {
  if (jobs.empty()) return;
  std::vector<Id> waking;
  for (const Id id : watchers_of_all_) {
    Session& session = sessions_.at(id);
    session.command.value().changed_jobs.value().insert(jobs.begin(), jobs.end());
    if (!session.wants_another_step) waking.push_back(id);
  }
  for (const JobId job : jobs) {
    for (auto entry = watchers_.lower_bound({job, 0}); entry != watchers_.end() && entry->first == job; ++entry) {
      waking.push_back(entry->second);
    }
  }
  for (const Id id : waking) {
    advance(id);
    const Command& command = sessions_.at(id).command.value();
    std::vector<std::uint64_t> dead;
    for (const auto& [channel, on_closed] : command.channels) {
      const Route* route = command.tied_job ? nullptr : find_in(routes_, channel);
      const Run* run = route != nullptr ? find_in(cluster_.state().runs, route->opening.key) : nullptr;
      if (route != nullptr && (run == nullptr || !run->is_active_on(route->opening.agent))) dead.push_back(channel);
    }
    for (const std::uint64_t channel : dead)
      close_channel({channel, {.cause = Outcome::Cause::lost, .message = "the job has ended"}});
  }
}

void Clients::send_replies() {
  for (const Id id : std::exchange(with_replies_, {})) {
    Session* session = find_in(sessions_, id);
    if (session == nullptr || !session->command) continue;
    Command& command = *session->command;
    session->has_been_answered = !command.steps.empty();
    std::string frames;
    const bool needs_more = !command.replies.empty() && std::holds_alternative<Need>(command.replies.back());
    for (const Message& reply : std::exchange(command.replies, {})) frames = std::move(frames) + frame(reply);
    if (command.steps.empty()) {
      if (!needs_more) frames += frame(Finished{command.status});
      turn_([&] { release(id, true); });
    }
    // The next step waits until this one's output has been written, so there must be some.
    if (frames.empty() && session->wants_another_step) frames = frame(Output{});
    session->connection->send_frames(std::move(frames));
  }
}

void Clients::fail_uncommitted(const std::string& reason) {
  for (const Id id : std::exchange(with_replies_, {})) {
    Session& session = sessions_.at(id);
    if (!session.command) continue;
    // One that was only waiting asks again.
    session.connection->send(
        Dismissed{.reason = reason, .for_now = session.command->watched && session.has_been_answered});
    release(id, false);
  }
}

void Clients::release(Id id, bool for_good) {
  Session& session = sessions_.at(id);
  if (!session.command) return;
  const Command command = std::move(*session.command);
  session.command.reset();
  session.wants_another_step = false;
  session.inputs_in_flight = 0;
  watch(id, std::nullopt);
  watchers_of_all_.erase(id);
  for (const std::uint64_t channel : std::exchange(session.routed, {})) {
    if (for_good) pass_to_agent(id, channel, Closed{channel});
    if (const Route* route = find_in(routes_, channel); route != nullptr && route->session == id)
      routes_.erase(channel);
  }
  const Job* job = command.tied_job ? cluster_.state().find_job(*command.tied_job) : nullptr;
  if (job == nullptr) return;
  if (for_good) {
    cluster_.apply(event::Cancel{job->id, job->tasks(), command.caller.name});
  } else {
    abandonment_.fire_in(patience_with_commands);
  }
}

void Clients::disconnect(Id id, bool for_good) {
  sessions_.at(id).connection.reset();
  with_replies_.erase(id);
  release(id, for_good);
  sessions_.erase(id);
}

void Clients::cancel_abandoned_jobs() {
  std::set<JobId> abandoned;
  for (const auto& [id, live] : cluster_.state().jobs) {
    if (live.job.outline.interactive) abandoned.insert(id);
  }
  for (const auto& [id, session] : sessions_) {
    if (session.command && session.command->tied_job) abandoned.erase(*session.command->tied_job);
  }
  for (const JobId id : abandoned)
    cluster_.apply(event::Cancel{id, IndexSet::of(0), "the server, as its command had gone"});
}

bool Clients::relay(const std::string& agent, const Message& message) {
  std::optional<std::uint64_t> channel;
  std::visit(
      [&](const auto& each) {
        if constexpr (requires { each.channel; }) channel = each.channel;
      },
      message);
  const Route* route = channel ? find_in(routes_, *channel) : nullptr;
  if (route == nullptr || route->opening.agent != agent) return channel.has_value();
  Session& session = sessions_.at(route->session);
  if (std::holds_alternative<Received>(message)) session.inputs_in_flight = 0;
  const auto* closed = std::get_if<Closed>(&message);
  if (closed != nullptr) {
    close_channel(*closed);
  } else {
    session.connection->send(message);
  }
  return true;
}

void Clients::close_channel(Closed closed) {
  const Id id = routes_.extract(closed.channel).mapped().session;
  advance(id, [&](Command& command) {
    if (command.channels.contains(closed.channel)) command.close_channel(closed);
  });
}

void Clients::reopen_channels(const std::string& agent) {
  for (const auto& [channel, route] : routes_) {
    if (route.opening.agent == agent) cluster_.order(agent, route.opening.order);
  }
}

}  // namespace oneq
