// A whole cluster in one process: the real core, scheduler and store, with machines, links and clocks that fail.
//
//   cluster-simulation FIRST_SEED COUNT [--hasty-server]
//
// With one seed it prints every step. A hasty server answers before it commits, which must be caught.
#include <fmt/format.h>

#include <random>

#include "compat/submitting.hpp"
#include "daemon/server/cluster.hpp"
#include "protocol/framing.hpp"
#include "tests/simulation/machine.hpp"

namespace oneq::simulation {
namespace {

constexpr int steps_in_a_run = 400;
constexpr Amount licences = 3;

template <class... Args>
void promise(bool kept, fmt::format_string<Args...> format, Args&&... args) {
  if (!kept) throw std::logic_error(fmt::format(format, std::forward<Args>(args)...));
}

std::string name_of(const RunKey& key) { return fmt::format("{}[{}]#{}", number(key.job), key.task, key.attempt); }

class World {
 public:
  World(unsigned seed, bool verbose, bool hasty) : dice_(seed), verbose_(verbose), hasty_(hasty) {
    event::Reconfigure set_up{.site = cluster_.state().site};
    set_up.site->policy.global_consumables["licence"] = {licences};
    for (const char* name : {"a", "b", "c", "d"}) {
      set_up.nodes.push_back({.name = name, .declared = {.slots = 1 + roll(3)}});
      machines_.emplace_back(Machine{name}).introduce_itself();
    }
    cluster_.apply(std::move(set_up));
    commit();
  }

  void run() {
    struct Step {
      std::string_view name;
      unsigned weight;
      void (World::*act)(Machine&);
    };
    static constexpr std::array<Step, 15> steps{{{"submit", 10, &World::submit},
                                                 {"commit", 20, &World::commit_step},
                                                 {"orders arrive", 22, &World::deliver_orders},
                                                 {"reports arrive", 22, &World::deliver_reports},
                                                 {"a run ends", 10, &World::finish_a_run},
                                                 {"a message is repeated", 3, &World::repeat},
                                                 {"a user steps in", 3, &World::intervene},
                                                 {"a link is cut", 2, &World::cut},
                                                 {"the server sees a link drop", 3, &World::notice_cut},
                                                 {"an agent dials", 6, &World::dial},
                                                 {"a machine restarts", 1, &World::reboot},
                                                 {"a machine is declared gone", 1, &World::declare_gone},
                                                 {"the server crashes", 2, &World::crash},
                                                 {"time passes", 3, &World::pass_time},
                                                 {"the clock is stepped", 1, &World::step_clock}}};
    std::vector<const Step*> urn;
    for (const Step& step : steps) urn.insert(urn.end(), step.weight, &step);
    for (int count = 0; count < steps_in_a_run; ++count) {
      const Step& step = *urn[roll(urn.size())];
      Machine& machine = machines_[roll(machines_.size())];
      trace("{} ({})", step.name, machine.name);
      (this->*step.act)(machine);
      check();
    }
    drain();
  }

  [[nodiscard]] std::size_t starts() const { return started_.size(); }

 private:
  std::uint32_t roll(std::size_t sides) { return dice_() % sides; }
  [[nodiscard]] const State& state() const { return cluster_.state(); }

  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (verbose_) fmt::print("{}\n", fmt::format(format, std::forward<Args>(args)...));
  }

  void submit(Machine& /*any*/) {
    Proposal job{.description = {.name = "job", .rerunnable = roll(2) == 0, .script_name = "true", .is_command = true}};
    const std::uint32_t hosts = roll(3) == 0 ? 1 + roll(3) : 1;
    job.demand = {
        .owner = roll(2) == 0 ? "ada" : "bob", .queue = "batch", .request = {{{hosts, hosts}}, Spread::scatter}};
    if (roll(2) == 0) job.demand.request.limits.walltime = 100 + roll(1000);
    if (roll(4) == 0) job.demand.request.job_wide["licence"] = 1 + roll(2);
    if (roll(5) == 0) job.description.array = ArraySpec{.tasks = IndexSet::first_n(2 + roll(3))};
    if (const Job* parent = any_job(); parent != nullptr && roll(6) == 0) job.dependencies = {{.job = parent->id}};
    job.environment = cluster_.store().put_blob(encode(Settings{}));
    const std::string key = std::to_string(++submissions_);
    (hasty_ ? acknowledged_ : uncommitted_)[key] = JobId{state().next_job};
    cluster_.apply(event::Submit{std::move(job), cluster_.store().put_blob(""), key});
  }

  const Job* any_job() {
    return state().jobs.empty() ? nullptr : &std::next(state().jobs.begin(), roll(state().jobs.size()))->second.job;
  }

  void intervene(Machine& /*any*/) {
    const Job* job = any_job();
    const std::uint32_t choice = roll(4);
    if (job == nullptr) return;
    if (choice == 0) return cluster_.apply(event::Cancel{job->id, job->tasks().lowest(1 + roll(3)), "ada"});
    if (choice == 1) return cluster_.apply(event::Suspend{job->id, job->running, roll(2) == 0});
    if (choice == 2 && job->outline.rerunnable == true) return cluster_.apply(event::Requeue{job->id, job->running});
    Proposal changed = proposal_of(cluster_, *job);
    changed.demand.request.limits.walltime = roll(4) == 0 ? std::nullopt : std::optional<Amount>(50 + roll(2000));
    cluster_.apply(event::Amend{std::move(changed)});
  }

