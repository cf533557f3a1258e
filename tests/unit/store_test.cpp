#include "db/store.hpp"

#include <filesystem>

#include "base/system.hpp"
#include "db/schema.hpp"
#include "encoding/encoding.hpp"
#include "encoding/tokens.hpp"
#include "protocol/framing.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {

TEST_CASE("what is not committed is gone after a roll-back") {
  Store store(":memory:");
  store.put(Site{}, 1);
  store.put(Job{.id = JobId{1}});
  store.commit();
  store.put(Job{.id = JobId{2}});
  CHECK(store.job(JobId{2}));
  store.roll_back();
  CHECK(store.load().value().next_job == 2);
}

TEST_CASE("old history goes with its scripts, and its numbers are not used again") {
  Store store(":memory:");
  store.put(Site{}, 1);
  const BlobId kept = store.put_blob("kept");
  const BlobId old = store.put_blob("old");
  CHECK(store.put_blob("kept") == kept);
  store.put(Job{.id = JobId{1}, .script = kept});
  store.put(Job{.id = JobId{2}, .script = old, .environment = kept, .ended = Time{Seconds{5}}});
  store.forget_before(Time{Seconds{6}});
  CHECK_FALSE(store.job(JobId{2}));
  CHECK(store.blob(kept) == "kept");
  CHECK_THROWS_AS(store.blob(old), StoreError);
  CHECK(store.load().value().next_job == 3);
}

TEST_CASE("a finished job that has been read is not remembered past a change") {
  Store store(":memory:");
  const JobId id{1};
  const Time end{Seconds{5}};
  store.put(Job{.id = id, .ended = end});
  store.commit();
  CHECK(store.job(id)->remark.empty());
  CHECK(store.past_runs(id, {0, 0}).empty());
  store.put(Run{.key = {id, 0, 1}, .ended = end});
  CHECK(store.past_runs(id, {0, 0}).size() == 1);
  store.put(Job{.id = id, .ended = end, .remark = "changed"});
  CHECK(store.job(id)->remark == "changed");
  CHECK(store.past_runs(id, {0, 0}).size() == 1);
  CHECK(store.past_runs(id, {1, 1}).empty());
  store.roll_back();
  CHECK(store.job(id)->remark.empty());
  CHECK(store.past_runs(id, {0, 0}).empty());
  store.forget(id);
  CHECK_FALSE(store.job(id));
}

TEST_CASE("only the missing migrations run, and a later format is refused") {
  Database database(":memory:");
  migrate(database);
  std::vector<Migration> later(migrations().begin(), migrations().end());
  later.push_back([](Database& old) { old.script("CREATE TABLE added (x)"); });
  migrate(database, later);
  CHECK_NOTHROW(migrate(database, later));
  CHECK_NOTHROW(database.script("SELECT x FROM added"));
  CHECK_THROWS_WITH(migrate(database), Contains("knows only up to"));
}

TEST_CASE("a database of each format opens whole") {
  const std::string fixture = GENERATE("/format-1.sql", "/format-2.sql");
  const std::string path = std::filesystem::temp_directory_path() / ("oneq-" + random_hex(6));
  Database(path).script(read_file(FIXTURES + fixture));
  Store store(path);
  const Snapshot snapshot = store.load().value();
  std::vector<Job> jobs;
  snapshot.for_each_job([&](Job job) { jobs.push_back(std::move(job)); });
  const Description description = store.description(jobs.at(0).id);
  const Job finished = *store.job(JobId{1});
  const std::vector<Run> runs = store.past_runs(JobId{1}, {0, 0});
  const std::string script = store.blob(jobs.at(0).script);
  for (const char* suffix : {"", "-wal"}) std::filesystem::remove(path + suffix);

  CHECK(snapshot.next_job == 4);
  CHECK(snapshot.site.queues.at(1).maximum.at("walltime").value->amount == 3600);
  CHECK(snapshot.site.policy.nodes.at("n1").speed == 2);
  CHECK(snapshot.nodes.at(0).declared.properties == Names{"ib"});
  CHECK(snapshot.nodes.at(1).note == "bad fan");
  CHECK(finished.ended.has_value());
  CHECK(runs.at(0).outcome.exit_code == 3);
  CHECK(description.name == jobs.at(0).outline.name);
  CHECK(description.resources.contains("nodes"));
  CHECK(script == "echo held\n");
  CHECK(jobs.at(0).demand->request.chunks.at(0).where.operands.at(0).kind == Condition::Kind::label);
  CHECK(jobs.at(0).has_hold(Hold::user, 2));
  CHECK(jobs.at(1).outline.dialect == Dialect::sge);
  CHECK(jobs.at(1).demand->request.sets.by == SetChoice::By::environment);
  CHECK(jobs.at(1).dependencies.at(0).on == Dependency::On::end);
}

TEST_CASE("numbers survive encoding") {
  for (const int priority : {0, 1, -1, -33, -129, -32769, 1 << 30, -(1 << 30)}) {
    const Job job{.order = 1ULL << 60U,
                  .demand = std::make_shared<Demand>(Demand{.priority = priority}),
                  .submitted = Time{Milliseconds{priority * 1001LL}}};
    const Job read = decode<Job>(encode(job));
    CHECK(std::tie(read.order, read.demand->priority, read.submitted) == std::tie(job.order, priority, job.submitted));
  }
}

TEST_CASE("frames are read however they are cut, and damaged ones are refused") {
  const std::string bytes =
      frame(Invocation{.command = "qsub", .submission = Submission{.script = std::string("a\0\xFF", 3)}});
  FrameReader reader;
  for (const char byte : bytes) {
    REQUIRE_FALSE(reader.next());
    reader.append({&byte, 1});
  }
  CHECK(std::get<Invocation>(reader.next().value()).submission->script.size() == 3);

  Dice dice(3);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    try {
      decode<Message>(dice.damage(bytes.substr(4)));
    } catch (const encoding::Malformed&) {
      ++refused;
    }
  }
  CHECK(refused > 2500);
  reader.append("\xFF\xFF\xFF\xFF");
  CHECK_THROWS_AS(reader.next(), encoding::Malformed);
}

}  // namespace oneq::testing
