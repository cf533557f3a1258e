#include "daemon/agent/agent.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <deque>
#include <list>
#include <thread>

#include "daemon/agent/hardware.hpp"
#include "daemon/agent/process_tree.hpp"
#include "daemon/agent/sensors.hpp"
#include "daemon/agent/supervisor.hpp"
#include "daemon/agent/virtual_names.hpp"
#include "daemon/io/process.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

using namespace std::chrono_literals;

/// An idle supervisor saves the next job a fork, for this long.
constexpr Milliseconds idle_lifetime = 2s;
constexpr Milliseconds growth_interval = 10ms;

std::string lock_path(const Home& home) { return home.agent_folder() + "/lock"; }

class Agent {
 public:
  Agent(const Home& home, Descriptor link)
      : home_(home),
        server_(loop_, std::move(link),
                {[this](Message message) { from_server(std::move(message)); }, [this] { loop_.stop(); }}),
        retirement_(loop_, [this] { retire_idle(); }),
        growth_(loop_, [this] { start_queued(std::max(plenty_, queued_.size() / 16)); }),
        reporting_(loop_, [this] { take_readings(); }) {}

  void run() { loop_.run(); }

 private:
  struct Supervisor {
    std::optional<Connection> connection;
    /// Its run, until the server has committed the end of that.
    std::optional<RunKey> key;
    bool ended = false;
  };

  void from_server(Message message) {
    std::visit(
        Overloaded{[&](Briefing& briefing) { take(std::move(briefing)); },
                   [&](Launch& launch) { queue(std::move(launch)); }, [&](const Forget& order) { forget(order.key); },
                   [&](const StartTask& task) { start_task(task, message); },
                   [&](const auto& order) {
                     const std::uint32_t* number = nullptr;
                     if constexpr (requires { order.key; }) number = supervisor_of(order.key);
                     if constexpr (requires { order.channel; }) number = find_in(channels_, order.channel);
                     if (number != nullptr) to_supervisor(*number, message);
                   }},
        message);
  }

  /// A run that is given an order cannot wait for its turn any longer.
  const std::uint32_t* supervisor_of(const RunKey& key) {
    if (queued_.contains(key)) start(key);
    return find_in(runs_, key);
  }

  void take(Briefing briefing) {
    const bool first = !briefing_;
    briefing_ = std::move(briefing);
    sensors_.clear();
    if (first) introduce_itself();
    for (const std::string& program : briefing_->sensors) sensors_.emplace_back(loop_, program, [this] { report(); });
    take_readings();
  }

  void introduce_itself() {
    Hello hello{briefing_->nodes, detect_hardware(), boot_id()};
    if (briefing_->virtual_nodes) {
      hello.hardware.cores.clear();
      hello.hardware.gpus = 0;
      try {
        enter_virtual_names(hello.nodes, briefing_->server_name, home_.agent_folder() + "/hosts");
      } catch (const std::system_error& error) {
        log("virtual nodes run under this machine's own name: {}", error.what());
      }
    }
    const std::vector<Message> news = adopt(hello.boot);
    for (const auto& [key, number] : runs_) hello.runs.push_back(key);
    server_.send(hello);
    for (const Message& message : news) server_.send(message);
  }

  /// Takes over the supervisors of an earlier agent, and returns what they have to say.
  std::vector<Message> adopt(const std::string& boot) {
    const std::string boot_file = home_.agent_folder() + "/boot";
    const bool rebooted = read_file_if_present(boot_file) != boot;
    std::vector<Message> news;
    for (const std::uint32_t number : SupervisorFiles::all(home_)) {
      next_number_ = std::max(next_number_, number + 1);
      const SupervisorFiles files(home_, number);
      // It answers only once it has acted on all that the earlier agent sent; or it exits, and its record says all.
      Descriptor socket = connect_to(files.socket);
      std::optional<Message> word = socket ? receive_one(socket) : std::nullopt;
      if (word) {
        connect(number, std::move(socket));
      } else if (word = files.read_record(); word && std::holds_alternative<Progress>(*word)) {
        word = rebooted ? std::nullopt : std::optional<Message>(orphaned(std::get<Progress>(*word)));
      }
      if (!word) {
        files.remove();
        continue;
      }
      const auto* report = std::get_if<Report>(&*word);
      assign(number, report != nullptr ? report->key : std::get<Progress>(*word).key).ended = report != nullptr;
      news.push_back(std::move(*word));
    }
    if (rebooted) write_file(boot_file, boot, 0600);
    return news;
  }

