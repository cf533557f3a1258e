#include "daemon/web/use_history.hpp"

#include "tests/unit/support.hpp"

namespace oneq::testing {
namespace {

using namespace std::chrono_literals;

TEST_CASE("the chart has the mean use of each period, and keeps a day") {
  const Time start{1'000'000s};
  UseHistory history;
  history.note(start, {0, 8});
  history.note(start + 10s, {8, 8});
  history.note(start + 25s, {4, 16});
  CHECK(history.means(start, start + 40s, 2) == std::vector<Occupancy>{{4, 8}, {5, 14}});
  CHECK(history.means(start + 30s, start + 40s, 1) == std::vector<Occupancy>{{4, 16}});
  CHECK(history.means(start, start, 2).empty());

  history.note(start + 24h + 20s, {1, 16});
  CHECK(history.start() == start + 10s);
  history.note(start, {2, 8});
  CHECK(history.means(start, start + 1s, 1) == std::vector<Occupancy>{{2, 8}});
}

}  // namespace
}  // namespace oneq::testing
