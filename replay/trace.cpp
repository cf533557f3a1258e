#include "replay/trace.hpp"

#include <zlib.h>

#include <charconv>
#include <cmath>
#include <random>

#include "base/system.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/lines.hpp"

namespace oneq {
namespace {

constexpr std::size_t most_jobs = 20'000'000;

/// By their numbers in the format. It writes -1 for what is unknown.
enum Field {
  job = 1,
  submit_time = 2,
  run_time = 4,
  processors_used = 5,
  processors = 8,
  walltime = 9,
  user = 12,
  group = 13
};

class TraceReader {
 public:
  TraceReader(Workload& workload, Skipped& skipped) : workload_(workload), skipped_(skipped) {}

  void read(std::string_view line) {
    line = trim(without_byte_order_mark(line));
    if (line.empty() || line.starts_with(';')) return;
    words_ = split(line, " \t");
    const std::int64_t cores = field(processors) > 0 ? field(processors) : field(processors_used);
    if (words_.size() < user || field(job) < 0 || field(submit_time) < 0 || field(run_time) < 0 || cores <= 0) {
      ++skipped_["with missing fields"];
      return;
    }
    if (workload_.arrivals.size() == most_jobs) refuse("a trace may have {} jobs", most_jobs);
    const auto [known, is_new] =
        demands_.try_emplace({field(user), field(group), cores, field(walltime)}, workload_.demands.size());
    if (is_new) {
      const auto count = static_cast<std::uint32_t>(std::min<std::int64_t>(cores, unbounded));
      Demand& demand = workload_.demands.emplace_back(Demand{.owner = fmt::format("user{}", field(user)),
                                                             .group = fmt::format("group{}", field(group)),
                                                             .request = {{{count, count}}}});
      if (field(walltime) > 0) demand.request.limits.walltime = field(walltime);
    }
    const Seconds ran{field(walltime) > 0 ? std::min(field(run_time), field(walltime)) : field(run_time)};
    workload_.arrivals.push_back(
        {static_cast<std::uint64_t>(field(job)), Seconds{field(submit_time)}, ran, known->second});
  }

 private:
  [[nodiscard]] std::int64_t field(std::size_t number) const {
    double value = -1;
    if (number > words_.size()) return -1;
    const std::string& word = words_[number - 1];
    const bool is_whole =
        std::from_chars(word.data(), word.data() + word.size(), value).ptr == word.data() + word.size();
    return is_whole && value >= 0 && value < 1e11 ? std::llround(value) : -1;
  }

  Workload& workload_;
  Skipped& skipped_;
  Names words_;
  std::map<std::array<std::int64_t, 4>, std::uint32_t> demands_;
};

}  // namespace

void read_trace(const std::string& path, Workload& workload, Skipped& skipped) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(::gzopen(path.c_str(), "rbe"), ::gzclose);
  if (!file) fail("cannot read " + path);
  TraceReader reader(workload, skipped);
  std::array<char, 8192> line{};
  for (std::size_t number = 1; ::gzgets(file.get(), line.data(), line.size()) != nullptr; ++number) {
    const std::string_view text = line.data();
    if (number == 1) check_encoding(text, path);
    if (text.size() + 1 == line.size())
      refuse("{}: a line may have {} characters", place_of(path, number), line.size() - 2);
    reader.read(text);
  }
  int error = Z_OK;
  const char* cause = ::gzerror(file.get(), &error);
  if (error != Z_OK) refuse("{}", cause);
}

void shuffle_weeks(Workload& workload, unsigned seed) {
  constexpr Seconds week = std::chrono::weeks{1};
  if (workload.arrivals.empty()) return;
  const auto [first, last] = std::ranges::minmax(workload.arrivals, {}, &Workload::Arrival::submitted);
  const std::int64_t weeks = (last.submitted - first.submitted) / week + 1;
  std::mt19937 dice(seed);
  ByName<Seconds> shifts;
  for (Workload::Arrival& arrival : workload.arrivals) {
    const auto [shift, is_new] = shifts.try_emplace(workload.demands[arrival.demand].owner);
    if (is_new) shift->second = week * static_cast<std::int64_t>(dice() % weeks);
    arrival.submitted = first.submitted + (arrival.submitted - first.submitted + shift->second) % (week * weeks);
  }
}

}  // namespace oneq
