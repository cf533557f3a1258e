#include "daemon/agent/supervisors.hpp"

#include <unistd.h>

#include <thread>

#include "base/folders.hpp"
#include "daemon/agent/control_group.hpp"
#include "daemon/agent/process_tree.hpp"
#include "daemon/agent/supervisor.hpp"
#include "daemon/agent/workspace.hpp"

namespace oneq {
namespace {

using namespace std::chrono_literals;

/// An idle supervisor saves the next job a fork. All but one go after this long.
constexpr Milliseconds idle_lifetime = 2s;
constexpr Milliseconds growth_interval = 10ms;

std::size_t ample_supervisors() {
  static const std::size_t count = 4 * std::size_t{std::max(std::thread::hardware_concurrency(), 1U)};
  return count;
}

/// Reads one message and not a byte more, since a `Connection` goes on from there.
std::optional<Message> receive_one(const Descriptor& socket) {
  FrameReader reader;
  for (char byte = 0; ::read(socket.get(), &byte, 1) == 1;) {
    reader.append({&byte, 1});
    if (std::optional<Message> message = reader.next()) return message;
  }
  return std::nullopt;
}

Closed job_has_ended(std::uint64_t channel) {
  return {channel, {.cause = Outcome::Cause::lost, .message = "the job has ended"}};
}

}  // namespace

Supervisors::Supervisors(Loop& loop, const Home& home, Tell tell_server)
    : loop_(loop),
      home_(home),
      tell_server_(std::move(tell_server)),
      retirement_(loop,
                  [this] {
                    for (; idle_.size() > 1; idle_.pop_back()) remove(idle_.back());
                  }),
      growth_(loop, [this] { start_queued(std::max(ample_supervisors(), queued_.size() / 16)); }) {
  adopt();
}

void Supervisors::adopt() {
  const std::string boot_file = home_.agent_folder() + "/boot";
  const bool rebooted = read_file_if_present(boot_file) != boot_id();
  for (const std::uint32_t number : SupervisorFiles::all(home_)) {
    next_number_ = std::max(next_number_, number + 1);
    const SupervisorFiles files(home_, number);
    // It answers only once it has acted on all that the earlier agent sent; or it exits, and its record says all.
    Descriptor socket = connect_to(files.socket);
    std::optional<Message> word = socket ? receive_one(socket) : std::nullopt;
    if (word) {
      connect(number, std::move(socket));
      supervisors_.at(number).is_adopted = true;
    } else if (word = files.read_record(); word && std::holds_alternative<Progress>(*word)) {
      word = rebooted ? std::nullopt : std::optional<Message>(orphaned(number, std::get<Progress>(*word)));
    }
    if (!word) {
      files.remove();
      continue;
    }
    const auto* report = std::get_if<Report>(&*word);
    assign(number, report != nullptr ? report->key : std::get<Progress>(*word).key).news = word;
  }
  if (rebooted) write_file(boot_file, boot_id(), 0600);
}

Report Supervisors::orphaned(std::uint32_t number, const Progress& progress) {
  ProcessTree::kill_orphans(home_, progress.key, progress.session);
  destroy_control_group(SupervisorFiles(home_, number).group);
  remove_workspace(progress.workspace);
  const Outcome outcome{.cause = Outcome::Cause::lost, .message = "its supervisor was killed"};
  return {progress.key, progress.session, progress.usage, outcome, current_time()};
}

std::vector<RunKey> Supervisors::runs() const {
  std::vector<RunKey> keys;
  keys.reserve(runs_.size() + queued_.size());
  for (const auto& [key, number] : runs_) keys.push_back(key);
  for (const auto& [key, launch] : queued_) keys.push_back(key);
  return keys;
}

void Supervisors::repeat_news() const {
  for (const auto& [key, number] : runs_) {
    if (const auto& news = supervisors_.at(number).news) tell_server_(*news);
  }
}

void Supervisors::take(Message order) {
  std::visit(Overloaded{[&](Launch& launch) { queue(std::move(launch)); },
                        [&](const Forget& done) { forget(done.key); }, [&](const Proceed& go) { proceed(go); },
                        [&](const Attach& attach) { open_channel(attach.key, attach.channel, order); },
                        [&](const StartTask& task) {
                          const std::uint64_t channel = task.program.channel.value_or(0);
                          if (!open_channel(task.key, channel, order)) tell_server_(job_has_ended(channel));
                        },
                        [&](const auto& other) {
                          const std::uint32_t* number = nullptr;
                          if constexpr (requires { other.channel; }) number = find_in(channels_, other.channel);
                          if constexpr (requires { other.key.job; }) number = supervisor_of(other.key);
                          if (number != nullptr) to_supervisor(*number, order);
                        }},
             order);
}

/// A run that is given an order cannot wait for its turn any longer.
const std::uint32_t* Supervisors::supervisor_of(const RunKey& key) {
  if (queued_.contains(key)) start(key);
  return find_in(runs_, key);
}

void Supervisors::connect(std::uint32_t number, Descriptor socket) {
  supervisors_[number].connection.emplace(
      loop_, std::move(socket),
      Connection::Handlers{[this, number](const Message& message) { from_supervisor(number, message); },
                           [this, number] { lose(number); }});
}

Supervisors::Supervisor& Supervisors::assign(std::uint32_t number, const RunKey& key) {
  runs_[key] = number;
  Supervisor& supervisor = supervisors_[number];
  supervisor.key = key;
  supervisor.news.reset();
  return supervisor;
}

/// In a burst of short jobs a supervisor comes free sooner than one is forked, so beyond a few for each core more
/// are made only while none comes free.
void Supervisors::queue(Launch launch) {
  const RunKey key = launch.key;
  if (runs_.contains(key)) return;
  const bool at_once = launch.main.channel || !idle_.empty() || supervisors_.size() < ample_supervisors();
  if (queued_.empty() && !at_once) growth_.fire_in(growth_interval);
  queued_.emplace(key, std::move(launch));
  if (at_once) return start(key);
  turns_.push_back(key);
}

void Supervisors::proceed(const Proceed& order) {
  if (Launch* waiting = find_in(queued_, order.key)) waiting->is_provisional = false;
  if (const std::uint32_t* number = find_in(runs_, order.key)) to_supervisor(*number, order);
}

void Supervisors::start_queued(std::size_t count) {
  for (; count > 0 && !turns_.empty(); turns_.pop_front()) {
    if (!queued_.contains(turns_.front())) continue;
    start(turns_.front());
    --count;
  }
  if (queued_.empty()) return growth_.cancel();
  growth_.fire_in(growth_interval);
}

void Supervisors::start(const RunKey& key) {
  const Message message = std::move(queued_.extract(key).mapped());
  const auto& launch = std::get<Launch>(message);
  if (idle_.empty()) {
    try {
      const std::uint32_t number = next_number_++;
      connect(number, start_supervisor(home_, {home_, number}));
      idle_.push_back(number);
    } catch (const std::system_error& error) {
      const Outcome outcome{.cause = Outcome::Cause::node_failed, .message = error.what()};
      return tell_server_(Report{.key = launch.key, .outcome = outcome, .ended = current_time()});
    }
  }
  const std::uint32_t number = idle_.back();
  idle_.pop_back();
  assign(number, launch.key);
  if (launch.main.channel) channels_[*launch.main.channel] = number;
  to_supervisor(number, message);
}

bool Supervisors::open_channel(const RunKey& key, std::uint64_t channel, const Message& order) {
  const std::uint32_t* number = supervisor_of(key);
  if (number == nullptr || supervisors_.at(*number).has_ended()) return false;
  channels_[channel] = *number;
  to_supervisor(*number, order);
  return true;
}

void Supervisors::to_supervisor(std::uint32_t number, const Message& message) {
  Supervisor& supervisor = supervisors_.at(number);
  if (supervisor.connection && !supervisor.has_ended()) supervisor.connection->send(message);
}

void Supervisors::from_supervisor(std::uint32_t number, const Message& message) {
  const bool is_report = std::holds_alternative<Report>(message);
  if (is_report || std::holds_alternative<Progress>(message)) supervisors_.at(number).news = message;
  if (const auto* closed = std::get_if<Closed>(&message)) channels_.erase(closed->channel);
  if (is_report) std::erase_if(channels_, [&](const auto& entry) { return entry.second == number; });
  tell_server_(message);
}

void Supervisors::lose(std::uint32_t number) {
  Supervisor& supervisor = supervisors_.at(number);
  supervisor.connection.reset();
  if (!supervisor.key) {
    std::erase(idle_, number);
    return remove(number);
  }
  if (supervisor.has_ended()) return;
  const Message record = SupervisorFiles(home_, number).read_record().value_or(Progress{*supervisor.key});
  const auto* report = std::get_if<Report>(&record);
  const auto* progress = std::get_if<Progress>(&record);
  if (report != nullptr && report->key == *supervisor.key) return from_supervisor(number, record);
  from_supervisor(number, orphaned(number, progress != nullptr ? *progress : Progress{*supervisor.key}));
}

void Supervisors::forget(const RunKey& key) {
  const auto entry = runs_.find(key);
  if (entry == runs_.end() || !supervisors_.at(entry->second).has_ended()) return;
  const std::uint32_t number = runs_.extract(entry).mapped();
  Supervisor& supervisor = supervisors_.at(number);
  supervisor.key.reset();
  if (!supervisor.connection || supervisor.is_adopted) return remove(number);
  idle_.push_back(number);
  if (!queued_.empty()) start_queued(1);
  if (idle_.size() > 1) retirement_.fire_within(idle_lifetime);
}

void Supervisors::remove(std::uint32_t number) {
  supervisors_.erase(number);
  SupervisorFiles(home_, number).remove();
}

}  // namespace oneq