  void commit_step(Machine& /*any*/) { commit(); }

  void commit() {
    cluster_.schedule();
    const Cluster::Outbox outbox = cluster_.commit();
    acknowledged_.merge(uncommitted_);
    for (const auto& [key, run] : state().runs) allocations_.try_emplace(key, run.allocation);
    for (Machine& machine : machines_) {
      // What is sent on a link that the agent has given up never arrives.
      if (!machine.linked || !heard_on_this_link_.contains(machine.name)) continue;
      FrameReader reader;
      reader.append(setting_or(outbox.orders, machine.name));
      while (std::optional<Message> order = reader.next()) machine.to_agent.push_back(std::move(*order));
    }
  }

  void deliver_orders(Machine& machine) {
    for (std::uint32_t left = 1 + roll(4); left > 0 && !machine.to_agent.empty();
         --left, machine.to_agent.pop_front()) {
      const auto process = [&](const RunKey& key) { return find_in(machine.runs, key); };
      std::visit(Overloaded{[&](const Launch& launch) { start(machine, launch); },
                            [&](const StopRun& stop) {
                              if (process(stop.key) != nullptr) process(stop.key)->stopping = true;
                            },
                            [&](const SetLimits& set) {
                              if (process(set.key) != nullptr) process(set.key)->walltime = set.limits.walltime;
                            },
                            [&](const Forget& done) {
                              if (process(done.key) != nullptr && process(done.key)->report)
                                machine.runs.erase(done.key);
                            },
                            [](const auto& /*changes nothing that is checked*/) {}},
                 machine.to_agent.front());
    }
  }

  void start(Machine& machine, const Launch& launch) {
    if (machine.runs.contains(launch.key)) return;
    trace("  {} starts on {}", name_of(launch.key), machine.name);
    promise(started_.emplace(launch.key, machine.name).second, "{} ran twice on {}", name_of(launch.key), machine.name);
    promise(launch.key.attempt == 1 || find_job(cluster_, launch.key.job)->outline.rerunnable == true,
            "{} is not rerunnable, and ran again", name_of(launch.key));
    machine.runs[launch.key] = {launch.is_outpost, uptime_, launch.limits.walltime};
  }

  void deliver_reports(Machine& machine) {
    for (std::uint32_t left = 1 + roll(4); left > 0 && !machine.to_server.empty();
         --left, machine.to_server.pop_front()) {
      const Message& message = machine.to_server.front();
      if (const auto* hello = std::get_if<Hello>(&message)) {
        cluster_.leave(machine.name);
        cluster_.join(machine.name, "", *hello);
        heard_on_this_link_.insert(machine.name);
      } else {
        cluster_.hear(machine.name, message);
      }
      if (std::holds_alternative<Report>(message)) old_reports_[machine.name].push_back(message);
    }
  }

  void repeat(Machine& machine) {
    const std::vector<Message>& old = old_reports_[machine.name];
    if (!old.empty()) machine.say(old[roll(old.size())]);
    if (!machine.to_agent.empty()) machine.to_agent.push_front(Message(machine.to_agent.front()));
  }

  void finish_a_run(Machine& machine) {
    if (machine.runs.empty()) return;
    const auto& [key, process] = *std::next(machine.runs.begin(), roll(machine.runs.size()));
    if (roll(20) == 0 && !process.report) return machine.end(key, {.cause = Outcome::Cause::lost});
    finish(machine, key);
  }

  void finish(Machine& machine, const RunKey& key) {
    const Machine::Process& process = machine.runs.at(key);
    if (process.report || (process.is_outpost && !process.stopping)) return;
    trace("  {} ends on {}", name_of(key), machine.name);
    if (!process.stopping) succeeded_.insert(key);
    machine.end(key, {.signal = process.stopping && !process.is_outpost ? 15 : 0});
  }

  void cut(Machine& machine) {
    machine.cut();
    heard_on_this_link_.erase(machine.name);
  }

  void notice_cut(Machine& machine) {
    if (heard_on_this_link_.contains(machine.name) || !state().agents.contains(machine.name)) return;
    cluster_.leave(machine.name);
    machine.absent_since = uptime_;
  }

  void dial(Machine& machine) {
    if (!machine.linked) machine.introduce_itself();
  }

  void reboot(Machine& machine) {
    cut(machine);
    machine.runs.clear();
    old_reports_.erase(machine.name);
    ++machine.boots;
  }

  void declare_gone(Machine& machine) {
    reboot(machine);
    notice_cut(machine);
    cluster_.apply(event::NodeGone{state().find_machine(machine.name)->node.id, "it is gone"});
  }

