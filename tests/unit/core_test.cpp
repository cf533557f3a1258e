#include "encoding/encoding.hpp"
#include "tests/unit/rig.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {
namespace {

Request one_slot() { return {.chunks = {{}}}; }

/// Random events on a cluster whose every change also goes to a store.
class Exercise {
 public:
  explicit Exercise(unsigned seed) : dice_(seed), rig_("n[1-3] np=3 gpus=1\nn4 np=1\n"), store_(":memory:") {
    rig_.change_site([](Site& site) {
      site.resources = {{.name = "licence", .consumed = Resource::Consumed::per_job}};
      site.global_resources["licence"] = {2, "2"};
    });
    for (const auto& [id, machine] : rig_.state.machines) store_.put(machine.node);
    store_.put(rig_.state.site, 1);
    rig_.on_effects = [this](const Effects& effects) {
      for (const JobId id : effects.jobs) store_.put(effects.job(rig_.state, id));
      for (const RunKey& key : effects.runs) store_.put(effects.run(rig_.state, key));
      for (const Order& order : effects.orders) {
        if (order.kind == Order::Kind::launch) REQUIRE(launched_.insert(order.key).second);
      }
    };
  }

  void step() {
    const State& state = rig_.state;
    const std::uint32_t choice = dice_.between(0, 9);
    if (choice < 3 || state.jobs.empty()) {
      submit();
    } else if (choice < 7 && !launched_.empty()) {
      const RunKey key = state.runs.empty() || choice == 3 ? dice_.one_of(launched_) : dice_.one_of(state.runs).first;
      rig_.apply(event::Ended{.key = key,
                              .outcome = {.exit_code = dice_.chance(0.2) ? 1 : 0},
                              .sequel = dice_.chance(0.1) ? Sequel::requeue : Sequel::finish});
    } else if (const JobId id = dice_.one_of(state.jobs).first; choice < 9) {
      rig_.apply(event::SetHold{id, IndexSet::first_n(2), Hold::user, dice_.chance(0.4)});
    } else {
      rig_.apply(event::Cancel{id, IndexSet::first_n(dice_.between(1, 4)), "ada", dice_.chance(0.5)});
    }
    rig_.schedule();
  }

  void check_nothing_is_given_out_twice() const {
    std::map<NodeId, std::set<Index>> slots;
    std::map<NodeId, Amount> memory;
    std::map<NodeId, std::uint64_t> gpus;
    Amount licences = 0;
    for (const auto& [key, run] : rig_.state.runs) {
      const Request& request = rig_.state.find_job(key.job)->demand->request;
      licences += static_cast<Amount>(request.job_wide.size());
      for (const Share& share : run.allocation.shares) {
        const Node& node = rig_.state.machines.at(share.node).node;
        for (const Index slot : share.slots.elements())
          REQUIRE((slot < node.declared.slots && slots[share.node].insert(slot).second));
        REQUIRE((memory[share.node] += share.pieces * request.chunks[share.chunk].memory) <= node.total_memory());
        REQUIRE((gpus[share.node] += share.gpus.size()) <= node.gpus());
      }
    }
    REQUIRE(licences <= 2);
  }

  void check_the_store_gives_the_same_state() {
    State restored;
    restore(restored, store_.load().value(), rig_.now);
    REQUIRE(restored.next_job == rig_.state.next_job);
    REQUIRE(restored.jobs.size() == rig_.state.jobs.size());
    const std::vector<const Job*> indexed = rig_.state.job_index.named("", false);
    REQUIRE(std::ranges::equal(indexed, rig_.state.jobs, {}, {}, [](const auto& entry) { return &entry.second.job; }));
    REQUIRE(indexed == rig_.state.job_index.named("", true));
    for (const auto& [id, live] : rig_.state.jobs) {
      REQUIRE(encode(restored.jobs.at(id).job) == encode(live.job));
      REQUIRE(restored.jobs.at(id).ready == live.ready);
    }
    for (const auto& [key, run] : rig_.state.runs) {
      for (const auto& [meter, amount] :
           Tab(restored.layout(), *restored.find_job(key.job)->demand, run.allocation).amounts)
        REQUIRE(restored.ledger().gauge(meter).releases == rig_.state.ledger().gauge(meter).releases);
    }
  }

 private:
  void submit() {
    const std::uint32_t pieces = dice_.between(1, 3);
    Request request{.chunks = {{pieces, pieces + dice_.between(0, 1), dice_.between(1, 2),
                                dice_.between(0, 3) * gibibyte, dice_.chance(0.1) ? 1U : 0U}},
                    .spread = static_cast<Spread>(dice_.between(0, 3))};
    if (dice_.chance(0.3)) request.job_wide["licence"] = 1;
    Proposal job;
    if (dice_.chance(0.3)) job.description.array = ArraySpec{1, 1, IndexSet::first_n(4)};
    if (dice_.chance(0.3) && !rig_.state.jobs.empty()) {
      job.dependencies = {{static_cast<Dependency::On>(dice_.between(0, 4)), dice_.one_of(rig_.state.jobs).first}};
    }
    rig_.submit(std::move(request), std::move(job));
  }

  Dice dice_;
  Rig rig_;
  Store store_;
  std::set<RunKey> launched_;
};

}  // namespace

