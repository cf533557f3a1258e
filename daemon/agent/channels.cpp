#include "daemon/agent/channels.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace oneq {

pid_t Channels::start(const Program& program) {
  Spawn request = workspace_.for_owner(program);
  if (!program.channel) return spawn(request);
  Relay relay(*program.channel, program.terminal, workspace_.owner().uid);
  request.streams = relay.process_ends();
  if (!program.output.path.empty()) request.streams[STDOUT_FILENO] = -1;
  relay.started(spawn(request));
  if (program.closes_input) relay.take_input("", 1);
  return relays_.emplace(*program.channel, std::move(relay)).first->second.process();
}

void Channels::start_task(const StartTask& order, bool job_is_ending) {
  const Program& program = order.program;
  const std::uint64_t channel = program.channel.value_or(0);
  const auto refuse_task = [&](const std::string& reason) {
    agent_.send(Closed{channel, {.cause = Outcome::Cause::not_started, .message = reason}});
  };
  const auto confirm = [&] {
    if (!order.confirmation.empty()) agent_.send(Data{channel, news_stream, order.confirmation});
  };
  if (repeat_on(channel)) return confirm();
  if (order.source != StartTask::Source::program) return read_output(channel, order.source);
  if (job_is_ending) return refuse_task("the job is ending");
  std::erase_if(task_hosts_, [&](const auto& task) { return !is_open(task.first); });
  const auto on_same_host = [&](const auto& task) { return task.second == program.host; };
  if (order.most_on_host && std::ranges::count_if(task_hosts_, on_same_host) >= *order.most_on_host)
    return refuse_task(order.refusal);
  try {
    start(program);
    task_hosts_[channel] = program.host;
    confirm();
  } catch (const std::runtime_error& error) {
    refuse_task(error.what());
  }
}

bool Channels::repeat_on(std::uint64_t channel) {
  const Relay* relay = find_in(relays_, channel);
  const Outcome* outcome = find_in(closed_, channel);
  if (relay != nullptr) relay->repeat(agent_);
  if (outcome != nullptr) agent_.send(Closed{channel, *outcome});
  return relay != nullptr || outcome != nullptr;
}

void Channels::read_output(std::uint64_t channel, StartTask::Source source) {
  if (!offers_output_) {
    early_readers_[channel] = source;
    return;
  }
  try {
    Relay& relay = relays_.try_emplace(channel, channel, workspace_.open_output()).first->second;
    if (source == StartTask::Source::output_so_far) relay.exited({});
  } catch (const std::runtime_error& error) {
    agent_.send(Closed{channel, {.exit_code = 1, .message = error.what()}});
  }
}

void Channels::offer_output() {
  offers_output_ = true;
  for (const auto& [channel, source] : std::exchange(early_readers_, {})) read_output(channel, source);
}

bool Channels::has_readers() const {
  return std::ranges::any_of(relays_, [](const auto& entry) { return entry.second.reads_files(); });
}

void Channels::end_readers() {
  for (auto& [channel, relay] : relays_) {
    if (relay.reads_files()) relay.exited({});
  }
}

void Channels::take(Message&& message) {
  if (const auto* attach = std::get_if<Attach>(&message)) {
    repeat_on(attach->channel);
  } else if (const auto* order = std::get_if<SignalTask>(&message)) {
    signal(order->channel, order->signal);
  } else if (auto* data = std::get_if<Data>(&message)) {
    if (Relay* relay = find_in(relays_, data->channel)) relay->take_input(std::move(data->bytes), data->sequence);
  } else if (const auto* receipt = std::get_if<Received>(&message)) {
    if (Relay* relay = find_in(relays_, receipt->channel)) relay->output_received(receipt->sequence);
  } else if (const auto* size = std::get_if<Resized>(&message)) {
    if (const Relay* relay = find_in(relays_, size->channel)) relay->resize(size->terminal);
  }
}

void Channels::signal(std::uint64_t channel, int number) const {
  if (const Relay* relay = find_in(relays_, channel)) relay->signal(number);
}

void Channels::note_exit(pid_t process, const Outcome& outcome) {
  for (auto& [channel, relay] : relays_) {
    if (relay.process() == process) relay.exited(outcome);
  }
}

void Channels::add_interest(std::vector<pollfd>& descriptors) const {
  for (const auto& [channel, relay] : relays_) relay.add_interest(descriptors);
}

void Channels::advance() {
  for (auto entry = relays_.begin(); entry != relays_.end();) {
    if (entry->second.advance(agent_)) {
      ++entry;
    } else {
      closed_[entry->first] = *entry->second.outcome();
      entry = relays_.erase(entry);
    }
  }
}

void Channels::abandon(std::uint64_t channel) {
  early_readers_.erase(channel);
  if (relays_.erase(channel) > 0) closed_[channel] = {.signal = SIGKILL};
}

void Channels::close(std::uint64_t channel, const Outcome& outcome) {
  agent_.send(Closed{channel, outcome});
  relays_.erase(channel);
}

void Channels::close_all() {
  while (!relays_.empty()) close(relays_.begin()->first, {.signal = SIGKILL});
}

}  // namespace oneq
