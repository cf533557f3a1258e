#include <ranges>

#include "parsers/maui.hpp"
#include "tests/unit/submissions.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {
namespace {

using namespace std::chrono_literals;

constexpr int set_count = 2;
constexpr int hosts_in_a_set = 3;
constexpr int slots_on_a_host = 4;
constexpr Amount memory_on_a_host = 8;
constexpr Amount licences = 3;

/// The cluster counted out by hand, with no ledger and no timeline.
class Reference {
 public:
  explicit Reference(const Rig& rig) : rig_(rig) {}

  struct Free {
    std::vector<Amount> slots = std::vector<Amount>(std::size_t{set_count} * hosts_in_a_set, slots_on_a_host);
    std::vector<Amount> memory = std::vector<Amount>(slots.size(), memory_on_a_host);
    Amount licence = licences;

    void take(const Request& request, const Allocation& allocation) {
      for (const Share& share : allocation.shares) {
        slots[static_cast<std::size_t>(share.node) - 1] -= share.pieces * request.chunks[0].slots;
        memory[static_cast<std::size_t>(share.node) - 1] -= share.pieces * request.chunks[0].memory / gibibyte;
      }
      for (const auto& [name, amount] : request.job_wide) licence -= amount;
    }

    [[nodiscard]] bool fits(const Request& request) const {
      const Chunk& chunk = request.chunks[0];
      std::array<std::uint32_t, set_count> hosts{};
      for (std::size_t host = 0; host < slots.size(); ++host)
        hosts.at(request.sets.by == SetChoice::By::label ? host / hosts_in_a_set : 0) +=
            slots[host] >= chunk.slots && memory[host] * gibibyte >= chunk.memory;
      return std::ranges::max(hosts) >= chunk.least &&
             (request.job_wide.empty() || request.job_wide.begin()->second <= licence);
    }
  };

  [[nodiscard]] const Request& request_of(JobId id) const { return rig_.state.find_job(id)->demand->request; }
  static Time end_of(const Request& request, Time start) {
    return start + Seconds{std::llround(*request.limits.walltime)};
  }

  [[nodiscard]] Free free_at(Time time) const {
    Free free;
    for (const auto& [key, run] : rig_.state.runs) {
      if (end_of(request_of(key.job), run.started) > time) free.take(request_of(key.job), run.allocation);
    }
    return free;
  }

  [[nodiscard]] Time earliest_start(JobId id) const {
    std::set<Time> times{rig_.now};
    for (const auto& [key, run] : rig_.state.runs) times.insert(end_of(request_of(key.job), run.started));
    return *std::ranges::find_if(times, [&](Time time) { return free_at(time).fits(request_of(id)); });
  }

  /// Whether a job could start now and leave the protected one its place.
  [[nodiscard]] bool could_fill_a_gap(JobId id, JobId first, const Plan& plan) const {
    Free free = free_at(rig_.now);
    if (end_of(request_of(id), rig_.now) > plan.start) {
      Free then = free_at(plan.start);
      then.take(request_of(first), plan.allocation);
      for (std::size_t host = 0; host < free.slots.size(); ++host) {
        free.slots[host] = std::min(free.slots[host], then.slots[host]);
        free.memory[host] = std::min(free.memory[host], then.memory[host]);
      }
      free.licence = std::min(free.licence, then.licence);
    }
    return free.fits(request_of(id));
  }

 private:
  const Rig& rig_;
};

Request random_request(Dice& dice) {
  const std::uint32_t hosts = dice.chance(0.6) ? 1 : dice.between(2, hosts_in_a_set);
  Request request{.chunks = {{hosts, hosts, dice.between(1, slots_on_a_host), dice.between(0, 5) * gibibyte}},
                  .spread = Spread::scatter,
                  .limits = {100.0 * dice.between(1, 9)}};
  if (dice.chance(0.5)) request.sets.by = SetChoice::By::label;
  if (dice.chance(0.2)) request.job_wide["licence"] = dice.between(1, 3);
  return request;
}

void end_run(Rig& rig, RunKey key) {
  rig.apply(event::Ended{.key = key, .at = rig.now});
  rig.schedule();
}

void check_pass(Rig& rig, std::map<JobId, Time>& promised, bool is_fifo) {
  const Reference reference(rig);
  const Reference::Free free = reference.free_at(rig.now);
  REQUIRE(std::min({std::ranges::min(free.slots), std::ranges::min(free.memory), free.licence}) >= 0);
  for (const auto& [key, run] : rig.state.runs) {
    const auto set = [](const Share& share) { return (static_cast<int>(share.node) - 1) / hosts_in_a_set; };
    const auto [lowest, highest] = std::ranges::minmax(run.allocation.shares, {}, set);
    if (reference.request_of(key.job).sets.by == SetChoice::By::label) REQUIRE(set(lowest) == set(highest));
    if (promised.contains(key.job)) REQUIRE(run.started <= promised.at(key.job));
  }
  std::vector<JobId> waiting;
  for (const auto& [id, live] : rig.state.jobs) {
    if (live.ticket) waiting.push_back(id);
  }
  if (waiting.empty()) return;
  if (is_fifo) {
    // The first in line never comes to start later than it once could have.
    const Time earliest = reference.earliest_start(waiting.front());
    REQUIRE(earliest > rig.now);
    REQUIRE(earliest <= promised.try_emplace(waiting.front(), earliest).first->second);
    promised[waiting.front()] = earliest;
  }
  const auto first =
      std::ranges::find_if(waiting, [&](JobId id) { return rig.scheduler.protected_plan(id) != nullptr; });
  for (const JobId id : waiting) {
    if (first == waiting.end() || id == *first) {
      REQUIRE(!free.fits(reference.request_of(id)));
    } else {
      REQUIRE(!reference.could_fill_a_gap(id, *first, *rig.scheduler.protected_plan(*first)));
    }
  }
}

}  // namespace

