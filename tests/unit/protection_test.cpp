// Whose start is protected, beside reservations, limits and preemption, and what is forecast of it.
#include "parsers/maui.hpp"
#include "tests/unit/submissions.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {
namespace {

using namespace std::chrono_literals;

void configure_fifo(Rig& rig, const std::string& maui_cfg) {
  rig.change_site([&](Site& site) {
    site.order = JobOrder::fifo;
    site.policy = parse_maui(maui_cfg, "maui.cfg").policy;
  });
}

JobId run_or_queue(Rig& rig, Request request, Demand demand = {}) {
  if (demand.owner.empty()) demand.owner = "ada";
  demand.queue = "batch";
  demand.request = std::move(request);
  rig.apply(event::Submit{{.description = {.rerunnable = true}, .demand = std::move(demand)}});
  rig.schedule();
  return JobId{rig.state.next_job - 1};
}

bool runs(const Rig& rig, JobId id) {
  const Run* run = rig.state.find_run(id, 0);
  return run != nullptr && !run->sequel && !run->suspended();
}

Seconds expected_wait(Rig& rig, JobId id) {
  return std::chrono::round<Seconds>(rig.scheduler.forecast(rig.now).plans.at(id).start - rig.now);
}

/// Reservation "r", of some of n1's slots for an hour.
void reserve(Rig& rig, std::uint32_t count, Seconds from_now, const std::string& queue = "") {
  Reservation reservation{
      .name = "r", .start = rig.now + from_now, .end = rig.now + from_now + 1h, .only_by_name = true};
  set_aside(reservation, rig.state.find_machine("n1")->node, count);
  reservation.allocation.shares[0].queue = queue;
  rig.change_site([&](Site& site) { site.reservations.push_back(reservation); });
}

Request whole_hosts(std::uint32_t count, std::optional<Amount> walltime) {
  return {.chunks = {{count, count, 4}}, .spread = Spread::scatter, .limits = {walltime}};
}

const std::string preemption =
    "QOSCFG[hi] QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE\nUSERCFG[DEFAULT] QDEF=lo QLIST=hi\n";

}  // namespace

TEST_CASE("a job without a walltime starts in its reservation, whatever is booked afterwards") {
  Rig rig("n[1-2] np=4\n");
  reserve(rig, 4, 0s);
  run_or_queue(rig, whole_hosts(2, 600));
  run_or_queue(rig, whole_hosts(2, 1200));
  CHECK(runs(rig, run_or_queue(rig, slots(1), {.reservation = "r"})));
}

TEST_CASE("a job that awaits its reservation holds up nobody, and takes nobody's protection") {
  Rig rig("n[1-2] np=4\n");
  configure_fifo(rig, GENERATE("", "BACKFILLPOLICY NONE"));
  reserve(rig, 1, 5h);
  run_or_queue(rig, slots(1, 300), {.reservation = "r"});
  CHECK(runs(rig, run_or_queue(rig, slots(4, 300))));
  const JobId wide = run_or_queue(rig, whole_hosts(2, 600));
  CHECK_FALSE(runs(rig, run_or_queue(rig, slots(1, 4 * 3600))));
  CHECK(expected_wait(rig, wide) == 300s);
}

TEST_CASE("the first job in a reservation is protected from the others in it, and only from them") {
  Rig rig("n1 np=4\n");
  configure_fifo(rig, GENERATE("", "BACKFILLPOLICY NONE"));
  reserve(rig, 2, 0s);
  const JobId ahead = run_or_queue(rig, slots(4, 60));
  run_or_queue(rig, slots(1, 300), {.reservation = "r"});
  run_or_queue(rig, slots(2, 300), {.reservation = "r"});
  CHECK_FALSE(runs(rig, run_or_queue(rig, slots(1, 600), {.reservation = "r"})));
  CHECK(runs(rig, run_or_queue(rig, slots(1, 200), {.reservation = "r"})));
  rig.apply(event::Cancel{ahead, IndexSet::of(0), "ada"});
  CHECK(runs(rig, run_or_queue(rig, slots(2, 600))));
}

TEST_CASE("nothing preempts a reservation") {
  Rig rig("n1 np=4\n");
  if (GENERATE(false, true)) {
    configure_fifo(rig, preemption);
    reserve(rig, 4, 0s);
  } else {
    rig.change_site([](Site& site) {
      site.queues.push_back(site.queues.front());
      site.queues.back().name = "low";
      site.queues.front().subordinates.value["low"] = 1;
    });
    reserve(rig, 4, 0s, "low");
  }
  CHECK_FALSE(runs(rig, run_or_queue(rig, slots(1, 60), {.service = "hi"})));
}

