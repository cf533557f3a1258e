#include "compat/flags.hpp"
#include "compat/job_walk.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/configuration.hpp"
#include "compat/sge/places.hpp"
#include "compat/sge/rows.hpp"
#include "compat/xml.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

constexpr std::string_view xml_start =
    "<?xml version='1.0'?>\n<job_info  "
    "xmlns:xsd=\"http://arc.liv.ac.uk/repos/darcs/sge/source/dist/util/resources/schemas/qstat/qstat.xsd\">\n";

/// A listing in progress.
class Listing {
 public:
  Listing(const Command& command, const Options& options)
      : options_(options),
        users_(users_named(command, options)),
        states_(options.value("s").value_or("prs")),
        groups_(join(options.list("g"), "")),
        full_(options.has("f") || options.has("F") || options.has("qs") || options.has("explain")) {
    flag::check_letters(states_, "prszhuodjax");
    if (!groups_.empty()) flag::check_letters(groups_, "cdt");
    style_ = {.xml = options.has("xml"),
              .with_queue = !full_,
              .with_roles = contains(groups_, 't') || options.has("t"),
              .with_requests = options.has("r"),
              .extended = options.has("ext"),
              .with_urgency = options.has("urg"),
              .with_priorities = options.has("pri"),
              .indent = "    "};
    narrowed_ = options.has("q") || options.has("l") || options.has("pe") || options.has("U");
    for (const Instance* instance : narrowed_ ? chosen_instances(command, options) : std::vector<const Instance*>{}) {
      places_.emplace(command.layout().host(*instance).node().id, instance->queue->name);
    }
  }

  void print_running(Command& command) {
    if (style_.xml) command.out("{}  <queue_info>\n", xml_start);
    if (full_) {
      for (const Instance* instance : chosen_instances(command, options_)) print_instance(command, *instance);
      if (!narrowed_) print_orphans(command);
    } else {
      for (const auto& [key, run] : command.state().runs) print_run(command, run);
    }
    if (style_.xml) command.out("  </queue_info>\n  <job_info>\n");
    style_.indent = "    ";
  }

  /// With `-g d`, only these of its tasks.
  void print_waiting(Command& command, const Job& job, const std::optional<IndexSet>& tasks = {}) {
    if (!matches_any(users_, job.demand->owner) || (narrowed_ && !could_go_there(command, job))) return;
    for (Row& row : job.ended ? std::vector<Row>{{job, "z", job.tasks()}} : waiting_rows(command.state(), job)) {
      if (!narrow_to_wanted(command, row)) continue;
      if (full_ && !style_.xml && !std::exchange(has_banner_, true)) {
        command.out("\n{0:#<76}\n{1}{1}{1}{1}{1}\n{0:#<76}\n", "", " - PENDING JOBS");
      }
      if (!has_a_line_for_each_task()) {
        print(command, row);
        continue;
      }
      for (const Index task : (row.tasks & tasks.value_or(row.tasks)).elements())
        print(command, {job, row.state, IndexSet::of(task)});
    }
  }

  [[nodiscard]] bool has_a_line_for_each_task() const { return contains(groups_, 'd'); }
  [[nodiscard]] bool wants_finished() const { return contains(states_, 'z') || states_ == "a"; }
  void finish(Command& command) const {
    if (style_.xml) command.out("  </job_info>\n</job_info>\n");
  }

 private:
  bool could_go_there(const Command& command, const Job& job) {
    const Layout& layout = command.layout();
    const auto [entry, is_new] = could_go_there_.try_emplace(job.demand);
    if (!is_new) return entry->second;
    return entry->second = std::ranges::any_of(places_, [&](const auto& place) {
             if ((!job.demand->queue.empty() && job.demand->queue != place.second) ||
                 !command.state().machines.contains(place.first))
               return false;
             const Instance instance = layout.instance_of({.node = place.first, .queue = place.second});
             return instance.queue != nullptr && layout.holds(job.demand->request.chunks.front().where, instance);
           });
  }

  static IndexSet held_tasks(const Command& command, const Row& row, char kind) {
    const Job& job = row.job;
    if (const std::size_t by = std::string_view("uos").find(kind); by != std::string_view::npos) {
      const IndexSet* held = find_in(job.holds, static_cast<Hold>(by));
      return held != nullptr ? *held & row.tasks : IndexSet{};
    }
    bool is_held = kind == 'a' ? job.outline.not_before > command.now : contains(row.state, 'h');
    if (kind == 'j') is_held = awaits_jobs(command.state(), job);
    if (kind == 'd') is_held = !predecessors(command.state(), job, Dependency::On::same_task).empty();
    return is_held ? row.tasks : IndexSet{};
  }

