#include "parsers/maui.hpp"
#include "parsers/requests.hpp"
#include "tests/unit/rig.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {
namespace {

Request nodes(const std::string& text) {
  return {.chunks = parse_node_request(text), .spread = Spread::scatter, .spread_is_default = true};
}

void configure(Rig& rig, const std::string& maui) {
  rig.change_site([&](Site& site) { site.policy = parse_maui(maui, "maui.cfg").policy; });
}

/// Whether pieces can each have a host of their own, by trying every way.
bool can_scatter(const std::vector<Chunk>& pieces, std::vector<const Host*> free) {
  if (pieces.empty()) return true;
  for (std::size_t at = 0; at < free.size(); ++at) {
    const Host& host = *free[at];
    const auto lacks = [&](const Condition& label) { return !host.properties.contains(label.name); };
    if (host.machine->busy_slots.size() + pieces.back().slots > host.node().declared.slots ||
        std::ranges::any_of(pieces.back().where.operands, lacks))
      continue;
    std::vector<const Host*> others = free;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(at));
    if (can_scatter({pieces.begin(), pieces.end() - 1}, others)) return true;
  }
  return false;
}

/// Two sockets, each with two domains of two cores with two threads.
std::vector<Core> two_sockets() {
  std::vector<Core> cores;
  for (Index core = 0; core < 8; ++core)
    cores.push_back({core / 4, core / 2, IndexSet::of(core) | IndexSet::of(core + 8)});
  return cores;
}

}  // namespace

TEST_CASE("a scattered request starts exactly when some assignment of hosts exists") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    std::string file;
    for (int node = 0; node < 6; ++node)
      file += fmt::format("n{} np={} {} {}\n", node, dice.between(1, 4), dice.chance(0.5) ? "a" : "",
                          dice.chance(0.4) ? "b" : "");
    Rig rig(file);
    for (int job = 0; job < 6; ++job) {
      Names parts;
      for (std::uint32_t left = dice.between(1, 3); left > 0; --left)
        parts.push_back(
            fmt::format("{}:ppn={}{}", dice.between(1, 2), dice.between(1, 2), dice.one_of(Names{"", ":a", ":b"})));
      const Request request = nodes(join(parts, "+"));
      std::vector<Chunk> pieces;
      for (const Chunk& chunk : request.chunks) pieces.insert(pieces.end(), chunk.least, chunk);
      std::vector<const Host*> hosts;
      for (const Host& host : rig.state.layout().hosts) hosts.push_back(&host);
      const bool expected = can_scatter(pieces, hosts);
      const std::string found = rig.hosts_for(request);
      REQUIRE((found != "waits") == expected);
      if (!expected) rig.apply(event::Cancel{JobId{rig.state.next_job - 1}, IndexSet::of(0)});
      if (expected) REQUIRE(split(found, " ").size() == pieces.size());
    }
  }
}

TEST_CASE("node sets are ranked as the priority type says") {
  const auto [type, expected] = GENERATE(table<std::string, std::string>(
      {{"BESTFIT", "n4 n5"}, {"WORSTFIT", "n1 n2"}, {"BESTRESOURCE", "n4 n5"}, {"MINLOSS", "n1 n2"}}));
  Rig rig("n[1-3] big\nn[4-5] small\n");
  configure(
      rig,
      "NODESETPOLICY ONEOF\nNODESETLIST big small\nNODECFG[n4] SPEED=2\nNODECFG[n5] SPEED=3\nNODESETPRIORITYTYPE " +
          type);
  CHECK(rig.hosts_for(nodes("2")) == expected);
}

TEST_CASE("a set choice lapses after its delay, or if no set could ever fit") {
  Rig rig("n[1-2] a\nn[3-4] b\n");
  configure(rig, "NODESETPOLICY FIRSTOF\nNODESETLIST a b\nNODESETDELAY 60");
  CHECK(rig.hosts_for(nodes("n1+n3")) == "n1 n3");
  CHECK(rig.hosts_for(nodes("2")) == "waits");
  rig.now += Seconds{60};
  rig.schedule();
  CHECK(rig.state.runs.size() == 2);

  Rig wide("n[1-2] a\nn[3-4] b\n");
  configure(wide, "NODESETPOLICY ONEOF\nNODESETDELAY 60");
  CHECK(wide.hosts_for(nodes("3")) == "n1 n2 n3");
  configure(wide, "NODESETPOLICY ONEOF\nNODESETLIST a\nNODESETISOPTIONAL FALSE");
  CHECK(wide.hosts_for(nodes("1")) == "waits");
}

TEST_CASE("sets by speed take in what the tolerance allows, and partitions are never spanned") {
  const std::string speeds =
      "NODESETPOLICY ONEOF\nNODESETATTRIBUTE PROCSPEED\nNODESETISOPTIONAL FALSE\n"
      "NODECFG[n1] PROCSPEED=1000\nNODECFG[n2] PROCSPEED=2000\nNODECFG[n3] PROCSPEED=2100\n";
  Rig rig("n[1-3]\n");
  configure(rig, speeds);
  CHECK(rig.hosts_for(nodes("2")) == "waits");
  configure(rig, speeds + "NODESETTOLERANCE 0.1");
  rig.schedule();
  CHECK(rig.state.find_run(JobId{1}, 0)->allocation.hosts() == Names{"n2", "n3"});

  Rig parted("n[1-3]\n");
  configure(parted, "NODECFG[n2] PARTITION=p\nNODECFG[n3] PARTITION=p");
  CHECK(parted.hosts_for(nodes("2")) == "n2 n3");
}

TEST_CASE("node policies limit what shares a node") {
  Rig rig("n[1-2] np=4\n");
  configure(rig, "JOBNODEMATCHPOLICY EXACTPROC\nNODECFG[n1] MAXJOB=1");
  CHECK(rig.hosts_for(nodes("3")) == "n1");
  CHECK(rig.hosts_for(nodes("1")) == "n2");
  configure(rig, "NODEACCESSPOLICY SINGLEJOB");
  CHECK(rig.hosts_for(nodes("1")) == "waits");
}

TEST_CASE("a job gets cores that share a cache, and failing that a socket") {
  const std::vector<Core> cores = two_sockets();
  const IndexSet all = IndexSet::first_n(8);
  CHECK(closest_cores(cores, all - IndexSet::of(0), 2).text() == "2-3");
  CHECK(closest_cores(cores, all - IndexSet::of(2), 1).text() == "3");
  CHECK(closest_cores(cores, all - IndexSet::of(0), 4).text() == "4-7");
  CHECK(closest_cores(cores, all - IndexSet::of(0), 5).text() == "1,4-7");
  CHECK(cores_in_pattern(cores, all - IndexSet::of(0), {.count = 2, .step = 4}).text() == "1,5");
  CHECK(cores_in_pattern(cores, all, {.count = 2, .fixed = {{0, 1}, {1, 2}}}).text() == "1,6");
  CHECK(cores_in_pattern(cores, all - IndexSet::of(5), {.count = 2, .fixed = {{1, 0}}}).empty());
}

}  // namespace oneq::testing
