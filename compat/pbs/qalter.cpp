#include "compat/pbs/admission.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/defaults.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/pbs/ids.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

using Kind = Refusal::Kind;

void set_holds(Command& command, const Target& target, const std::string& letters) {
  flag::check_letters(letters, "uosn");
  const JobId id = target.job->id;
  const IndexSet tasks = target.tasks();
  for (const auto& [letter, hold] : {std::pair('s', Hold::system), {'o', Hold::operators}, {'u', Hold::user}}) {
    const bool on = contains(letters, letter);
    const IndexSet* all_held = find_in(target.job->holds, hold);
    const IndexSet held = all_held != nullptr ? tasks & *all_held : IndexSet{};
    if (on ? (tasks - held).empty() : held.empty()) continue;
    command.require_right_to(hold);
    command.backend.apply(event::SetHold{id, tasks, hold, on});
  }
}

void alter_target(Command& command, const Target& target, const Options& options) {
  std::vector<Option> flags = options.given;
  std::erase_if(flags, [](const Option& option) { return option.name == "h" || option.name == "t"; });
  const Job& before = *target.job;
  if (target.task && !flags.empty()) refuse("an array is altered as a whole, not one task of it");
  for (const Option& option : flags) {
    if (before.waiting.empty() && contains(std::array{"o", "e", "j", "k", "S", "v"}, option.name)) {
      refuse(Kind::wrong_state, "-{} cannot be changed while the job runs", option.name);
    }
  }
  Proposal job = proposal_of(command.backend, before);
  const std::string old_dependencies = setting_or(job.description.extras, extra::depend);
  const bool asks_anew = options.has("l") || options.has("W") || options.has("n");
  const Settings defaults = asks_anew ? take_defaults(job.description) : Settings{};
  alter(command, job, flags);
  if (const auto limit = options.value("t")) {
    if (!before.is_array() || !contains(*limit, '%')) refuse("-t takes a new limit for an array, as in -t %5");
    job.description.max_running = parse_count(cut(*limit, '%').second, 1);
    check_array(command.site(), job.description);
  }
  if (options.has("p")) bound_priority(command, job);
  name_output_files(command.site(), job.description, job.id);
  check_staging(job.description);
  if (asks_anew) reassess(command, job, defaults);
  const Limits& old = before.demand->request.limits;
  const Limits& now = job.demand.request.limits;
  const auto raised = [](const std::optional<Amount>& from, const std::optional<Amount>& to) {
    return from && (!to || to > from);
  };
  if (!before.running.empty() &&
      (raised(old.walltime, now.walltime) || raised(old.cpu_time, now.cpu_time) || raised(old.memory, now.memory))) {
    command.require_operator();
  }
  std::vector<Successor> successors;
  if (setting_or(job.description.extras, extra::depend) != old_dependencies) {
    successors = read_dependencies(command, job);
  }
  if (const auto letters = options.value("h")) set_holds(command, target, *letters);
  const JobId id = job.id;
  amend(command, std::move(job));
  link_successors(command, id, successors);
}

}  // namespace

void qalter(Command& command, const Options& options) {
  if (options.has("v")) command.environment();
  for_each_target(command, options, [&](const Target& target) { alter_target(command, target, options); });
}

void qmove(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Kind::usage, "no destination is named");
  const std::string destination = queue_in_destination(command.site(), options.operands[0]);
  for_each_target(
      command, {.operands = {options.operands.begin() + 1, options.operands.end()}}, [&](const Target& target) {
        Proposal job = proposal_of(command.backend, *target.job);
        if (!target.job->running.empty()) refuse(Kind::wrong_state, "job {} is running", number(job.id));
        if (job.description.dialect == Dialect::sge)
          refuse("job {} was written for sge; move it with qalter -q", number(job.id));
        take_defaults(job.description);
        enqueue(command, job,
                queue_named(command.site(), destination.empty() ? command.site().default_queue : destination));
        amend(command, std::move(job));
      });
}

}  // namespace oneq::pbs