  /// Reads one message and not a byte more, since a `Connection` goes on from there.
  static std::optional<Message> receive_one(const Descriptor& socket) {
    FrameReader reader;
    for (char byte = 0; ::read(socket.get(), &byte, 1) == 1;) {
      reader.append({&byte, 1});
      if (std::optional<Message> message = reader.next()) return message;
    }
    return std::nullopt;
  }

  static Report orphaned(const Progress& progress) {
    if (progress.session != 0) ProcessTree::kill_session(progress.session);
    return {progress.key,
            progress.session,
            progress.usage,
            {.cause = Outcome::Cause::lost, .message = "its supervisor was killed"},
            current_time()};
  }

  void connect(std::uint32_t number, Descriptor socket) {
    supervisors_[number].connection.emplace(
        loop_, std::move(socket),
        Connection::Handlers{[this, number](const Message& message) { from_supervisor(number, message); },
                             [this, number] { lose(number); }});
  }

  Supervisor& assign(std::uint32_t number, const RunKey& key) {
    runs_[key] = number;
    Supervisor& supervisor = supervisors_[number];
    supervisor.key = key;
    supervisor.ended = false;
    return supervisor;
  }

  /// In a burst of short jobs a supervisor comes free sooner than one is forked, so beyond a few for each core more
  /// are made only while none comes free.
  void queue(Launch launch) {
    const RunKey key = launch.key;
    if (runs_.contains(key)) return;
    const bool at_once = launch.main.channel || !idle_.empty() || supervisors_.size() < plenty_;
    if (queued_.empty() && !at_once) growth_.fire_in(growth_interval);
    queued_.emplace(key, std::move(launch));
    at_once ? start(key) : turns_.push_back(key);
  }

  void start_queued(std::size_t count) {
    for (; count > 0 && !turns_.empty(); turns_.pop_front()) {
      if (!queued_.contains(turns_.front())) continue;
      start(turns_.front());
      --count;
    }
    queued_.empty() ? growth_.cancel() : growth_.fire_in(growth_interval);
  }

  void start(const RunKey& key) {
    Message message = std::move(queued_.extract(key).mapped());
    const Launch& launch = std::get<Launch>(message);
    if (idle_.empty()) {
      try {
        const std::uint32_t number = next_number_++;
        connect(number, start_supervisor(home_, {home_, number}));
        idle_.push_back(number);
      } catch (const std::system_error& error) {
        const Outcome outcome{.cause = Outcome::Cause::node_failed, .message = error.what()};
        return server_.send(Report{.key = launch.key, .outcome = outcome, .ended = current_time()});
      }
    }
    const std::uint32_t number = idle_.back();
    idle_.pop_back();
    assign(number, launch.key);
    if (launch.main.channel) channels_[*launch.main.channel] = number;
    to_supervisor(number, message);
  }

  void start_task(const StartTask& task, const Message& message) {
    const std::uint64_t channel = task.program.channel.value_or(0);
    const std::uint32_t* number = supervisor_of(task.key);
    if (number == nullptr || supervisors_.at(*number).ended) return server_.send(job_has_ended(channel));
    channels_[channel] = *number;
    to_supervisor(*number, message);
  }

  static Closed job_has_ended(std::uint64_t channel) {
    return {channel, {.cause = Outcome::Cause::lost, .message = "the job has ended"}};
  }

  void to_supervisor(std::uint32_t number, const Message& message) {
    Supervisor& supervisor = supervisors_.at(number);
    if (supervisor.connection && !supervisor.ended) supervisor.connection->send(message);
  }