TEST_CASE("backfill agrees with a naive reference") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Rig rig("n[1-3] np=4 a\nn[4-6] np=4 b\n", {.memory = memory_on_a_host * gibibyte});
    const auto order = static_cast<JobOrder>(seed % 3);
    rig.change_site([&](Site& site) {
      site.order = order;
      site.policy.global_consumables["licence"] = {licences};
    });
    std::map<JobId, Time> promised;
    for (int step = 0; step < 150; ++step) {
      if (rig.state.runs.empty() || dice.chance(0.55)) {
        submit_as(rig, dice.one_of(Names{"ada", "bob", "cy"}), random_request(dice));
      } else {
        // Time moves no further than the first end that is due.
        const RunKey due = std::ranges::min(std::views::keys(rig.state.runs), {},
                                            [&](const RunKey& key) { return rig.state.due(key); });
        const bool is_early = dice.chance(0.5);
        rig.now = is_early ? rig.now + (rig.state.due(due) - rig.now) / 2 : rig.state.due(due);
        std::vector<RunKey> ending{is_early ? dice.one_of(rig.state.runs).first : due};
        for (const auto& [key, run] : rig.state.runs) {
          if (rig.state.due(key) <= rig.now) ending.push_back(key);
        }
        for (const RunKey& key : ending) rig.apply(event::Ended{.key = key, .at = rig.now});
      }
      rig.schedule();
      check_pass(rig, promised, order == JobOrder::fifo);
    }
  }
}

TEST_CASE("a wide job starts among a stream that states no walltime, though one of them never ends") {
  Rig rig("n[1-3] np=4\n");
  const JobId endless = submit_as(rig, "ada", slots(1));
  for (int job = 0; job < 11; ++job) submit_as(rig, "ada", slots(1));
  rig.schedule();
  const JobId wide = submit_as(rig, "bob", {.chunks = {{2, 2, 4}}, .spread = Spread::scatter});
  Dice dice(1);
  for (int step = 0; step < 300 && rig.state.find_run(wide, 0) == nullptr; ++step) {
    rig.now += 1s;
    submit_as(rig, "ada", slots(1));
    if (const RunKey key = dice.one_of(rig.state.runs).first; key.job != endless) end_run(rig, key);
  }
  CHECK(rig.state.find_run(wide, 0) != nullptr);
}

TEST_CASE("a crowd of tasks does not lock out another user's job") {
  const auto [theirs, own, most_first] = GENERATE(table<std::optional<Amount>, std::optional<Amount>, int>(
      {{std::nullopt, std::nullopt, 0}, {3600, 3600, 0}, {60, std::nullopt, 30}}));
  Rig rig("n1 np=2\n");
  submit_as(rig, "ada", slots(1, theirs), {.description = {.array = ArraySpec{.tasks = IndexSet::first_n(100'000)}}});
  rig.schedule();
  rig.now += 100h;
  end_run(rig, rig.state.runs.begin()->first);
  const JobId single = submit_as(rig, "bob", slots(1, own));
  rig.now += 1s;
  for (int ends = 0; ends <= most_first + 1 && rig.state.find_run(single, 0) == nullptr; ++ends)
    end_run(rig, rig.state.runs.begin()->first);
  CHECK(rig.state.find_run(single, 0) != nullptr);
}

TEST_CASE("fair share puts the user who has had less first, until that fades") {
  const auto [pause, expected] = GENERATE(table<Seconds, std::string>({{0s, "bob"}, {2400h, "ada"}}));
  Rig rig("n1 np=1\n");
  rig.change_site([](Site& site) {
    site.policy = parse_maui("FSPOLICY DEDICATEDPS\nFSINTERVAL 1:00:00\nFSUSERWEIGHT 10\nUSERCFG[DEFAULT] FSTARGET=50",
                             "maui.cfg")
                      .policy;
  });
  submit_as(rig, "ada", slots(1));
  rig.schedule();
  rig.now += 1h;
  end_run(rig, rig.state.runs.begin()->first);
  submit_as(rig, "cy", slots(1));
  rig.schedule();
  rig.now += pause;
  submit_as(rig, "ada", slots(1));
  rig.now += 60s;
  submit_as(rig, "bob", slots(1));
  end_run(rig, rig.state.runs.begin()->first);
  CHECK(rig.state.find_job(rig.state.runs.begin()->first.job)->demand->owner == expected);
}

TEST_CASE("a lent node takes no job that would outlast it") {
  Rig rig("n1 np=4\n");
  rig.apply(event::AgentJoined{{.nodes = {"n1"}, .boot = "boot", .expires = rig.now + 600s}});
  CHECK(rig.hosts_for(slots(1, 601)) == "waits");
  CHECK(rig.hosts_for(slots(1, 600)) == "n1");
}

}  // namespace oneq::testing
