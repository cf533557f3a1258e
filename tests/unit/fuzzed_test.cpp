#include <filesystem>

#include "tests/fuzz/targets.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {

TEST_CASE("the fuzzers' seeds, and the inputs that once broke something, are read or refused") {
  for (const auto& [target, parsers] : fuzzing::targets()) {
    int inputs = 0;
    for (const auto& file : std::filesystem::directory_iterator(FIXTURES "/../fuzz/inputs/" + target)) {
      INFO(file.path());
      CHECK_NOTHROW(fuzzing::feed(target, read_file(file.path())));
      ++inputs;
    }
    CHECK(inputs > 0);
  }
}

}  // namespace oneq::testing
