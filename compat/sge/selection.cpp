#include "compat/sge/selection.hpp"

#include "compat/batches.hpp"
#include "compat/personality.hpp"
#include "parsers/requests.hpp"

namespace oneq::sge {
namespace {

std::vector<Selection> within(const State& state, const std::vector<Selection>& selected, const ArraySpec& range) {
  std::vector<Selection> kept;
  for (const Selection& selection : selected) {
    const Job& job = *state.find_job(selection.job);
    if (!job.outline.array) continue;
    IndexSet tasks = job.outline.array->tasks_among(range) & selection.tasks.value_or(job.unfinished());
    if (!tasks.empty()) kept.push_back({job.id, std::move(tasks)});
  }
  return kept;
}

}  // namespace

void report_missing(Command& command, const std::string& word, const Names& users) {
  command.status = 1;
  if (is_number(word.substr(0, 1))) return command.out("denied: job \"{}\" does not exist\n", word);
  command.out("The job {} of user(s) {} does not exist\n", word, join(users, ","));
}

Names listed_operands(const Options& options) { return split(join(options.operands, ","), ", "); }

void for_each_word(Command& command, const Names& words, const std::function<void(const std::string&)>& act) {
  for (const std::string& word : words) {
    try {
      act(word);
    } catch (const Refusal& refusal) {
      personality().report(command, refusal);
    }
  }
}

void for_words_together(Command& command, const Names& words,
                        const std::function<void(std::span<const std::string>)>& change) {
  in_batches(command, std::span(words), change, [&](const std::string& /*word*/, const Refusal& refusal) {
    personality().report(command, refusal);
    return true;
  });
}

Names users_named(const Command& command, const Options& options) {
  Names users = options.has("u") ? options.list("u") : Names{"$user"};
  std::ranges::replace(users, "$user", command.caller.name);
  return users;
}

std::vector<Selection> select_jobs(const Command& command, const std::string& word, const Names& users) {
  std::vector<Selection> selected;
  const auto [head, range] = cut(word, '.');
  if (const std::optional<JobId> id = job_number(head)) {
    const Job* job = command.state().find_job(*id);
    if (job == nullptr) return selected;
    selected.push_back({*id});
    if (range.empty() || range == command.site().server_name) return selected;
    if (!job->outline.array) {
      // A job that is no array counts as task 1.
      if (is_number(range.substr(0, 1)) && parse_array(range).array.tasks_in({1, 1}).empty()) selected.clear();
      return selected;
    }
    selected.back().tasks = job->unfinished_among(job->outline.array->tasks_among(parse_array(range).array));
    return selected.back().tasks->empty() ? std::vector<Selection>{} : selected;
  }
  const std::string_view start = std::string_view(word).substr(0, word.find_first_of("*?[\\"));
  for (const Job* job : command.state().job_index.named(start, start != word)) {
    if (matches(word, job->outline.name) && matches_any(users, job->demand->owner)) selected.push_back({job->id});
  }
  return selected;
}

void for_each_selected(Command& command, const Options& options, const OnSelected& act) {
  Names words = listed_operands(options);
  if (words.empty() && !options.has("u"))
    refuse(Refusal::Kind::usage, "no job is named; see {} -help", command.call.command);
  if (words.empty() || words == Names{"all"}) words = {"*"};
  std::optional<ArraySpec> range;
  if (const auto text = options.value("t"); text && is_number(words.back())) {
    words.back() += "." + *text;
  } else if (text) {
    range = parse_array(*text).array;
  }
  const Names users = users_named(command, options);
  for_each_word(command, words, [&](const std::string& word) {
    std::vector<Selection> selected = select_jobs(command, word, users);
    if (range && &word == &words.back()) selected = within(command.state(), selected, *range);
    if (selected.empty()) report_missing(command, word, users);
    for (const Selection& selection : selected) {
      const Job* job = command.state().find_job(selection.job);
      if (job == nullptr) continue;  // it ended with one before it
      try {
        command.require_control_of(*job);
        act(*job, selection);
      } catch (const Refusal& refusal) {
        personality().report(command, refusal);
      }
    }
  });
}

}  // namespace oneq::sge
