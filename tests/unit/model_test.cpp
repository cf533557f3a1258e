#include <set>

#include "model/names.hpp"
#include "parsers/grid_files.hpp"
#include "parsers/values.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {

TEST_CASE("index sets behave like plain sets") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    IndexSet set;
    std::set<Index> plain;
    for (int step = 0; step < 30; ++step) {
      const Index first = dice.between(0, 40);
      const Index second = dice.chance(0.5) ? first : dice.between(0, 45);
      const IndexSet other =
          IndexSet::from({{first, first + dice.between(0, 6)}, {second, second + dice.between(0, 2)}});
      REQUIRE((set & other) == set - (set - other));
      REQUIRE((other & set) == (set & other));
      const bool adds = dice.chance(0.6);
      set = adds ? set | other : set - other;
      for (const Index index : other.elements()) {
        if (adds) plain.insert(index);
        if (!adds) plain.erase(index);
      }
    }
    REQUIRE(set.elements() == std::vector(plain.begin(), plain.end()));
    REQUIRE(set.size() == plain.size());
    REQUIRE(IndexSet::from({set.ranges.begin(), set.ranges.end()}) == set);
    REQUIRE(set.contains(20) == plain.contains(20));
    REQUIRE(set.lowest(3).size() == std::min<std::size_t>(3, plain.size()));
  }
}

TEST_CASE("an array's tasks are found by their indices") {
  const ArraySpec array = parse_array("2-20:3").array;
  CHECK(array.text(array.tasks, true) == "2-20:3");
  CHECK(array.text(array.tasks_in({4, 12}), true) == "5-11:3");
  CHECK(array.tasks_in({3, 4}).empty());
  CHECK(array.text(array.tasks_among(parse_array("2-14:2").array), true) == "2,8,14");
}

TEST_CASE("host names match in any case, and short ones match qualified ones") {
  CHECK(same_host("N1", "n1.example.org"));
  CHECK_FALSE(same_host("n1.a.org", "n1.b.org"));
  CHECK_FALSE(same_host("n1", "n10"));
  CHECK(host_matches("N*1", "node1.example.org"));
}

TEST_CASE("a calendar's dates go before its week") {
  using namespace std::chrono;
  using Mode = Calendar::Mode;
  const Calendar calendar{"c", parse_calendar_periods("5.jan.2027=on", true),
                          parse_calendar_periods("mon-fri=6-20=suspended sat-sun", false)};
  const auto at = [&](unsigned day, int hour) {
    return calendar.mode_at(sys_days(2027y / January / day).time_since_epoch() + hours(hour));
  };
  CHECK(at(2, 12).first == Mode::off);
  CHECK(at(4, 5) == std::pair(Mode::on, Seconds(3600)));
  CHECK(at(4, 6).first == Mode::suspended);
  CHECK(at(4, 20).first == Mode::on);
  CHECK(at(5, 12).first == Mode::on);
}

TEST_CASE("an access list's entry for a user counts before one for everybody") {
  const AccessList list{true, {"-*@outside", "*", "-bob", "ada@outside"}};
  CHECK(list.admits("eve", "head"));
  CHECK_FALSE(list.admits("bob", "head"));
  CHECK_FALSE(list.admits("eve", "outside"));
  CHECK(list.admits("ada", "outside"));
}

TEST_CASE("an access list's closest host decides, in any order") {
  AccessList list{true, {"-ada", "-ada@*.lab.org", "ada@*.org", "ada@door.lab.org"}};
  do {
    CHECK(list.admits("ada", "www.org"));
    CHECK_FALSE(list.admits("ada", "n1.lab.org"));
    CHECK(list.admits("ada", "door.lab.org"));
    CHECK_FALSE(list.admits("ada", "www.net"));
  } while (std::ranges::next_permutation(list.entries).found);
}

TEST_CASE("localhost in an access list is the server's host alone") {
  const AccessList list{true, {"root@localhost"}};
  CHECK(list.admits("root", "head", "head"));
  CHECK_FALSE(list.admits("root", "login1", "head"));
}

}  // namespace oneq::testing