  /// Leaves the tasks that `-s` asks for, if any. That is letters for states, of which `h` takes a further one for the
  /// kind of hold.
  bool narrow_to_wanted(const Command& command, Row& row) const {
    const Job& job = row.job;
    char own = job.ended ? 'z' : 'p';
    if (row.run != nullptr) own = row.run->suspended() ? 's' : 'r';
    IndexSet held;
    for (std::size_t at = 0; at < states_.size(); ++at) {
      const char letter = states_[at];
      const char kind =
          letter == 'h' && at + 1 < states_.size() && contains(std::string_view("uosdja"), states_[at + 1])
              ? states_[++at]
              : ' ';
      if (letter == 'a' || letter == own) return true;
      if (letter == 'h' && !job.ended) held |= held_tasks(command, row, kind);
    }
    row.tasks = std::move(held);
    return !row.tasks.empty();
  }

  void print(Command& command, const Row& row) {
    if (!full_ && !style_.xml && !std::exchange(has_heading_, true)) command.out("{}", heading(style_));
    print_row(command, row, style_);
  }

  void print_if_wanted(Command& command, const Run& run, const Share* share) {
    Row row = running_row(command.state(), run, share);
    if (command.may_see(row.job) && matches_any(users_, row.job.demand->owner) && narrow_to_wanted(command, row))
      print(command, row);
  }

  void print_run(Command& command, const Run& run) {
    for (const Share& share : run.allocation.shares) {
      if (narrowed_ && !places_.contains({share.node, share.queue})) continue;
      print_if_wanted(command, run, style_.with_roles ? &share : nullptr);
      if (!style_.with_roles) return;
    }
  }

  /// A queue stays on a host that has left it for as long as it has jobs there.
  void print_orphans(Command& command) {
    std::set<std::pair<std::string, NodeId>> seen;
    for (const auto& [key, run] : command.state().runs) {
      for (const Share& share : run.allocation.shares) {
        Instance instance = command.layout().instance_of(share);
        if (instance.queue != nullptr || !seen.emplace(share.queue, share.node).second) continue;
        instance.queue = find_named(command.site().queues, share.queue);
        print_instance(command, instance);
      }
    }
  }

  void print_instance(Command& command, const Instance& instance) {
    const State& state = command.state();
    const Layout& layout = command.layout();
    const Host& host = layout.host(instance);
    const std::uint32_t used = slots_used(state, instance);
    if (used == 0 && options_.has("ne")) return;
    const std::optional<Amount> load = host_amount(layout, host, "load_avg");
    const std::string letters = instance_state(state, instance);
    const std::vector<ResourceLine> resources =
        options_.has("F") ? resource_lines(state, instance, options_.list("F")) : std::vector<ResourceLine>{};
    if (style_.xml) {
      command.out(
          "    <Queue-List>\n      {}\n      <qtype>{}</qtype>\n      <slots_used>{}</slots_used>\n      "
          "<slots_resv>0</slots_resv>\n      <slots_total>{}</slots_total>\n",
          xml_element("name", instance_name(layout, instance)), queue_type(layout, instance), used, instance.slots);
      if (load)
        command.out("      <load_avg>{:.5f}</load_avg>\n      <arch>{}</arch>\n", *load, host_architecture(host));
      if (!letters.empty()) command.out("      <state>{}</state>\n", letters);
      for (const ResourceLine& line : resources)
        command.out("      <resource name=\"{}\" type=\"{}\">{}</resource>\n", xml_text(line.name), line.origin,
                    xml_text(line.value));
      style_.indent = "      ";
    } else {
      if (!std::exchange(has_heading_, true))
        command.out("queuename                      qtype resv/used/tot. load_avg arch          states\n");
      command.out("{:-<81}\n{:<30.30} {:<5} {:<14} {:<8} {:<13} {}\n", "", instance_name(layout, instance),
                  queue_type(layout, instance), fmt::format("0/{}/{}", used, instance.slots),
                  load ? fmt::format("{:.2f}", *load) : "-NA-", load ? host_architecture(host) : "-NA-", letters);
      if (const auto threshold = state.overload(instance);
          threshold && contains(options_.value("explain").value_or(""), 'a')) {
        command.out("\talarm {} is past its load threshold of {}\n", *threshold,
                    host.setting(instance.queue->load_thresholds).at(*threshold).text);
      }
      if (const std::string* failure = find_in(instance.queue->failed_hosts, host.node().name);
          failure != nullptr && options_.value("explain") == "E") {
        command.out("\tqueue {} marked QERROR as result of {}\n", instance.queue->name, *failure);
      }
      for (const ResourceLine& line : resources) command.out("\t{}:{}={}\n", line.origin, line.name, line.value);
    }
    for (const auto& [run, share] : runs_in(state, instance)) print_if_wanted(command, *run, share);
    if (style_.xml) command.out("    </Queue-List>\n");
  }

