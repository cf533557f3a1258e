#include "compat/flags.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/places.hpp"
#include "parsers/requests.hpp"

namespace oneq::sge {
namespace {

IndexSet tasks_of(const Job& job, const Selection& selection) {
  return job.unfinished_among(selection.tasks ? *selection.tasks : job.tasks());
}

Hold hold_for(char letter) { return static_cast<Hold>(std::string_view("uosUOS").find(letter) % 3); }

/// "job 7" or "job-array task 7.2"
std::string task_name(const Job& job, Index task) {
  return job.is_array() ? fmt::format("job-array task {}.{}", number(job.id), job.index_of(task))
                        : fmt::format("job {}", number(job.id));
}

std::string selection_name(const Job& job, const Selection& selection, const IndexSet& tasks) {
  if (!selection.tasks || !job.outline.array) return fmt::format("job {}", number(job.id));
  if (tasks.size() == 1) return task_name(job, tasks.front());
  return fmt::format("job-array tasks {} of job {}", job.outline.array->text(tasks, true), number(job.id));
}

void modify_job(Command& command, const Job& job, const Selection& selection, const std::string& action, bool forced) {
  const JobId id = job.id;
  const IndexSet tasks = tasks_of(job, selection);
  const IndexSet concerned = tasks & (action == "c" ? job.parked : job.running);
  if (concerned.empty() && action == "c") return command.out("Job {} is not in error state\n", number(id));
  if (concerned.empty()) refuse("Modify operation can not be applied on job {} in pending/hold state", number(id));
  for (const Index task : concerned.elements()) {
    const std::string name = task_name(job, task);
    const IndexSet one = IndexSet::of(task);
    if (action == "c") {
      command.backend.apply(event::ClearError{id, one});
      command.out("{} cleared error state of {}\n", command.who(), name);
    } else if (action == "r") {
      const Queue* queue =
          find_named(command.site().queues, command.state().find_run(id, task)->allocation.shares.front().queue);
      if (!forced && !job.outline.rerunnable.value_or(queue->option("rerun") == "TRUE"))
        refuse("The {} is running in queue {} where jobs are not rerunable.", name, queue->name);
      command.backend.apply(event::Requeue{id, one});
      command.out("Pushed rescheduling of {}\n", name);
    } else if (const bool on = action == "s"; command.state().find_run(id, task)->suspended_by_hand == on) {
      command.out("{} - {} is already {}\n", command.caller.name, name, on ? "suspended" : "unsuspended");
    } else {
      command.backend.apply(event::Suspend{id, one, on});
      command.out("{} - {} {}\n", command.caller.name, on ? "suspended" : "unsuspended", name);
    }
  }
}

void requeue_jobs_in(Command& command, const std::vector<const Instance*>& instances, bool forced) {
  std::set<RunKey> runs;
  for (const Instance* instance : instances) {
    for (const auto& [run, share] : runs_in(command.state(), *instance)) runs.insert(run->key);
  }
  for (const RunKey& key : runs)
    modify_job(command, *command.state().find_job(key.job), {key.job, IndexSet::of(key.task)}, "r", forced);
}

/// All of a command's changes, since each change of the site costs as much as it has hosts.
struct QueueChanges {
  std::optional<Site> site;
  /// Those of its lists of hosts that are to gain or lose some.
  std::map<Names*, Names> hosts;
};

bool adds_hosts(const std::string& action) { return action == "d" || action == "s"; }

void modify_queues(Command& command, const std::string& word, const std::string& action, bool forced,
                   QueueChanges& changes) {
  const Layout& layout = command.layout();
  const std::vector<const Instance*> instances = instances_matching(command.state(), word);
  if (instances.empty()) refuse("invalid queue \"{}\"", word);
  for (const Instance* instance : instances) {
    if (!contains(split(queue_option(layout, *instance, "owner_list"), ", "), command.caller.name))
      command.require_operator();
  }
  if (action == "r") return requeue_jobs_in(command, instances, forced);

  static const Settings states{
      {"d", "disabled"}, {"e", "enabled"}, {"s", "suspended"}, {"us", "unsuspended"}, {"c", "no error"}};
  const bool about_suspension = action.ends_with('s');
  Site& site = changes.site ? *changes.site : changes.site.emplace(command.site());
  for (const Instance* instance : instances) {
    const std::string name = instance_name(layout, *instance);
    Queue& queue = *find_named(site.queues, instance->queue->name);
    // A queue that PBS's commands stopped shows as disabled here.
    const bool revived = action == "e" && !(queue.started.value_or(false) && queue.enabled.value_or(false));
    const std::string& host = layout.host(*instance).node().name;
    const bool was_on = about_suspension ? instance->suspended : instance->disabled;
    if (action == "c" ? queue.failed_hosts.erase(host) == 0 : !revived && was_on == adds_hosts(action)) {
      command.out("Queue instance \"{}\" is already in the specified state: {}\n", name, states.at(action));
      continue;
    }
    if (revived) queue.started = queue.enabled = true;
    if (action != "c") changes.hosts[about_suspension ? &queue.suspended_hosts : &queue.disabled_hosts].push_back(host);
    command.out("{} changed state of \"{}\" ({})\n", command.who(), name, states.at(action));
  }
}

}  // namespace

void qdel(Command& command, const Options& options) {
  const bool forced = options.has("f");
  if (forced) command.require_operator();
  TaskBatch batch(command.state(), [&](JobId id, const IndexSet& tasks) {
    command.backend.apply(event::Cancel{id, tasks, command.who(), forced});
  });
  for_each_selected(command, options, [&](const Job& job, const Selection& selection) {
    const std::string& user = command.caller.name;
    const IndexSet named = tasks_of(job, selection);
    const IndexSet tasks = (named & job.running) | batch.new_among(job.id, named);
    if (tasks.empty())
      return report_missing(command, fmt::format("{}.{}", number(job.id), job.index_of(named.front())), {});
    for (const Index task : (tasks & job.running).elements()) {
      if (forced) {
        command.out("warning: {} forced the deletion of {}\n", user, task_name(job, task));
      } else {
        command.out("{} has registered the {} for deletion\n", user, task_name(job, task));
      }
    }
    if (const IndexSet waiting = tasks & job.waiting; !waiting.empty())
      command.out("{} has deleted {}\n", user, selection_name(job, selection, waiting));
    batch.add(job, tasks, !selection.tasks);
  });
  batch.finish();
}

HoldChange::HoldChange(Command& command, std::string letters)
    : command_(command), letters_(std::move(letters)), batch_(command.state(), [this](JobId id, const IndexSet& tasks) {
        for (const char letter : letters_)
          command_.backend.apply(event::SetHold{id, tasks, hold_for(letter), std::islower(letter) != 0});
      }) {}

void HoldChange::add(const Job& job, const Selection& selection) {
  flag::check_letters(letters_, "uosUOS");
  for (const char letter : letters_) command_.require_right_to(hold_for(letter));
  const IndexSet tasks = tasks_of(job, selection);
  batch_.add(job, tasks, !selection.tasks);
  command_.out("modified hold of {}\n", selection_name(job, selection, tasks));
}

void qhold(Command& command, const Options& options) {
  const std::string letters = replace_all(lower(options.value("h").value_or("u")), ",", "");
  HoldChange holds(command, command.call.command == "qhold" ? letters : upper(letters));
  for_each_selected(command, options, [&](const Job& job, const Selection& selection) { holds.add(job, selection); });
  holds.finish();
}

void qmod(Command& command, const Options& options) {
  Names flags = names_of(options.given);
  const bool forced = std::erase(flags, "f") > 0;
  if (flags.size() != 1 || options.operands.empty())
    refuse(Refusal::Kind::usage, "qmod takes one option, and the jobs or queues it is for");
  const std::string& flag = flags[0];
  const std::string action = flag.ends_with('j') || flag.ends_with('q') ? flag.substr(0, flag.size() - 1) : flag;
  QueueChanges changes;
  for_each_word(command, listed_operands(options), [&](const std::string& word) {
    const bool for_job =
        flag.ends_with('j') || (!flag.ends_with('q') && flag != "d" && flag != "e" && is_number(word.substr(0, 1)));
    if (!for_job) return modify_queues(command, word, action, forced, changes);
    for_each_selected(command, {.operands = {word}}, [&](const Job& job, const Selection& selection) {
      modify_job(command, job, selection, action, forced);
    });
  });
  for (const auto& [list, hosts] : changes.hosts) set_members(*list, hosts, adds_hosts(action));
  if (changes.site) command.backend.apply(event::Reconfigure{.site = std::move(changes.site)});
}

}  // namespace oneq::sge
