#include "replay/report.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "parsers/values.hpp"

namespace oneq {
namespace {

struct Span {
  explicit Span(const std::vector<Replayed>& jobs)
      : first(std::ranges::min(jobs, {}, &Replayed::submitted).submitted),
        length(std::max(1.0, in_seconds(std::ranges::max(jobs, {}, &Replayed::end).end - first))) {}

  Seconds first;
  double length;
};

struct Chart {
  std::string title;
  std::vector<double> values;
  /// Spread evenly along the bottom.
  Names labels;
  double top = 0;
};

/// Adds `amount` to the mean of each part of the span that lies between two times.
void spread(std::vector<double>& means, const Span& span, Seconds from, Seconds until, double amount) {
  const double scale = static_cast<double>(means.size()) / span.length;
  const double start = in_seconds(from - span.first) * scale;
  const double end = in_seconds(until - span.first) * scale;
  for (auto part = static_cast<std::size_t>(start); part < means.size() && static_cast<double>(part) < end; ++part)
    means[part] += amount * (std::min(end, static_cast<double>(part + 1)) - std::max(start, static_cast<double>(part)));
}

std::string draw(const Chart& chart, int offset) {
  constexpr double width = 800;
  constexpr double height = 150;
  const double top = chart.top > 0 ? chart.top : std::max(std::ranges::max(chart.values), 0.001);
  std::string text = fmt::format(R"svg(<g transform="translate(70 {})"><text y="-10" font-weight="bold">{}</text>)svg",
                                 offset, chart.title);
  for (const double part : {0.0, 0.5, 1.0}) {
    text += fmt::format(
        R"(<path d="M0 {0}h{1}" stroke="#ccc"/><text x="-6" y="{0}" dy="4" text-anchor="end">{2:.3g}</text>)",
        height * (1 - part), width, top * part);
  }
  const double step = width / static_cast<double>(chart.values.size());
  for (std::size_t at = 0; at < chart.values.size(); ++at) {
    const double tall = height * chart.values[at] / top;
    text += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="#3572b0"/>)",
                        step * static_cast<double>(at), height - tall, step > 10 ? step - 4 : step, tall);
  }
  for (std::size_t at = 0; at < chart.labels.size(); ++at) {
    text += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
                        width * (static_cast<double>(at) + 0.5) / static_cast<double>(chart.labels.size()), height + 16,
                        chart.labels[at]);
  }
  return text + "</g>\n";
}

}  // namespace

std::string summary_of(const std::vector<Replayed>& jobs, std::uint64_t slots) {
  std::vector<double> waits;
  double slowdowns = 0;
  double used = 0;
  for (const Replayed& job : jobs) {
    const double ran = in_seconds(job.run_time);
    waits.push_back(in_seconds(job.wait()));
    slowdowns += std::max(1.0, in_seconds(job.end - job.submitted) / std::max(ran, 10.0));
    used += ran * static_cast<double>(job.slots);
  }
  std::ranges::sort(waits);
  const auto count = static_cast<double>(jobs.size());
  const auto wait = [](const char* name, double seconds) {
    return fmt::format("{:<23}{:.0f} s ({})\n", name, seconds, print_duration(std::round(seconds)));
  };
  return fmt::format("{:<23}{}\n{:<23}{:.1f}% of {} slots\n{:<23}{:.1f}\n", "jobs", jobs.size(), "utilisation",
                     100 * used / Span(jobs).length / static_cast<double>(slots), slots, "mean bounded slowdown",
                     slowdowns / count) +
         wait("mean wait", std::accumulate(waits.begin(), waits.end(), 0.0) / count) +
         wait("median wait", waits[waits.size() / 2]) + wait("95th percentile wait", waits[waits.size() * 95 / 100]) +
         wait("longest wait", waits.back());
}

std::string schedule_as_csv(const std::vector<Replayed>& jobs) {
  std::string text = "job,submit,start,end\n";
  for (const Replayed& job : jobs)
    text += fmt::format("{},{},{},{}\n", job.number, job.submitted.count(), job.start.count(), job.end.count());
  return text;
}

std::string plot_as_svg(const std::vector<Replayed>& jobs, std::uint64_t slots) {
  constexpr std::size_t parts = 200;
  const Span span(jobs);
  Names days;
  for (int at = 0; at < 5; ++at) days.push_back(fmt::format("day {:.3g}", span.length / 86400 * (at + 0.5) / 5));
  Chart use{"Utilisation, %", std::vector<double>(parts), days, 100};
  Chart queue{"Jobs waiting", std::vector<double>(parts), days};
  Chart waits{"Mean wait in hours, by slots",
              std::vector<double>(std::bit_width(std::ranges::max(jobs, {}, &Replayed::slots).slots))};
  std::vector<double> counts(waits.values.size());
  for (const Replayed& job : jobs) {
    const double awake = in_seconds(job.run_time) / std::max(in_seconds(job.end - job.start), 1.0);
    spread(use.values, span, job.start, job.end,
           100 * awake * static_cast<double>(job.slots) / static_cast<double>(slots));
    spread(queue.values, span, job.submitted, job.start, 1);
    waits.values[std::bit_width(job.slots) - 1] += in_seconds(job.wait()) / 3600;
    ++counts[std::bit_width(job.slots) - 1];
  }
  for (std::size_t at = 0; at < counts.size(); ++at) {
    waits.values[at] /= std::max(counts[at], 1.0);
    waits.labels.push_back(at == 0 ? "1" : fmt::format("{}-{}", 1ULL << at, (2ULL << at) - 1));
  }
  return R"(<svg xmlns="http://www.w3.org/2000/svg" width="900" height="660" font-family="sans-serif" font-size="13">)"
         R"(<rect width="900" height="660" fill="white"/>)" +
         draw(use, 35) + draw(queue, 250) + draw(waits, 465) + "</svg>\n";
}

}  // namespace oneq
