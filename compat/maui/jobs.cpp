#include "compat/job_walk.hpp"
#include "compat/maui/commands.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/listing.hpp"
#include "compat/phrases.hpp"
#include "compat/prospects.hpp"

namespace oneq::maui {
namespace {

using pbs::Listed;

Amount walltime_of(const Job& job) { return job.demand->request.limits.walltime.value_or(no_limit); }

std::string_view state_of(const Listed& listed) {
  static const std::map<char, std::string_view> names{{'R', "Running"},  {'E', "Running"}, {'S', "Suspended"},
                                                      {'Q', "Idle"},     {'H', "Hold"},    {'W', "NotQueued"},
                                                      {'C', "Completed"}};
  return names.at(listed.state);
}

struct Section {
  /// Idle jobs are shown in the order in which they would start.
  std::vector<std::pair<LinePlace, std::string>> ranked;
  std::string rows;
  std::uint64_t count = 0;
};

void print_activity(Command& command, std::uint64_t jobs) {
  std::uint64_t slots = 0;
  std::uint64_t busy_slots = 0;
  std::uint64_t nodes = 0;
  std::uint64_t busy_nodes = 0;
  for (const auto& [id, machine] : command.state().machines) {
    if (machine.runs.empty() && (!machine.up() || machine.node.offline)) continue;
    slots += machine.node.declared.slots;
    busy_slots += machine.busy_slots.size();
    ++nodes;
    busy_nodes += machine.runs.empty() ? 0 : 1;
  }
  const auto percent = [](std::uint64_t part, std::uint64_t whole) {
    return whole == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  };
  command.out(
      "\n{:>6} Active {:<5} {:>4} of {:>4} Processors Active ({:.2f}%)\n{:20}{:>4} of {:>4} Nodes Active      "
      "({:.2f}%)\n\n",
      jobs, jobs == 1 ? "Job" : "Jobs", busy_slots, slots, percent(busy_slots, slots), "", busy_nodes, nodes,
      percent(busy_nodes, nodes));
}

void print_queue(Command& command, const Options& options, const std::array<Section, 3>& sections) {
  constexpr std::string_view columns = "JOBNAME            USERNAME      STATE  PROC {:>11} {:>20}\n\n";
  const bool all = !options.has("r") && !options.has("i") && !options.has("b");
  const auto& [active, idle, blocked] = sections;
  if (all || options.has("r")) {
    command.out("ACTIVE JOBS--------------------\n{}{}", fmt::format(columns, "REMAINING", "STARTTIME"), active.rows);
    print_activity(command, active.count);
  }
  if (all || options.has("i")) {
    command.out("IDLE JOBS----------------------\n{}{}\n{}\n\n", fmt::format(columns, "WCLIMIT", "QUEUETIME"),
                idle.rows, counted_noun(idle.count, "Idle Job"));
  }
  if (all || options.has("b"))
    command.out("BLOCKED JOBS----------------\n{}{}\n", fmt::format(columns, "WCLIMIT", "QUEUETIME"), blocked.rows);
  command.out("Total Jobs: {}   Active Jobs: {}   Idle Jobs: {}   Blocked Jobs: {}\n",
              active.count + idle.count + blocked.count, active.count, idle.count, blocked.count);
}

void describe_job(Command& command, const Listed& listed) {
  const Job& job = listed.job;
  const Demand& demand = *job.demand;
  const Run* run = pbs::started_run(listed);
  const std::string service = service_of(ranking_of(command.site()), demand);
  command.out("\n\nchecking job {}\n\nState: {}\nCreds:  user:{}  group:{}  class:{}  qos:{}\n",
              short_id(command.site(), job, listed.task), state_of(listed), demand.owner, demand.group,
              queue_of(job, run), service.empty() ? "DEFAULT" : service);
  command.out("WallTime: {} of {}\nSubmitTime: {}\n",
              span_text(run != nullptr ? in_seconds(run->elapsed(command.now)) : 0), span_text(walltime_of(job)),
              command.time_text(job.submitted, short_date));
  if (run != nullptr) command.out("StartTime: {}\n", command.time_text(run->started, short_date));
  command.out("\nTotal Tasks: {}\n", demand.request.least_slots());
  for (std::size_t index = 0; index < demand.request.chunks.size(); ++index) {
    const Chunk& chunk = demand.request.chunks[index];
    Names features;
    chunk.where.for_each_leaf([&](const Condition& leaf) {
      if (leaf.kind == Condition::Kind::label) features.push_back(leaf.name);
    });
    command.out(
        "\nReq[{}]  TaskCount: {}  Partition: ALL\nMemory >= {:.0f}M\nOpsys: [NONE]  Arch: [NONE]  Features: [{}]\n",
        index, std::uint64_t{chunk.least} * chunk.slots, chunk.memory / mebibyte,
        features.empty() ? "NONE" : join(features, "]["));
  }
  if (run != nullptr) {
    command.out("Allocated Nodes:\n");
    for (const Share& share : run->allocation.shares) command.out("[{}:{}]", share.host, share.slots.size());
    command.out("\n");
  }
  if (listed.state == 'H') command.out("\nHolds:    {}\n", pbs::hold_letters(command.state(), listed));
  if (const Plan* plan = command.backend.scheduler().protected_plan(job.id)) {
    const Time end = plan->start < some_day ? plan->start + Seconds{std::llround(walltime_of(job))} : never;
    command.out("\nReservation '{}' ({} -> {}  Duration: {})\n", number(job.id), span_between(command.now, plan->start),
                span_between(command.now, end), span_text(walltime_of(job)));
  }
  if (listed.state == 'Q' && !job.waiting.empty()) {
    command.out("\njob cannot run: {}\n", join(waiting_story(command, job, listed.task), "\n"));
  } else if (const std::string comment = pbs::comment_on(command, listed); !comment.empty()) {
    command.out("\n{}\n", replace_all(comment, "Not Running: ", "job cannot run: "));
  }
  command.out("\n");
}

}  // namespace

std::string short_id(const Site& site, const Job& job, std::optional<Index> task) {
  return std::string(cut(pbs::job_id_text(site, job, task), '.').first);
}

void showq(Command& command, const Options& options) {
  const auto sections = std::make_shared<std::array<Section, 3>>();
  for_each_part(
      command, std::nullopt,
      [sections, user = options.value("u"), held_by_rule = std::map<std::shared_ptr<const Demand>, bool>()](
          Command& listing, const Job& job, const IndexSet& tasks) mutable {
        if (user && job.demand->owner != *user) return;
        const LiveJob& live = listing.state().jobs.at(job.id);
        const bool may_be_limited = live.ticket && !listing.layout().limits.empty();
        if (may_be_limited && !held_by_rule.contains(job.demand))
          held_by_rule[job.demand] =
              listing.backend.scheduler().diagnose(*job.demand, {}, listing.now).is_held_by_rule();
        const bool limited = may_be_limited && held_by_rule.at(job.demand);
        const LinePlace place = live.ticket ? Ranker(listing.state(), listing.now).place_of(live) : LinePlace{};
        pbs::visit_lines(listing, job, job.unfinished_among(tasks), [&](const Listed& listed) {
          const Run* run = pbs::started_run(listed);
          Section& section = sections->at(run != nullptr ? 0 : listed.state == 'Q' && !limited ? 1 : 2);
          const Amount left = walltime_of(job) - (run != nullptr ? in_seconds(run->elapsed(listing.now)) : 0);
          (&section == &sections->at(1) ? section.ranked.emplace_back(place, "").second : section.rows) += fmt::format(
              "{:<18} {:>8} {:>10} {:>5} {:>11}  {}\n", short_id(listing.site(), job, listed.task), job.demand->owner,
              state_of(listed), run != nullptr ? run->allocation.slots() : job.demand->request.least_slots(),
              span_text(left), listing.time_text(run != nullptr ? run->started : job.submitted, short_date));
          ++section.count;
        });
      });
  command.afterwards([sections, options](Command& listing) {
    sort_into_line(sections->at(1).ranked);
    for (const auto& [place, row] : sections->at(1).ranked) sections->at(1).rows += row;
    print_queue(listing, options, *sections);
  });
}

void checkjob(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "no job is named");
  for (const std::string& operand : options.operands) {
    const pbs::Target target = pbs::find_target(command, operand);
    if (!command.may_see(*target.job)) command.require_control_of(*target.job);
    const auto tasks = target.task ? std::optional(target.tasks()) : std::nullopt;
    pbs::visit_lines(command, *target.job, tasks, [&](const Listed& listed) { describe_job(command, listed); });
  }
}

void canceljob(Command& command, const Options& options) {
  if (options.operands == Names{"ALL"}) return pbs::qdel(command, options);
  pbs::for_each_target(command, options, [&](const pbs::Target& target) {
    const std::string name = short_id(command.site(), *target.job, target.task);
    command.backend.apply(event::Cancel{target.job->id, target.tasks(), command.who()});
    command.out("\n\njob '{}' cancelled\n\n", name);
  });
}

}  // namespace oneq::maui
