// Times the scheduler's decisions on a full cluster with a long queue, without a server around it.
//
//   scheduler-bench NODES JOBS REQUESTS
//
// The nodes have 16 slots and form sets of 20. Each of 200 users draws on all the requests.
#include <fmt/format.h>
#include <sys/resource.h>

#include <random>

#include "tests/unit/rig.hpp"

namespace oneq {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_for(const std::function<void()>& action) {
  const Clock::time_point start = Clock::now();
  action();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// A third each: slots on one host, whole hosts within any one set, and hosts of a named set.
Request request_number(unsigned number, unsigned sets) {
  std::minstd_rand dice(number + 1);
  dice.discard(3);
  Request request{.chunks = {{.slots = 1U << (dice() % 5)}}, .spread = Spread::scatter};
  Chunk& chunk = request.chunks[0];
  if (number % 3 > 0) chunk.least = chunk.most = 2 + dice() % 7;
  if (number % 3 == 1) chunk.slots = 16;
  if (number % 3 == 1) request.sets = {.by = SetChoice::By::label};
  if (number % 3 == 2)
    chunk.where.require({.kind = Condition::Kind::label, .name = fmt::format("set{}", dice() % sets)});
  chunk.memory = chunk.slots * gibibyte * static_cast<Amount>(1 + dice() % 4) + number;
  request.limits.walltime = 600 * (1 + dice() % 144);
  return request;
}

void measure(unsigned nodes, unsigned jobs, unsigned requests) {
  std::string file;
  for (unsigned node = 0; node < nodes; ++node) file += fmt::format("n{} np=16 set{}\n", node, node / 20);
  testing::Rig rig(file, {.memory = 64 * gibibyte});
  std::mt19937 dice(1);
  unsigned submitted = 0;
  const auto top_up = [&] {
    for (; rig.state.jobs.size() - rig.state.runs.size() < jobs; ++submitted) {
      Demand demand{.owner = fmt::format("user{}", dice() % 200),
                    .queue = "batch",
                    .request = request_number(submitted % requests, nodes / 20)};
      rig.apply(event::Submit{{.demand = std::move(demand)}});
    }
  };
  std::multimap<Time, RunKey> ends;
  rig.on_effects = [&](const Effects& effects) {
    for (const Order& order : effects.orders) {
      const auto length = (rig.state.due(order.key) - rig.now).count();
      ends.emplace(rig.now + Milliseconds{1 + dice() % length}, order.key);
    }
  };
  const auto decide = [&] {
    Scheduler::Pass pass(rig.scheduler, rig.now);
    while (auto start = pass.next()) rig.apply(std::move(*start));
  };
  top_up();
  const double filling = milliseconds_for(decide);
  std::vector<double> decisions;
  const Clock::time_point deadline = Clock::now() + Seconds{20};
  while (decisions.size() < 3000 && Clock::now() < deadline) {
    top_up();
    const auto end = ends.extract(ends.begin());
    rig.now = end.key();
    decisions.push_back(milliseconds_for([&] {
      rig.apply(event::Ended{.key = end.mapped(), .at = rig.now});
      decide();
    }));
  }
  std::ranges::sort(decisions);
  const double full = milliseconds_for([&] { rig.apply(event::Tick{}), decide(); });
  const double afresh = milliseconds_for([&] { rig.apply(event::Reconfigure{}), decide(); });
  Amount busy = 0;
  for (unsigned node = 0; node < nodes; ++node) busy += rig.state.ledger().slots_of(node).used;
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  fmt::print("{} classes, {} runs, {:.1f}% of slots busy, filled in {:.0f} ms\n", rig.state.backlog.class_count(),
             rig.state.runs.size(), busy / nodes / 0.16, filling);
  fmt::print("after an end: median {:.2f} ms, 99th percentile {:.2f} ms (of {})\n", decisions[decisions.size() / 2],
             decisions[decisions.size() * 99 / 100], decisions.size());
  fmt::print("full pass {:.1f} ms, after a change of configuration {:.0f} ms; {} MB\n", full, afresh,
             usage.ru_maxrss / 1024);
}

}  // namespace
}  // namespace oneq

int main(int count, char** words) try {
  if (count != 4) return std::fputs("usage: scheduler-bench NODES JOBS REQUESTS\n", stderr), 2;
  oneq::measure(std::stoul(words[1]), std::stoul(words[2]), std::stoul(words[3]));
  std::fflush(stdout);
  std::_Exit(0);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