  void crash(Machine& /*any*/) {
    cluster_.roll_back();
    uncommitted_.clear();
    for (Machine& machine : machines_) {
      // What was on its way to the agent may still arrive.
      deliver_orders(machine);
      cut(machine);
      machine.absent_since = uptime_;
    }
    for (const auto& [key, id] : acknowledged_) {
      const std::shared_ptr<const Job> job = find_job(cluster_, id);
      promise(job && job->submission_key == key, "job {} was acknowledged, and is lost", number(id));
    }
  }

  void pass_time(Machine& /*any*/) {
    // A message may be late, but a link on which it is minutes late has been given up.
    const Seconds passed{roll(3) == 0 ? 60 + roll(900) : roll(20)};
    for (Machine& machine : machines_) {
      if (passed > Seconds{20} && !machine.to_agent.empty()) cut(machine);
    }
    uptime_ += passed;
    now_ += passed;
    for (Machine& machine : machines_) {
      machine.pass_time(uptime_);
      if (!state().agents.contains(machine.name))
        cluster_.apply(event::Silent{machine.name, uptime_ - machine.absent_since});
    }
    cluster_.tick();
  }

  void step_clock(Machine& /*any*/) {
    now_ += std::chrono::hours{static_cast<int>(roll(49)) - 24};
    cluster_.tick();
  }

  void check() const {
    std::map<std::pair<JobId, Index>, std::uint32_t> live_attempts;
    for (const Machine& machine : machines_) {
      IndexSet taken;
      for (const auto& [key, process] : machine.runs) {
        if (process.report) continue;
        const std::uint32_t other = live_attempts.try_emplace({key.job, key.task}, key.attempt).first->second;
        promise(other == key.attempt, "{} runs beside attempt {}", name_of(key), other);
        const Allocation* allocation = process.stopping ? nullptr : find_in(allocations_, key);
        for (const Share& share : allocation != nullptr ? allocation->shares : std::vector<Share>{}) {
          if (share.host != machine.name) continue;
          promise((taken & share.slots).empty(), "{} shares a slot on {}", name_of(key), machine.name);
          taken |= share.slots;
        }
      }
    }
    Amount in_use = 0;
    for (const auto& [key, run] : state().runs) {
      for (const auto& [name, amount] : state().find_job(key.job)->demand->request.job_wide) in_use += amount;
    }
    promise(in_use <= licences, "{} licences are in use", in_use);
  }

  /// Once nothing fails any more, every job ends, and its record is true.
  void drain() {
    for (int round = 0; round < 2000 && !state().jobs.empty(); ++round) {
      for (Machine& machine : machines_) {
        dial(machine);
        while (!machine.to_server.empty()) deliver_reports(machine);
        commit();
        while (!machine.to_agent.empty()) deliver_orders(machine);
        for (const auto& [key, process] : machine.runs) finish(machine, key);
        check();
      }
      now_ += Seconds{60};
      cluster_.tick();
    }
    promise(state().jobs.empty(), "{} jobs never ended", state().jobs.size());
    for (const auto& [submission, id] : acknowledged_) {
      const std::shared_ptr<const Job> job = find_job(cluster_, id);
      promise(job && job->submission_key == submission, "job {} was acknowledged, and is lost", number(id));
      IndexSet successes;
      for (const Run& run : cluster_.store().past_runs(id, {0, unbounded})) {
        promise(!run.succeeded() || succeeded_.contains(run.key), "{} is said to have succeeded", name_of(run.key));
        if (run.succeeded()) successes |= IndexSet::of(run.key.task);
      }
      promise(successes == job->tasks() - job->failed, "job {} disagrees with its runs", number(id));
    }
  }

  std::mt19937 dice_;
  bool verbose_;
  bool hasty_;
  Time now_{Seconds{1'800'000'000}};
  Seconds uptime_{0};
  Home home_{"/server"};
  Cluster cluster_{home_, ":memory:", new_site(Dialect::torque, "head"), [] {}, [this] { return now_; }};
  std::vector<Machine> machines_;
  std::set<std::string> heard_on_this_link_;
  ByName<std::vector<Message>> old_reports_;
  int submissions_ = 0;
  /// By submission key.
  ByName<JobId> uncommitted_;
  ByName<JobId> acknowledged_;
  std::map<RunKey, Allocation> allocations_;
  std::set<std::pair<RunKey, std::string>> started_;
  std::set<RunKey> succeeded_;
};

}  // namespace
}  // namespace oneq::simulation

int main(int count, char** words) {
  if (count < 3) return std::fputs("usage: cluster-simulation FIRST_SEED COUNT [--hasty-server]\n", stderr), 2;
  const unsigned first = std::strtoul(words[1], nullptr, 10);
  const unsigned seeds = std::strtoul(words[2], nullptr, 10);
  std::size_t starts = 0;
  for (unsigned seed = first; seed < first + seeds; ++seed) {
    try {
      oneq::simulation::World world(seed, seeds == 1, count > 3);
      world.run();
      starts += world.starts();
    } catch (const std::exception& broken) {
      std::printf("seed %u: %s\nreplay it with: cluster-simulation %u 1\n", seed, broken.what(), seed);
      return 1;
    }
  }
  std::printf("%u seeds, %zu launches, no promise broken\n", seeds, starts);
}
