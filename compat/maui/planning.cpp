// What Maui says of the future, and of the order of the queue.
#include "compat/maui/commands.hpp"
#include "compat/pbs/ids.hpp"
#include "compat/phrases.hpp"
#include "compat/prospects.hpp"
#include "parsers/values.hpp"

namespace oneq::maui {
namespace {

const std::map<Party, std::string_view> party_names{{Party::user, "USER"},    {Party::group, "GROUP"},
                                                    {Party::account, "ACCT"}, {Party::project, "PROJECT"},
                                                    {Party::queue, "CLASS"},  {Party::service, "QOS"}};

double sum_of(const std::map<Party, double>& parts) {
  double sum = 0;
  for (const auto& [party, part] : parts) sum += part;
  return sum;
}

}  // namespace

void showstart(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "no job is named");
  const pbs::Target target = pbs::find_target(command, options.operands[0]);
  const Job& job = *target.job;
  if (!command.may_see(job)) command.require_control_of(job);
  if (job.ended) refuse(Refusal::Kind::wrong_state, "job {} has finished", number(job.id));
  const IndexSet running = target.tasks() & job.running;
  const bool has_started = (target.tasks() & job.waiting).empty() && !running.empty();
  const std::optional<Time> start = has_started ? command.state().find_run(job.id, running.front())->started
                                                : expected_start(command.backend, job, command.now);
  if (!start) {
    refuse(Refusal::Kind::wrong_state, "cannot determine start time for job {}: {}", number(job.id),
           join(waiting_story(command, job, target.task), "; "));
  }
  const Amount walltime = job.demand->request.limits.walltime.value_or(no_limit);
  const Time end = *start + Seconds{std::llround(walltime)};
  command.out(
      "job {} requires {} for {}\nEarliest start in      {:>11} on {}\nEarliest completion in {:>11} on {}\nBest "
      "Partition: DEFAULT\n",
      number(job.id), counted_noun(job.demand->request.least_slots(), "proc"), span_text(walltime),
      span_between(command.now, *start), command.time_text(*start, short_date), span_between(command.now, end),
      command.time_text(end, short_date));
}

void showbf(Command& command, const Options& options) {
  const State& state = command.state();
  Demand who{.owner = options.value("u").value_or(command.caller.name),
             .group = options.value("g").value_or(command.caller.primary_group()),
             .queue = options.value("c").value_or(""),
             .account = options.value("a").value_or("")};
  const Timeline& timeline = command.backend.scheduler().timeline();
  std::set<Time> limits{never};
  for (const Booking& booking : timeline.bookings()) {
    if (booking.start > command.now && booking.start < some_day) limits.insert(booking.start);
    const Reservation* own = booking.reservation;
    if (own != nullptr && own->guests.up_to_walltime) limits.insert(command.now + *own->guests.up_to_walltime);
    if (booking.start == some_day) limits.insert(some_day);
  }
  command.out("backfill window (user: '{}' group: '{}' partition: ALL) {}\n\n", who.owner, who.group,
              command.time_text(command.now, short_date));
  const Amount shortest = parse_duration(options.value("d").value_or("0"), Notation::pbs);
  std::vector<std::pair<Time, Amount>> steps;
  for (const Time limit : limits) {
    who.request.limits.walltime = limit != never ? std::optional(in_seconds(limit - command.now)) : std::nullopt;
    const Names welcome_in = reservations_open_to(state, who);
    Amount free = 0;
    for (const Host& host : state.layout().hosts) {
      const auto serves = [&](std::uint32_t place) {
        return state.is_in_service(place) &&
               (who.queue.empty() || state.layout().instances[place].queue->name == who.queue);
      };
      if (std::ranges::none_of(host.instances, serves) || (options.has("f") && !host.has_label(*options.value("f"))))
        continue;
      free += std::max(0.0, host.node().declared.slots - timeline.peak_slots(state.layout().index_of(host.node().id),
                                                                             {command.now, limit, true, &welcome_in}));
    }
    if (!steps.empty() && steps.back().second == free) steps.pop_back();
    if (free >= parse_count(options.value("r").value_or("1"), 1) && in_seconds(limit - command.now) >= shortest)
      steps.emplace_back(limit, free);
  }
  if (steps.empty()) command.out("no procs available\n");
  for (const auto& [limit, free] : steps) {
    const std::string span = limit == never      ? "with no timelimit"
                             : limit == some_day ? "for any stated walltime"
                                                 : fmt::format("for {:>11}", span_between(command.now, limit));
    command.out("{:>3} proc{} available {}\n", free, free == 1 ? "" : "s", span);
  }
  command.out("\n");
}

void diagnose_priorities(Command& command) {
  const State& state = command.state();
  const Ranker ranker(state, command.now);
  std::vector<std::pair<LinePlace, const LiveJob*>> ranked;
  for (const auto& [id, live] : state.jobs) {
    if (live.ticket && command.may_see(live.job)) ranked.emplace_back(ranker.place_of(live), &live);
  }
  sort_into_line(ranked);
  const bool is_weighted = ranker.order() == JobOrder::weighted;
  command.out("diagnosing job priority information (partition: ALL)\n\n{:<20} {:>10}{}\n\n", "Job", "PRIORITY*",
              is_weighted ? "       Cred         FS      QTime    XFactor        Res" : "");
  std::size_t behind = ranked.size();
  for (const auto& [place, live] : ranked) {
    const Score score = ranker.score(*live->job.demand, live->member());
    command.out("{:<20} {:>10.{}f}", number(live->job.id), is_weighted ? score.total : static_cast<double>(behind--),
                is_weighted && std::abs(score.total) < 10 ? 4 : 0);
    for (const double part :
         {sum_of(score.priority), sum_of(score.fair_share), score.waiting, score.expansion, score.resources}) {
      if (is_weighted) command.out(" {:>10.1f}", part);
    }
    command.out("\n");
  }
  if (!is_weighted) command.out("\n* No weights are in force, so this counts down the order of the queue.\n");
}

void diagnose_fair_share(Command& command) {
  const State& state = command.state();
  const Ranking& ranking = ranking_of(state.site);
  command.out("FairShare Information\n\nUse halves in {}\n\nFSInterval        %     Target\n",
              span_text(in_seconds(ranking.memory) * std::log(2)));
  for (const auto& [party, heading] : party_names) {
    Names names = state.fair_share.names(party);
    if (const auto* standings = find_in(ranking.standings, party)) {
      for (const auto& [name, standing] : *standings) {
        if (standing.target && !name.empty()) add_once(names, name);
      }
    }
    if (!names.empty()) command.out("\n{}\n-------------\n", heading);
    for (const std::string& name : names) {
      const Standing standing = standing_of(ranking, party, name);
      const std::string target =
          standing.target ? fmt::format("{:.2f}{}", *standing.target,
                                        std::array{"", "+", "-"}.at(static_cast<std::size_t>(standing.bound)))
                          : "-------";
      command.out("{:<14} {:>7.2f} {:>7}\n", name, state.fair_share.percent(party, name, ranking.memory, command.now),
                  target);
    }
  }
}

}  // namespace oneq::maui
