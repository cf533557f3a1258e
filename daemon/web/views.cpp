#include "daemon/web/views.hpp"

#include <boost/json.hpp>

#include "base/system.hpp"
#include "compat/jobs.hpp"
#include "compat/json_text.hpp"
#include "compat/native/commands.hpp"
#include "compat/native/states.hpp"
#include "compat/reasons.hpp"
#include "db/providers.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

namespace json = boost::json;

constexpr std::size_t jobs_on_a_page = 50;
constexpr std::size_t most_search_words = 8;

/// Whoever looks at the page may see what a user with no jobs and no rights may.
Command visitor(Backend& backend) {
  Command command(backend, {}, {.uid = static_cast<uid_t>(-1)});
  command.now = current_time();
  return command;
}

json::value stamp(std::optional<Time> time) {
  return time ? json::value(time->time_since_epoch().count()) : json::value();
}

JobId id_from(const Settings& query, std::string_view name) {
  const std::optional<JobId> id = job_number(setting_or(query, name, "0"));
  if (!id) refuse("{} should be a job's number", name);
  return *id;
}

/// The scheduler's node set if the site has such; otherwise a host group, or else a property that someone gave it.
std::string set_of(const Layout& layout, const Host& host) {
  const SetChoice& sets = layout.site().policy.sets;
  for (const std::string& label : sets.by == SetChoice::By::label ? sets.values : Names{}) {
    if (host.has_label(label)) return label;
  }
  if (sets.by == SetChoice::By::value && !host.instances.empty()) {
    if (const std::optional<Value> value = layout.value(layout.instances[host.instances.front()], sets.resource)) {
      return fmt::format("{}={}", replace_all(sets.resource, ":", ""),
                         value->text.empty() ? fmt::to_string(value->amount) : value->text);
    }
  }
  for (const Names* names : {&host.groups, &host.node().declared.properties, &host.tuning.properties}) {
    for (const std::string& name : *names) {
      if (name != all_hosts_group) return name;
    }
  }
  return "";
}

/// The details have more.
std::string hosts_in_brief(const Allocation& allocation) {
  const Names hosts = allocation.hosts();
  return hosts.size() <= 6 ? join(hosts, ", ")
                           : fmt::format("{} nodes: {}, {}, ..., {}", hosts.size(), hosts[0], hosts[1], hosts.back());
}

json::object job_row(Command& command, const Job& job) {
  const Run* run = first_run(command.state(), job);
  std::string remark = run != nullptr ? hosts_in_brief(run->allocation) : job.remark;
  if (run == nullptr && !job.waiting.empty()) remark = join(waiting_reasons(command, job), "; ");
  if (job.is_array()) {
    remark = fmt::format("{} tasks running, {} waiting, {} done{}", job.running.size(), job.waiting.size(),
                         job.tasks().size() - job.unfinished().size(),
                         run != nullptr || remark.empty() ? "" : "; " + remark);
  }
  return {{"id", number(job.id)},
          {"name", job.outline.name},
          {"owner", job.demand->owner},
          {"queue", queue_of(job, run)},
          {"state", native::state_of(command.state(), job, command.now)},
          {"slots", run != nullptr ? run->allocation.slots() : job.demand->request.least_slots()},
          {"since", stamp(run != nullptr ? run->started : job.ended.value_or(job.submitted))},
          {"remark", remark}};
}

/// A word is a job's number, a node that it runs on, or a part of its name, owner or queue.
bool is_found_by(const State& state, const Job& job, const std::string& word) {
  if (job_number(cut(word, '.').first) == job.id) return true;
  const std::string queue = queue_of(job, first_run(state, job));
  for (const std::string* text : {&job.outline.name, &job.demand->owner, &queue}) {
    if (lower(*text).find(word) != std::string::npos) return true;
  }
  const Machine* machine = job.running.empty() ? nullptr : state.find_machine(word);
  return machine != nullptr && std::ranges::count(machine->runs, job.id, &RunKey::job) > 0;
}

class JobSearch {
 public:
  JobSearch(Backend& backend, const Settings& query)
      : backend_(&backend),
        words_(split(lower(setting_or(query, "search")), " ")),
        state_(setting_or(query, "state")),
        scan_(id_from(query, "from")) {
    if (words_.size() > most_search_words) refuse("a search may have {} words", most_search_words);
    if (!state_.empty() && !contains(native::live_job_states, state_)) refuse("there is no such state");
    // Finished jobs are found only by their numbers.
    const std::optional<JobId> id = words_.size() == 1 ? job_number(cut(words_[0], '.').first) : std::nullopt;
    const std::shared_ptr<const Job> job = id && id_from(query, "from") == JobId{} ? find_job(backend, *id) : nullptr;
    Command command = visitor(backend);
    if (job && job->ended) take(command, *job);
  }

