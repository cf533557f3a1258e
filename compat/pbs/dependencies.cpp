#include "compat/pbs/admission.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/pbs/ids.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

using On = Dependency::On;

/// What follows "after" or "before" in a dependency's name.
const ByName<On> conditions{
    {"", On::start}, {"start", On::start}, {"ok", On::success}, {"notok", On::failure}, {"any", On::end}};

std::string_view suffix_of(On on) {
  return std::ranges::find_if(conditions,
                              [&](const auto& entry) { return entry.second == (on == On::same_task ? On::end : on); })
      ->first;
}

/// An array's id may be followed by a count: `7[][5]`.
Dependency dependency_on(Command& command, On on, std::string text, bool whole_array) {
  std::optional<std::uint32_t> count;
  if (const std::size_t open = text.rfind('['); open != text.find('[') && open != std::string::npos) {
    const std::size_t close = text.find(']', open);
    count = parse_count(text.substr(open + 1, close - open - 1), 1);
    text.erase(open, close - open + 1);
  }
  const Target parent = find_target(command, text);
  if (on == On::failure && !whole_array && !count) count = 1;
  return {on, parent.job->id, parent.task, count};
}

}  // namespace

std::vector<Successor> read_dependencies(Command& command, Proposal& job) {
  std::vector<Successor> successors;
  job.dependencies.clear();
  job.awaited = 0;
  for (const std::string& clause : split(setting_or(job.description.extras, extra::depend), ",")) {
    const std::string kind = lower(cut(clause, ':').first);
    const Names subjects = split(cut(clause, ':').second, ":");
    if (subjects.empty()) refuse("depend: \"{}\" names no job", clause);
    if (kind == "on" || kind == "synccount") {
      job.awaited += at_place("depend", [&] { return parse_count(subjects[0]); });
      continue;
    }
    const bool before = kind.starts_with("before");
    const bool whole_array = kind.ends_with("array");
    std::string_view condition = std::string_view(kind).substr(0, kind.size() - (whole_array ? 5 : 0));
    const On* on =
        before || kind.starts_with("after") ? find_in(conditions, condition.substr(before ? 6 : 5)) : nullptr;
    if (on == nullptr && kind != "syncwith")
      refuse("depend: \"{}\" is not a kind of dependency, as afterok and afterany are", kind);
    for (const std::string& subject : subjects) {
      const Dependency dependency = dependency_on(command, on != nullptr ? *on : On::start, subject, whole_array);
      if (!before) job.dependencies.push_back(dependency);
      if (!before && on != nullptr) continue;
      const Job* other = command.state().find_job(dependency.job);
      if (other == nullptr || other->tasks_started > 0)
        refuse(Refusal::Kind::wrong_state, "depend: job {} has already started", subject);
      command.require_control_of(*other);
      successors.push_back({dependency.job, before ? std::optional(*on) : std::nullopt});
    }
  }
  return successors;
}

void link_successors(Command& command, JobId id, const std::vector<Successor>& successors) {
  for (const Successor& successor : successors) {
    const Job* found = command.state().find_job(successor.job);
    if (found == nullptr) continue;
    Proposal job = proposal_of(command.backend, *found);
    if (successor.on) job.dependencies.push_back({*successor.on, id});
    if (job.awaited > 0) --job.awaited;
    amend(command, std::move(job));
  }
}

std::string dependency_text(const Command& command, const Job& job) {
  const State& state = command.state();
  const LiveJob* live = find_in(state.jobs, job.id);
  if (live == nullptr) return {};
  Settings clauses;
  const auto add = [&](std::string_view side, On on, const Job& other, std::optional<Index> task, bool array) {
    std::string& ids =
        clauses[fmt::format("{}{}{}", side, array && on == On::start ? "start" : suffix_of(on), array ? "array" : "")];
    ids += ":" + job_id_text(state.site, other, task);
    if (command.dialect == Dialect::pbspro) ids += "@" + state.site.server_name;
  };
  for (const Dependency& dependency : live->unmet) {
    const Job& parent = *state.find_job(dependency.job);
    add("after", dependency.on, parent, dependency.task,
        parent.is_array() && !dependency.task && command.dialect == Dialect::torque);
  }
  for (const Waiter& waiter : live->waiters)
    add("before", waiter.dependency.on, *state.find_job(waiter.job), {}, false);
  if (job.awaited > 0) clauses["on"] = fmt::format(":{}", job.awaited);
  Names texts;
  for (const auto& [kind, ids] : clauses) texts.push_back(kind + ids);
  return join(texts, ",");
}

}  // namespace oneq::pbs
