#include "compat/jobs.hpp"
#include "compat/launching.hpp"
#include "compat/native/commands.hpp"
#include "db/registry.hpp"
#include "parsers/values.hpp"

namespace oneq::native {

void deliver(Command& command, const Options& options) {
  const JobId id = job_number(options.operands.at(0)).value_or(JobId{});
  const Run& run = own_run(command, id, parse_count(options.operands.at(1)));
  const Job& job = *command.state().find_job(id);
  if (!command.state().agents.contains(job.submit_agent)) {
    const bool is_member = job.submit_agent.empty() || Registry(command.backend.store()).member(job.submit_agent);
    const bool may_return = is_member && command.backend.absence_of(job.submit_agent) < command.site().silence_margin;
    command.replies.emplace_back(Dismissed{.reason = job.submit_host + " is down", .for_now = may_return});
    return;
  }
  // The paths come from the job's record, never from the node that asks.
  const Launch launch = make_launch(command.backend, job, run, run.agent());
  const bool is_error = options.operands.at(2) == "2" && launch.main.error;
  StartTask task{
      run.key,
      {.words = {"/bin/cat"}, .folder = launch.folder, .output = is_error ? *launch.main.error : launch.main.output}};
  const std::string agent = job.submit_agent;
  command.backend.apply(event::Enlist{run.key, agent});
  command.replies.emplace_back(Attached{});
  command.start_task(std::move(task), agent,
                     [](Command& ended, const Outcome& outcome) { ended.status = shell_status(outcome); });
  command.await_channels();
}

}  // namespace oneq::native