TEST_CASE("the reservation depth counts equal jobs one by one") {
  const std::uint32_t depth = GENERATE(1U, 3U, 4U);
  Rig rig("n[1-4] np=4\n");
  configure_fifo(rig, fmt::format("RESERVATIONDEPTH {}", depth));
  run_or_queue(rig, {.chunks = {{4, 4, 2}}, .spread = Spread::scatter, .limits = {600}});
  for (int job = 0; job < 4; ++job) run_or_queue(rig, slots(4, 3600));
  for (int job = 0; job < 4; ++job) run_or_queue(rig, slots(2, 36'000));
  CHECK(rig.state.runs.size() == 1 + 4 - depth);
}

TEST_CASE("a job that a limit leaves too few slots keeps no host idle") {
  Rig rig("n[1-2] np=4\n");
  configure_fifo(rig, "USERCFG[ada] MAXPROC=6");
  run_or_queue(rig, slots(4, 600));
  run_or_queue(rig, {.chunks = {{3, 3}}, .limits = {600}});
  CHECK(runs(rig, run_or_queue(rig, slots(4, 3600), {.owner = "bob"})));
}

TEST_CASE("the youngest job is preempted, also where hosts are not shared") {
  const auto [policy, size] =
      GENERATE(table<std::string, std::uint32_t>({{"SHARED", 4}, {"SINGLEJOB", 1}, {"SINGLEUSER", 1}}));
  Rig rig("n[1-2] np=4\n");
  configure_fifo(rig, preemption + "NODEACCESSPOLICY " + policy);
  const JobId older = run_or_queue(rig, slots(size, 3600));
  rig.now += 10s;
  const JobId younger = run_or_queue(rig, slots(size, 3600), {.owner = "bob"});
  CHECK(runs(rig, run_or_queue(rig, slots(size, 60), {.owner = "cy", .service = "hi"})));
  CHECK(runs(rig, older));
  CHECK_FALSE(runs(rig, younger));
}

TEST_CASE("the forecast follows a job's share, a ban on backfill, and the lapse of node sets") {
  Rig rig("n[1-2] np=4 a\nn[3-4] np=4 b\n");
  SECTION("share") {
    run_or_queue(rig, whole_hosts(4, 600));
    const JobId plain = run_or_queue(rig, whole_hosts(4, 3600));
    const JobId dear = run_or_queue(rig, whole_hosts(4, 3600), {.share = 100});
    CHECK(expected_wait(rig, dear) == 600s);
    CHECK(expected_wait(rig, plain) == 4200s);
  }
  SECTION("no backfill") {
    configure_fifo(rig, "BACKFILLPOLICY NONE");
    run_or_queue(rig, slots(4, 600));
    run_or_queue(rig, whole_hosts(4, 3600));
    CHECK(expected_wait(rig, run_or_queue(rig, slots(1, 60))) == 4200s);
  }
  SECTION("node sets") {
    configure_fifo(rig, "NODESETPOLICY ONEOF\nNODESETATTRIBUTE FEATURE\nNODESETLIST a b\nNODESETDELAY 60");
    for (const char* host : {"n1", "n3"}) {
      Request request = slots(4, 3600);
      request.chunks[0].where.operands.push_back({.kind = Condition::Kind::label, .name = host});
      run_or_queue(rig, request);
    }
    CHECK(expected_wait(rig, run_or_queue(rig, whole_hosts(2, 600))) == 60s);
  }
}

TEST_CASE("a wide job that waits alone is not displaced when it is about to start") {
  Rig rig("n[1-2] np=4\n");
  run_or_queue(rig, slots(4, 120));
  run_or_queue(rig, whole_hosts(2, 36'000));
  CHECK_FALSE(runs(rig, run_or_queue(rig, slots(1, 3600))));
}

TEST_CASE("a job that preempts waits only for those that it cannot preempt") {
  Rig rig("n[1-2] np=4\n");
  configure_fifo(rig, preemption);
  run_or_queue(rig, slots(4, 36'000));
  run_or_queue(rig, slots(2, 60), {.service = "hi"});
  const JobId wide = run_or_queue(rig, whole_hosts(2, 300), {.service = "hi"});
  CHECK_FALSE(runs(rig, run_or_queue(rig, slots(1, 3600), {.service = "hi"})));
  CHECK(expected_wait(rig, wide) == 60s);
}

TEST_CASE("a standing reservation takes the host that is free first, and stays with its jobs") {
  Rig rig("n[1-3] np=4\n");
  run_or_queue(rig, slots(4, 36'000));
  configure_fifo(rig, "SRCFG[s] PERIOD=INFINITY TASKCOUNT=1");
  const auto host = [&] { return rig.state.reservations().at(0).allocation.hosts().at(0); };
  CHECK(host() == "n2");
  CHECK(runs(rig, run_or_queue(rig, slots(1, 72'000), {.reservation = "s"})));
  rig.change_site([](Site& /*same*/) {});
  CHECK(host() == "n2");
}

TEST_CASE("a standing reservation outlasts maintenance, and takes no host for one that is missing") {
  Rig rig("n10 np=4\nn1 np=4\nn20 np=4\n");
  reserve(rig, 4, 720h);
  configure_fifo(
      rig, GENERATE("SRCFG[s] PERIOD=INFINITY TASKCOUNT=1 HOSTLIST=n1", "SRCFG[s] PERIOD=INFINITY HOSTLIST=n2,n1|n3"));
  CHECK(rig.state.reservations().back().allocation.hosts() == Names{"n1"});
  CHECK_THAT(rig.state.reservation_faults().at(0), Contains("another reservation holds n1 too"));
}

TEST_CASE("the forecast lets a crowd take turns") {
  Rig rig("n1 np=1\n");
  submit_as(rig, "ada", slots(1, 60), {.description = {.array = ArraySpec{.tasks = IndexSet::first_n(2000)}}});
  rig.schedule();
  rig.now += 1s;
  CHECK(expected_wait(rig, submit_as(rig, "bob", slots(1, 60))) <= 120s);
}

}  // namespace oneq::testing