  Options options_;
  Names users_;
  std::string states_;
  std::string groups_;
  bool full_;
  RowStyle style_;
  bool narrowed_ = false;
  std::set<std::pair<NodeId, std::string>> places_;
  std::map<std::shared_ptr<const Demand>, bool> could_go_there_;
  bool has_heading_ = false;
  bool has_banner_ = false;
};

struct QueueSummary {
  Amount load = 0;
  int hosts_with_load = 0;
  std::uint64_t used = 0;
  std::uint64_t available = 0;
  std::uint64_t total = 0;
  std::uint64_t closed_for_now = 0;
  std::uint64_t closed_by_hand = 0;
};

void summarise_queues(Command& command, const Options& options) {
  ByName<QueueSummary> summaries;
  for (const Instance* instance : chosen_instances(command, options)) {
    QueueSummary& summary = summaries[instance->queue->name];
    const std::string letters = instance_state(command.state(), *instance);
    const std::uint32_t used = slots_used(command.state(), *instance);
    const auto load = host_amount(command.layout(), command.layout().host(*instance), "np_load_avg");
    summary.load += load.value_or(0);
    summary.hosts_with_load += load ? 1 : 0;
    summary.used += used;
    summary.total += instance->slots;
    if (letters.empty()) summary.available += instance->slots - std::min(used, instance->slots);
    if (!letters.empty())
      (letters.find_first_of("dsuE") != std::string::npos ? summary.closed_by_hand : summary.closed_for_now) +=
          instance->slots;
  }
  const bool xml = options.has("xml");
  if (xml) {
    command.out("{}", xml_start);
  } else {
    command.out("CLUSTER QUEUE                   CQLOAD   USED    RES  AVAIL  TOTAL aoACDS  cdsuE  \n{:-<80}\n", "");
  }
  for (const auto& [name, sum] : summaries) {
    const Amount load = sum.load / std::max(sum.hosts_with_load, 1);
    if (!xml) {
      command.out("{:<30.30} {:>7.2f} {:>6} {:>6} {:>6} {:>6} {:>6} {:>6} \n", name, load, sum.used, 0, sum.available,
                  sum.total, sum.closed_for_now, sum.closed_by_hand);
      continue;
    }
    command.out(
        "  <cluster_queue_summary>\n    {}\n    <load>{:.5f}</load>\n    <used>{}</used>\n    <resv>0</resv>\n    "
        "<available>{}</available>\n    <total>{}</total>\n"
        "    <temp_disabled>{}</temp_disabled>\n    <manual_intervention>{}</manual_intervention>\n  "
        "</cluster_queue_summary>\n",
        xml_element("name", name), load, sum.used, sum.available, sum.total, sum.closed_for_now, sum.closed_by_hand);
  }
  if (xml) command.out("</job_info>\n");
}

}  // namespace

void qstat(Command& command, const Options& options) {
  if (options.has("j")) return show_job_details(command, options);
  if (!options.operands.empty())
    refuse(Refusal::Kind::usage, "\"{0}\" follows no option; qstat -j {0} shows one job", options.operands[0]);
  if (options.value("g") == "c") return summarise_queues(command, options);
  const auto listing = std::make_shared<Listing>(command, options);
  listing->print_running(command);
  const auto print = [listing](Command& lister, const Job& job, const auto&... tasks) {
    listing->print_waiting(lister, job, tasks...);
  };
  if (listing->has_a_line_for_each_task()) {
    for_each_part(command, std::nullopt, print);
  } else {
    for_each_job(command, std::nullopt, print);
  }
  command.afterwards([listing](Command& lister) {
    const std::vector<JobId> finished =
        listing->wants_finished() ? lister.backend.store().finished_since({}) : std::vector<JobId>{};
    const std::size_t shown =
        std::min<std::size_t>(finished.size(), parse_count(configured(lister.site(), "finished_jobs")));
    for (const JobId id : std::span(finished).last(shown)) {
      if (const auto job = find_job(lister.backend, id); lister.may_see(*job)) listing->print_waiting(lister, *job);
    }
    listing->finish(lister);
  });
}

}  // namespace oneq::sge