TEST_CASE("whatever happens, nothing is given out twice and the store keeps up") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    INFO("seed " << seed);
    Exercise exercise(seed);
    for (int step = 0; step < 100; ++step) {
      exercise.step();
      exercise.check_nothing_is_given_out_twice();
      if (step % 10 == 0) exercise.check_the_store_gives_the_same_state();
    }
  }
}

TEST_CASE("a run that its agent never heard of is launched again only on the same boot") {
  const bool rebooted = GENERATE(false, true);
  Rig rig("n1\n");
  const JobId id = rig.submit(one_slot(), {.description = {.rerunnable = true}});
  rig.schedule();
  const Effects effects = rig.apply(event::AgentJoined{{"", {"n1"}, {}, rebooted ? "another boot" : "boot"}});
  CHECK(std::ranges::count(effects.orders, Order::Kind::launch, &Order::kind) == (rebooted ? 0 : 1));
  rig.schedule();
  CHECK(rig.state.find_run(id, 0)->key.attempt == (rebooted ? 2 : 1));
}

TEST_CASE("a failure ends a long chain of jobs that needed success") {
  Rig rig("n1\n");
  JobId last = rig.submit(one_slot());
  for (int link = 0; link < 20000; ++link)
    last = rig.submit(one_slot(), {.dependencies = {{Dependency::On::success, last}}});
  rig.schedule();
  const Effects effects = rig.apply(event::Ended{.key = {JobId{1}, 0, 1}, .outcome = {.exit_code = 1}});
  CHECK(rig.state.jobs.empty());
  CHECK_THAT(effects.finished_jobs.at(last).remark, Contains("can no longer happen"));
}

TEST_CASE("each job that waits for an array goes on just when what it waits for has happened") {
  using On = Dependency::On;
  constexpr Index size = 12;
  Dice dice(GENERATE(range(0U, 40U)));
  Rig rig("n1 np=3\n");
  Proposal array;
  array.description.array = ArraySpec{1, 1, IndexSet::first_n(size)};
  const JobId parent = rig.submit(one_slot(), array);
  std::map<JobId, Dependency> waiters;
  for (int count = 0; count < 60; ++count) {
    Proposal job{.description = {.hold = true}, .dependencies = {{static_cast<On>(dice.between(0, 3)), parent}}};
    if (dice.chance(0.6)) {
      job.dependencies[0].task = dice.between(0, size - 1);
    } else if (dice.chance(0.7)) {
      job.dependencies[0].count = dice.between(1, size);
    }
    waiters[rig.submit(one_slot(), job)] = job.dependencies[0];
  }
  std::map<On, std::set<Index>> seen;
  // Holds leave gaps among the tasks that wait.
  for (Index task = 0; task < size; ++task) rig.apply(event::SetHold{parent, IndexSet::of(task), Hold::user, true});
  while (seen[On::end].size() < size) {
    rig.apply(event::SetHold{parent, IndexSet::of(dice.between(0, size - 1)), Hold::user, false});
    rig.schedule();
    for (const auto& [key, run] : rig.state.runs) seen[On::start].insert(key.task);
    if (!rig.state.runs.empty() && dice.chance(0.5)) {
      const RunKey key = dice.one_of(rig.state.runs).first;
      const bool fails = dice.chance(0.3);
      rig.apply(event::Ended{.key = key, .outcome = {.exit_code = fails ? 1 : 0}});
      for (const On on : {On::end, fails ? On::failure : On::success}) seen[on].insert(key.task);
    }
    for (const auto& [id, awaited] : waiters) {
      const auto among = [&task = awaited.task](const std::set<Index>& tasks) {
        return task ? tasks.count(*task) : tasks.size();
      };
      const std::size_t total = awaited.task ? 1 : size;
      const std::size_t needed = awaited.count.value_or(total);
      const LiveJob* live = find_in(rig.state.jobs, id);
      REQUIRE((live == nullptr) == (among(seen[awaited.on]) + total - among(seen[On::end]) < needed));
      if (live != nullptr) REQUIRE(live->unmet.empty() == (among(seen[awaited.on]) >= needed));
    }
  }
}

TEST_CASE("equal demands are kept once, and not for long after their jobs") {
  Rig rig("n1\n");
  Request request = one_slot();
  for (int job = 0; job < 2000; ++job) {
    request.limits.walltime = 1 + job % 1000;
    rig.submit(request);
  }
  CHECK(rig.state.demands.size() == 1000);
  CHECK(rig.state.backlog.class_count() == 1000);
  for (std::uint64_t job = 1; job <= 2000; ++job) rig.apply(event::Cancel{JobId{job}, IndexSet::of(0), "ada"});
  CHECK(rig.state.demands.size() < 200);
}

TEST_CASE("jobs cannot be made to wait for each other") {
  Rig rig("n1\n");
  const JobId first = rig.submit(one_slot());
  const JobId second = rig.submit(one_slot(), {.dependencies = {{Dependency::On::end, first}}});
  CHECK_THROWS_WITH(rig.apply(event::Amend{{.dependencies = {{Dependency::On::end, second}}, .id = first}}),
                    Contains("each other"));
}

}  // namespace oneq::testing
