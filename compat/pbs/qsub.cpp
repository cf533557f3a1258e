#include "compat/pbs/admission.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/defaults.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/pbs/ids.hpp"
#include "compat/phrases.hpp"
#include "compat/sge/admission.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

using Kind = Refusal::Kind;
using Next = Command::Next;

Account owner_for(const Command& command, Description& description) {
  Account owner = command.caller;
  if (const std::string* proxy = find_in(description.extras, extra::proxy_user)) {
    // Acting as somebody else is more than a manager's right, unless that manager is root.
    if (command.caller.uid != 0 || !command.is_manager())
      refuse(Kind::forbidden, "only root may submit a job for another user (-P)");
    const auto [user, group] = cut(*proxy, ':');
    const std::optional<Account> account = find_account(std::string(user));
    if (!account) refuse("-P: there is no user {}", user);
    owner = *account;
    if (!group.empty()) description.group = group;
  }
  for (const std::string& user : split(setting_or(description.extras, extra::user_list), ",")) {
    if (cut(user, '@').first != owner.name) refuse(Kind::forbidden, "-u: a job runs as its owner, not as {}", user);
  }
  return owner;
}

JobId submit(Command& command, const Submission& submission) {
  const Site& site = command.site();
  Proposal job{.description = submission.description};
  Description& description = job.description;
  add_default_arguments(site, description);
  const Account owner = owner_for(command, description);
  sge::check_owner(command, owner);
  job.demand = demand_of(owner, description);
  description.rerunnable = description.rerunnable.value_or(!description.interactive);
  if (description.interactive) give_terminal(command, description);
  bound_priority(command, job);
  check_array(site, description);
  sge::bound_array(site, description);
  check_staging(description);
  name_output_files(site, description, JobId{command.state().next_job});

  std::string queue = queue_in_destination(site, description.queue);
  if (queue.empty()) queue = site.default_queue;
  if (queue.empty()) refuse(Kind::unknown_queue, "No default queue specified");
  description.extras[std::string(extra::first_queue)] = queue_named(site, queue).name;
  enqueue(command, job, queue_named(site, queue));
  if (!job.demand.service.empty() && service_of(ranking_of(site), job.demand) != job.demand.service)
    command.advise(fmt::format("qos {} has no effect, because no QLIST or QDEF in maui.cfg grants it to this job",
                               job.demand.service));
  const std::vector<Successor> successors = read_dependencies(command, job);
  const JobId id = admit(command, std::move(job), submission);
  link_successors(command, id, successors);
  return id;
}

void interact(Command& command, JobId id, const std::string& name) {
  if (!command.call.submission.value().accepted) command.out("qsub: waiting for job {} to start\n", name);
  attach_to_job(
      command, id, [name](Command& started) { started.out("qsub: job {} ready\n\n", name); },
      [name](Command& ended, const Outcome& outcome) {
        if (!outcome.message.empty()) ended.err("qsub: {}\n", outcome.message);
        ended.out("\nqsub: job {} completed\n", name);
      });
}

void block(Command& command, JobId id) {
  command.replies.emplace_back(Accepted{id});
  command.watched = id;
  command.then([id](Command& waiting) {
    const std::shared_ptr<const Job> job = find_job(waiting.backend, id);
    if (job && !job->ended) return Next::wait;
    if (!job || job->failed.empty()) return Next::done;
    const auto runs = latest_runs(waiting.backend, *job, job->failed.lowest(1));
    const bool exited = !runs.empty() && runs.begin()->second.outcome.exit_code != 0;
    waiting.status = exited ? runs.begin()->second.outcome.exit_code : 3;
    if (!exited)
      waiting.err("qsub: job {} {}\n", number(id),
                  runs.empty() ? "was ended: " + job->remark : describe_end(runs.begin()->second));
    return Next::done;
  });
}

}  // namespace

void qsub(Command& command, const Options& /*options*/) {
  const std::optional<JobId> earlier = submitted_before(command);
  const Submission& submission = command.call.submission.value();
  const JobId id = earlier ? *earlier : submit(command, submission);
  const Description& description = submission.description;
  const std::string name =
      fmt::format("{}{}.{}", number(id), description.array ? "[]" : "", command.site().server_name);
  if (description.interactive) return interact(command, id, name);
  if (!description.extras.contains(extra::quiet) && !submission.accepted) command.out("{}\n", name);
  if (description.extras.contains(extra::block)) block(command, id);
}

}  // namespace oneq::pbs
