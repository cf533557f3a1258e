#include "daemon/agent/agent.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>

#include "base/folders.hpp"
#include "daemon/agent/examination.hpp"
#include "daemon/agent/hardware.hpp"
#include "daemon/agent/virtual_names.hpp"
#include "daemon/io/log.hpp"
#include "daemon/io/process.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

std::string lock_path(const Home& home) { return home.agent_folder() + "/lock"; }

}  // namespace

NodeAgent::NodeAgent(Loop& loop, const Home& home, MachineOptions options)
    : loop_(loop),
      home_(home),
      options_(std::move(options)),
      journal_(home),
      reporting_(loop, [this] { take_readings(); }),
      withholding_(loop, [this] {
        for (const Report& report : std::exchange(withheld_, {})) tell(report);
      }) {}

void NodeAgent::serve(Connection* server) {
  server_ = server;
  introduced_ = false;
}

void NodeAgent::take(Message message) {
  if (auto* briefing = std::get_if<Briefing>(&message)) return take_briefing(std::move(*briefing));
  if (const auto* examination = std::get_if<Examination>(&message))
    return tell(Closed{examination->channel, {.message = join(examine_machine(home_, *examination), "\n")}});
  if (auto* launch = std::get_if<Launch>(&message)) {
    journal_.note_launch(launch->key, std::exchange(launch->dossier, {}));
    if (options_.never_binds) launch->main.threads = {};
  }
  if (auto* task = std::get_if<StartTask>(&message); task != nullptr && options_.never_binds)
    task->program.threads = {};
  if (supervisors_) supervisors_->take(std::move(message));
}

void NodeAgent::take_briefing(Briefing briefing) {
  const std::optional<Briefing> before = std::exchange(briefing_, std::move(briefing));
  if (!before) start_work();
  if (!before || before->sensors != briefing_->sensors) {
    sensors_.clear();
    for (const std::string& program : briefing_->sensors) sensors_.emplace_back(loop_, program, [this] { report(); });
  }
  if (briefing_->health_check.empty()) {
    health_check_.reset();
    fault_ = "";
  } else if (!before || before->health_check != briefing_->health_check ||
             before->health_interval != briefing_->health_interval) {
    health_check_.emplace(loop_, briefing_->health_check, briefing_->health_interval, [this](std::string fault) {
      fault_ = std::move(fault);
      if (!introduced_) return introduce_itself();
      tell(Health{*fault_});
    });
  }
  if (!fault_) return;  // no job comes before the first check
  if (!introduced_) return introduce_itself();
  tell(Health{*fault_});
  take_readings();
}

void NodeAgent::start_work() {
  hardware_ = detect_hardware();
  for (const std::string& property : options_.properties) add_once(hardware_.properties, property);
  if (options_.cores && *options_.cores < hardware_.cores.size()) hardware_.cores.resize(*options_.cores);
  hardware_.memory = std::min(hardware_.memory, options_.memory.value_or(hardware_.memory));
  if (briefing_->virtual_nodes) {
    hardware_.cores.clear();
    hardware_.gpus = 0;
    try {
      enter_virtual_names(briefing_->nodes, briefing_->server_name, home_.agent_folder() + "/hosts");
    } catch (const std::system_error& error) {
      log_problem("virtual nodes run under this machine's own name: {}", error.what());
    }
  }
  supervisors_.emplace(loop_, home_, [this](const Message& message) { pass_on(message); });
}

void NodeAgent::introduce_itself() {
  if (server_ == nullptr) return;
  Hello hello{briefing_->nodes, hardware_, boot_id(), supervisors_->runs(), home_.path, options_.groups};
  if (briefing_->wants_journal) hello.journal = journal_.contents();
  if (options_.lifetime)
    hello.lifetime = *options_.lifetime - std::chrono::ceil<Seconds>(std::chrono::steady_clock::now() - started_);
  hello.slots = options_.cores.value_or(hardware_.cores.size());
  hello.fault = *fault_;
  introduced_ = true;
  tell(hello);
  supervisors_->repeat_news();
  take_readings();
}

void NodeAgent::tell(const Message& message) {
  if (const auto* ended = std::get_if<Report>(&message)) journal_.note_end(*ended);
  if (introduced_) server_->send(message);
}

void NodeAgent::pass_on(const Message& message) {
  const auto* report = std::get_if<Report>(&message);
  // A job may die of the machine's SIGTERM before the agent gets its own. That is the loss of a node, not a job's end.
  if (report == nullptr || !options_.is_transient ||
      (report->outcome.signal != SIGTERM && report->outcome.exit_code != 128 + SIGTERM)) {
    return tell(message);
  }
  withheld_.push_back(*report);
  withholding_.fire_within(Seconds{1});
}

void NodeAgent::take_readings() {
  for (Sensor& sensor : sensors_) sensor.ask();
  report();
  reporting_.fire_in(briefing_->report_interval);
}

void NodeAgent::report() {
  Readings readings{measure_load()};
  for (const Sensor& sensor : sensors_) {
    for (const auto& [host, values] : sensor.values()) readings.sensed[host].insert(values.begin(), values.end());
  }
  tell(readings);
}

Descriptor claim_agent_home(const Home& home, Milliseconds patience) {
  become_daemon();
  make_folder(home.agent_folder(), 0700);
  make_folder(home.spool(), 0711);
  make_folder(home.undelivered(), 0711);
  Descriptor lock = open_file(lock_path(home), O_RDWR | O_CREAT);
  if (!lock_file(lock, patience)) refuse("another agent is running in {}; give this one its own ONEQ_HOME", home.path);
  return lock;
}

void run_local_agent(const Home& home, Descriptor link) {
  ::prctl(PR_SET_NAME, "oneq-agent");
  const Descriptor lock = claim_agent_home(home, Seconds{30});
  Loop loop;
  NodeAgent agent(loop, home, {});
  Connection server(loop, std::move(link),
                    {[&](Message message) { agent.take(std::move(message)); }, [&] { loop.stop(); }});
  agent.serve(&server);
  loop.run();
}

bool await_agent_exit(const Home& home, Milliseconds patience) {
  const Descriptor lock(::open(lock_path(home).c_str(), O_RDWR | O_CLOEXEC));
  return !lock || lock_file(lock, patience);
}

}  // namespace oneq
