// libFuzzer's entry point. FUZZ_TARGET chooses among those of targets.hpp; scripts/fuzz runs them.
#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string target = oneq::variable("FUZZ_TARGET");
  oneq::fuzzing::feed(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
