#include "daemon/scheduler/place_finder.hpp"
#include "parsers/requests.hpp"
#include "tests/unit/rig.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {
namespace {

Condition some_condition(Dice& dice, int depth) {
  using Kind = Condition::Kind;
  static const Names words{"n1", "N2", "n2.a.org", "n3", "n3.b.org", "n4.b.org", "n*", "ib", "big", "@big", "other"};
  if (dice.chance(0.2)) return parse_queue_list(dice.one_of(Names{"batch@", "other@", "*@"}) + dice.one_of(words));
  if (depth == 0 || dice.chance(0.4))
    return {.kind = dice.one_of(std::array{Kind::label, Kind::host, Kind::queue}), .name = dice.one_of(words)};
  Condition condition{.kind = dice.one_of(std::array{Kind::all, Kind::any, Kind::negation})};
  for (std::uint32_t left = dice.between(0, 3); left > 0; --left)
    condition.operands.push_back(some_condition(dice, depth - 1));
  return condition;
}

}  // namespace

TEST_CASE("looking names up finds the places that asking each place does") {
  Rig rig("n1 ib\nn2.a.org n1\nn3.a.org ib\nn3.b.org big\nn4");
  rig.change_site([](Site& site) {
    site.host_groups.push_back({"@big", {"n1", "n4"}});
    site.queues.push_back({.name = "other", .hosts = Names{"n1", "n3.b.org"}});
  });
  const Layout& layout = rig.state.layout();
  PlaceFinder finder(layout);
  for (unsigned seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    const Condition condition = some_condition(dice, 3);
    INFO("seed " << seed);
    const Bitmap places = finder.meeting(condition);
    for (const Instance& instance : layout.instances)
      REQUIRE(places[layout.index_of(instance)] == layout.holds(condition, instance));
  }
}

TEST_CASE("a node that goes and comes back is out of service only meanwhile") {
  Rig rig("n1");
  const Agent agent = *rig.state.agents.at("");
  const Request request{.chunks = {{}}};
  REQUIRE(rig.state.is_in_service(0));
  rig.apply(event::AgentLeft{""});
  CHECK(rig.hosts_for(request) == "waits");
  rig.apply(event::AgentJoined{agent});
  rig.schedule();
  CHECK(rig.state.runs.size() == 1);
}

}  // namespace oneq::testing
