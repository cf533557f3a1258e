#include "compat/sge/selection.hpp"

#include "compat/personality.hpp"
#include "parsers/requests.hpp"

namespace oneq::sge {
namespace {

/// Acts on the jobs that some words name, a slice at a time.
class Sweep {
 public:
  /// `range` narrows what the last word names to some tasks of its arrays.
  Sweep(Names words, Names users, std::optional<ArraySpec> range, OnSelected act)
      : words_(std::move(words)), users_(std::move(users)), range_(std::move(range)), act_(std::move(act)) {}

  Command::Next operator()(Command& command) {
    for (std::size_t done = 0; next_ < selected_.size() || next_word_ < words_.size(); ++done) {
      if (done == jobs_in_a_slice) return Command::Next::again;
      if (next_ < selected_.size()) {
        act_on(command, selected_[next_++]);
      } else {
        select(command, words_[next_word_++]);
      }
    }
    return Command::Next::done;
  }

 private:
  void select(Command& command, const std::string& word) {
    selected_ = select_jobs(command, word, users_);
    if (range_ && next_word_ == words_.size()) keep_range(command.state(), *range_);
    next_ = 0;
    if (!selected_.empty()) return;
    command.status = 1;
    if (is_number(word.substr(0, 1))) return command.out("denied: job \"{}\" does not exist\n", word);
    command.out("The job {} of user(s) {} does not exist\n", word, join(users_, ","));
  }

  void keep_range(const State& state, const ArraySpec& range) {
    std::vector<Selection> kept;
    for (const Selection& selection : selected_) {
      const Job& job = *state.find_job(selection.job);
      if (!job.outline.array) continue;
      IndexSet tasks = job.outline.array->tasks_among(range) & selection.tasks.value_or(job.unfinished());
      if (!tasks.empty()) kept.push_back({job.id, std::move(tasks)});
    }
    selected_ = std::move(kept);
  }

  void act_on(Command& command, const Selection& selection) const {
    const Job* job = command.state().find_job(selection.job);
    if (job == nullptr) return;  // it has ended meanwhile
    try {
      command.require_control_of(*job);
      act_(command, *job, selection);
    } catch (const Refusal& refusal) {
      personality().report(command, refusal);
    }
  }

  Names words_;
  Names users_;
  std::optional<ArraySpec> range_;
  OnSelected act_;
  std::size_t next_word_ = 0;
  std::vector<Selection> selected_;
  std::size_t next_ = 0;
};

}  // namespace

Names listed_operands(const Options& options) { return split(join(options.operands, ","), ", "); }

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
    if (range.empty() || range == command.site().server_name || !job->outline.array) return selected;
    selected.back().tasks = job->outline.array->tasks_among(parse_array(range).array) & job->unfinished();
    return selected.back().tasks->empty() ? std::vector<Selection>{} : selected;
  }
  const auto consider = [&](const Job& job) {
    if (matches(word, job.outline.name) && matches_any(users, job.demand->owner)) selected.push_back({job.id});
  };
  if (is_pattern(word)) {
    for (const auto& [id, live] : command.state().jobs) consider(live.job);
  } else {
    for (const JobId id : command.state().jobs_named(word)) consider(*command.state().find_job(id));
  }
  return selected;
}

void for_each_selected(Command& command, const Options& options, OnSelected act) {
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
  Sweep sweep(std::move(words), users_named(command, options), std::move(range), std::move(act));
  if (sweep(command) == Command::Next::again) command.then(std::move(sweep));
}

}  // namespace oneq::sge