  void from_supervisor(std::uint32_t number, const Message& message) {
    if (const auto* closed = std::get_if<Closed>(&message)) channels_.erase(closed->channel);
    if (std::holds_alternative<Report>(message)) {
      supervisors_.at(number).ended = true;
      std::erase_if(channels_, [&](const auto& entry) {
        if (entry.second == number) server_.send(job_has_ended(entry.first));
        return entry.second == number;
      });
    }
    server_.send(message);
  }

  void lose(std::uint32_t number) {
    Supervisor& supervisor = supervisors_.at(number);
    supervisor.connection.reset();
    if (!supervisor.key) {
      std::erase(idle_, number);
      return remove(number);
    }
    if (supervisor.ended) return;
    const Message record = SupervisorFiles(home_, number).read_record().value_or(Progress{*supervisor.key});
    const auto* report = std::get_if<Report>(&record);
    const auto* progress = std::get_if<Progress>(&record);
    if (report != nullptr && report->key == *supervisor.key) return from_supervisor(number, record);
    from_supervisor(number, orphaned(progress != nullptr ? *progress : Progress{*supervisor.key}));
  }

  void forget(const RunKey& key) {
    const auto entry = runs_.extract(key);
    if (!entry) return;
    Supervisor& supervisor = supervisors_.at(entry.mapped());
    supervisor.key.reset();
    if (!supervisor.connection) return remove(entry.mapped());
    idle_.push_back(entry.mapped());
    if (!queued_.empty()) start_queued(1);
    if (!std::exchange(retirement_is_due_, true)) retirement_.fire_in(idle_lifetime);
  }

  void retire_idle() {
    retirement_is_due_ = false;
    for (const std::uint32_t number : std::exchange(idle_, {})) remove(number);
  }

  void remove(std::uint32_t number) {
    supervisors_.erase(number);
    SupervisorFiles(home_, number).remove();
  }

  void take_readings() {
    for (Sensor& sensor : sensors_) sensor.ask();
    report();
    reporting_.fire_in(briefing_->report_interval);
  }

  void report() {
    Readings readings{measure_load()};
    for (const Sensor& sensor : sensors_) {
      for (const auto& [host, values] : sensor.values()) readings.sensed[host].insert(values.begin(), values.end());
    }
    server_.send(readings);
  }

  const Home& home_;
  Loop loop_;
  Connection server_;
  Timer retirement_;
  Timer growth_;
  Timer reporting_;
  std::optional<Briefing> briefing_;
  std::list<Sensor> sensors_;

  std::map<std::uint32_t, Supervisor> supervisors_;
  std::map<RunKey, std::uint32_t> runs_;
  std::map<std::uint64_t, std::uint32_t> channels_;
  std::vector<std::uint32_t> idle_;
  /// Launches that wait for a supervisor, and the order in which they came.
  std::map<RunKey, Launch> queued_;
  std::deque<RunKey> turns_;
  const std::size_t plenty_ = 4 * std::size_t{std::max(std::thread::hardware_concurrency(), 1U)};
  std::uint32_t next_number_ = 1;
  bool retirement_is_due_ = false;
};

}  // namespace

void run_agent(const Home& home, Descriptor link) {
  become_daemon();
  ::prctl(PR_SET_NAME, "oneq-agent");
  make_folder(home.agent_folder(), 0700);
  make_folder(home.spool(), 0711);
  make_folder(home.undelivered(), 0711);
  const Descriptor lock = open_file(lock_path(home), O_RDWR | O_CREAT);
  if (!lock_file(lock, 30s)) refuse("another agent is still running in {}", home.path);
  Agent(home, std::move(link)).run();
}

bool await_agent_exit(const Home& home, Milliseconds patience) {
  const Descriptor lock(::open(lock_path(home).c_str(), O_RDWR | O_CLOEXEC));
  return !lock || lock_file(lock, patience);
}

}  // namespace oneq
