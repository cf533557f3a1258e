#include "daemon/web/status_page.hpp"

#include "daemon/web/metrics.hpp"
#include "web_assets.hpp"

namespace oneq {
namespace {

std::string in_full(const std::string& address) { return is_number(address) ? "127.0.0.1:" + address : address; }

Names with_own(Names names, const std::string& address, const Site& site) {
  names.insert(names.end(), {host_and_port(address).first, site.server_name, host_name()});
  return names;
}

WebWork asset(std::string_view text, std::string_view type) {
  return [=] { return WebAnswer{std::string(text), type}; };
}

}  // namespace

StatusPage::StatusPage(Loop& loop, Backend& backend, const std::string& address, Names names)
    : backend_(backend),
      sampling_(loop, [this] { sample(); }),
      http_(loop, in_full(address), with_own(std::move(names), in_full(address), backend.state().site),
            [this](const WebQuestion& question) { return route(question); }) {
  sample();
}

void StatusPage::sample() {
  Occupancy slots;
  for (const auto& [id, machine] : backend_.state().machines) slots.add_slots(machine);
  history_.note(current_time(), slots);
}

WebWork StatusPage::after_census(std::function<WebAnswer(const Census&)> answer) {
  return [this, answer = std::move(answer), census = Census()]() mutable {
    return census.go_on(backend_.state(), current_time()) ? std::optional(answer(census)) : std::nullopt;
  };
}

WebWork StatusPage::route(const WebQuestion& question) {
  const std::string& path = question.path;
  if (path == "/") return asset(web_assets::html, "text/html; charset=utf-8");
  if (path == "/status.css") return asset(web_assets::css, "text/css; charset=utf-8");
  if (path == "/status.js") return asset(web_assets::js, "text/javascript; charset=utf-8");
  if (path == "/nodes.json") return nodes_view(backend_);
  if (path == "/jobs.json") return jobs_view(backend_, question.query);
  if (path == "/job.json") return [this, query = question.query] { return job_view(backend_, query); };
  if (path == "/summary.json") {
    return after_census([this, query = question.query](const Census& census) {
      return WebAnswer{summary_view(backend_, census, history_, query)};
    });
  }
  if (path == "/metrics") {
    return after_census([this](const Census& census) {
      return WebAnswer{print_metrics(backend_, census), "text/plain; version=0.0.4; charset=utf-8"};
    });
  }
  return {};
}

}  // namespace oneq
