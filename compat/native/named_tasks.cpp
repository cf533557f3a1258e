#include "compat/native/named_tasks.hpp"

#include "parsers/values.hpp"

namespace oneq::native {

NamedTasks named_tasks(Command& command, const std::string& text) {
  const Names parts = split(text, ".[]");
  const std::optional<JobId> id = parts.empty() ? std::nullopt : job_number(parts[0]);
  const std::shared_ptr<const Job> job = id ? find_job(command.backend, *id) : nullptr;
  if (!job || !command.may_see(*job)) refuse(Refusal::Kind::unknown_job, "there is no job {}", one_line(text));
  const bool names_tasks = parts.size() > 1 && parts[1].find_first_not_of("0123456789-:,") == std::string::npos &&
                           !text.ends_with("." + command.site().server_name);
  const bool has_brackets = parts.size() > 1 && text.starts_with(parts[0] + "[" + parts[1] + "]");
  if (!names_tasks && !has_brackets) return {job, job->tasks()};
  const auto& array = job->outline.array;
  IndexSet tasks = array ? array->tasks_among(parse_array(parts[1]).array) : IndexSet{};
  if (tasks.empty()) refuse(Refusal::Kind::unknown_job, "job {} has no task {}", number(*id), parts[1]);
  return {job, std::move(tasks)};
}

std::shared_ptr<const Job> known_job(Command& command, JobId id) {
  std::shared_ptr<const Job> job = find_job(command.backend, id);
  if (!job) refuse(Refusal::Kind::unknown_job, "job {} has left the history", number(id));
  return job;
}

std::optional<Run> final_run(Backend& backend, const Job& job, Index task) {
  std::map<Index, Run> runs = latest_runs(backend, job, IndexSet::of(task));
  if (runs.empty() || runs.begin()->second.sequel == Sequel::requeue) return std::nullopt;
  return std::move(runs.begin()->second);
}

}  // namespace oneq::native
