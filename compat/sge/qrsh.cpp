// `qrsh -inherit`. Any other `qrsh` is a submission.

#include "compat/flags.hpp"
#include "compat/launching.hpp"
#include "compat/sge/commands.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

using Kind = Refusal::Kind;

const Share& granted_share(const Command& command, const Run& run, const std::string& host) {
  const Machine* machine = command.state().find_machine(host);
  const auto share =
      std::ranges::find(run.allocation.shares, machine != nullptr ? machine->node.id : NodeId{}, &Share::node);
  if (share == run.allocation.shares.end())
    refuse("executing task of job {} failed: host {} was not granted to it", number(run.key.job), host);
  return *share;
}

void limit_tasks(const ParallelEnvironment& environment, const Run& run, const Share& share, StartTask& task) {
  const auto setting = [&](const char* name) { return parse_boolean(setting_or(environment.options, name, "FALSE")); };
  if (!setting("control_slaves"))
    refuse("parallel environment {} has control_slaves FALSE, so qrsh -inherit cannot start tasks in it",
           environment.name);
  std::uint32_t slots = 0;
  for (const Share& each : run.allocation.shares) slots += each.node == share.node ? each.slots.size() : 0;
  if (setting("job_is_first_task") && share.node == run.allocation.shares.front().node) --slots;
  const bool only_one = setting("limit_to_one_qrsh_per_host");
  task.most_on_host = only_one ? std::min(slots, 1U) : slots;
  task.refusal =
      fmt::format("executing task of job {} failed: {} on {}", number(run.key.job),
                  only_one ? "limit_to_one_qrsh_per_host allows one task" : "all of its slots are in use", share.host);
}

}  // namespace

void take_status(Command& command, const Outcome& outcome) {
  command.status = shell_status(outcome);
  if (!outcome.message.empty()) command.err("error: {}\n", outcome.message);
}

void qrsh(Command& command, const Options& options) {
  if (command.call.submission) return qsub(command, options);
  if (options.operands.size() < 2) refuse(Kind::usage, "qrsh -inherit needs a host and a command");
  Draft draft{.own_environment = command.environment()};
  const std::optional<JobId> id = job_number(setting_or(draft.own_environment, "JOB_ID"));
  const Job* job = id ? command.state().find_job(*id) : nullptr;
  if (job == nullptr) refuse(Kind::usage, "qrsh -inherit works only inside a running job, which JOB_ID names");
  const auto index =
      static_cast<Index>(number(job_number(setting_or(draft.own_environment, "SGE_TASK_ID")).value_or(JobId{})));
  const IndexSet task_of_job = job->outline.array ? job->outline.array->tasks_in({index, index}) : job->tasks();
  const Run& run = own_run(command, *id, task_of_job.empty() ? unbounded : task_of_job.front());
  const ParallelEnvironment* environment = find_environment(command.site(), run.allocation.environment);
  if (environment == nullptr) refuse("job {} is not a parallel job; qrsh -inherit needs -pe", number(*id));
  const Share& share = granted_share(command, run, options.operands[0]);

  StartTask task{run.key, program_on(command.state(), run, share.node)};
  limit_tasks(*environment, run, share, task);
  Program& program = task.program;
  localise(command.state(), *job, run, share, program);
  for (const Option& option : options.given) {
    if (option.name == "v") flag::variables(draft, option.values);
  }
  program.variables.merge(draft.variables);
  if (options.has("V")) program.variables.merge(draft.own_environment);
  program.words.assign(options.operands.begin() + 1, options.operands.end());
  program.via = options.has("noshell") ? Program::Via::exec : Program::Via::shell;
  if (options.has("cwd")) program.folder = command.call.folder;
  program.closes_input = options.has("nostdin");
  if (options.has("verbose")) command.err("starting a task of job {} on {}\n", number(*id), share.host);
  if (!program.closes_input) command.replies.emplace_back(Attached{});
  command.start_task(std::move(task), share.agent, take_status);
  command.await_channels();
}

}  // namespace oneq::sge