  std::optional<WebAnswer> operator()() {
    Command command = visitor(*backend_);
    if (!scan_.go_on(command.state().jobs, [&](const LiveJob& live) { return take(command, live.job); }))
      return std::nullopt;
    return WebAnswer{json_text(json::object{{"jobs", rows_}, {"next", next_}, {"hidden", is_hidden_}})};
  }

 private:
  /// False if no more are wanted.
  bool take(Command& command, const Job& job) {
    const State& state = command.state();
    is_hidden_ = !command.may_see(job);
    if (is_hidden_) return false;
    if (!state_.empty() && native::state_of(state, job, command.now) != state_) return true;
    if (!std::ranges::all_of(words_, [&](const std::string& word) { return is_found_by(state, job, word); }))
      return true;
    if (rows_.size() == jobs_on_a_page) next_ = number(job.id);
    if (next_ == 0) rows_.push_back(job_row(command, job));
    return next_ == 0;
  }

  Backend* backend_;
  Names words_;
  std::string state_;
  Scan<JobId> scan_;
  json::array rows_;
  std::uint64_t next_ = 0;
  bool is_hidden_ = false;
};

}  // namespace

std::string summary_view(Backend& backend, const Census& census, const UseHistory& history, const Settings& query) {
  constexpr std::size_t periods = 180;
  const Seconds span{at_place("span", [&] { return parse_integer(setting_or(query, "span", "3600"), 1, 86400); })};
  const Time now = current_time();
  const Time from = std::max(now - span, history.start());
  json::array use;
  for (const Occupancy& mean : history.means(from, now, periods)) use.push_back({mean.used, mean.usable});
  Amounts jobs;
  for (const auto& [queue, states] : census.jobs) {
    for (const auto& [name, count] : states) jobs[name] += count;
  }
  json::array providers;
  for (const Provider& provider : ProviderBook(backend.store()).all()) {
    providers.push_back({{"name", provider.name},
                         {"working", provider.count(Lease::Phase::working)},
                         {"coming", provider.count(Lease::Phase::coming)},
                         {"most", provider.terms.max_nodes},
                         {"paused", provider.paused}});
  }
  const Site& site = backend.state().site;
  return json_text(json::object{{"server", site.server_name},
                                {"now", stamp(now)},
                                {"notice", site.scheduling ? backend.stoppage() : "scheduling is switched off"},
                                {"nodes", json::value_from(census.nodes)},
                                {"jobs", json::value_from(jobs)},
                                {"slots", {{"used", census.slots.used}, {"usable", census.slots.usable}}},
                                {"longest_wait", census.longest_wait.count()},
                                {"providers", providers},
                                {"history", {{"from", stamp(from)}, {"use", use}}}});
}

WebWork nodes_view(Backend& backend) {
  return [&backend, scan = Scan<NodeId>(), rows = std::string()]() mutable -> std::optional<WebAnswer> {
    const State& state = backend.state();
    const bool is_complete = scan.go_on(state.machines, [&](const Machine& machine) {
      const Node& node = machine.node;
      const json::array row{node.name,
                            set_of(state.layout(), state.layout().host(node.id)),
                            native::state_of(machine),
                            machine.busy_slots.size(),
                            node.declared.slots,
                            one_line(node.note)};
      rows += (rows.empty() ? "" : ",") + json_text(row);
      return true;
    });
    return is_complete ? std::optional(WebAnswer{"[" + rows + "]"}) : std::nullopt;
  };
}

WebWork jobs_view(Backend& backend, const Settings& query) { return JobSearch(backend, query); }

WebAnswer job_view(Backend& backend, const Settings& query) {
  Command command = visitor(backend);
  const std::shared_ptr<const Job> job = find_job(backend, id_from(query, "id"));
  if (!job || !command.may_see(*job)) return {"there is no such job\n", "text/plain", 404};
  native::why(command, {.operands = {std::to_string(number(job->id))}});
  std::string story;
  for (const Message& reply : command.replies) story += std::get<Output>(reply).text;
  json::object details = job_row(command, *job);
  details.insert({{"dialect", facts(job->outline.dialect).name},
                  {"resources", join_assignments(description_of(backend, *job).resources)},
                  {"submitted", stamp(job->submitted)},
                  {"started", stamp(job->first_started)},
                  {"ended", stamp(job->ended)},
                  {"story", story}});
  return {json_text(details)};
}

}  // namespace oneq
