#include "compat/drmaa/session.hpp"

#include <csignal>

#include "compat/client/client.hpp"
#include "compat/drmaa/failure.hpp"
#include "compat/drmaa/news.hpp"
#include "model/names.hpp"

namespace oneq::drmaa {
namespace {

using namespace std::chrono_literals;

/// How long a server that has taken a request may be silent.
constexpr Seconds answer_patience = 30s;
constexpr std::size_t longest_number = 18;

bool is_job_number(std::string_view text) { return is_number(text) && text.size() <= longest_number; }

std::string id_text(std::uint64_t job, std::int64_t index) {
  return index == 0 ? std::to_string(job) : fmt::format("{}.{}", job, index);
}

Invocation invocation(Names words) {
  return {.version = protocol_version, .command = "oneq drmaa", .arguments = std::move(words)};
}

/// The host program's signals are for its own threads.
std::thread thread_without_signals(const std::function<void()>& work) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const std::shared_ptr<void> restoration(nullptr,
                                          [&](void* /*none*/) { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); });
  return std::thread(work);
}

}  // namespace

Session::Session(const std::string& contact) {
  constexpr std::string_view label = "session=";
  const auto [session, folder] = cut(contact, '@');
  if (session.starts_with(label)) id_ = session.substr(label.size());
  if ((!session.empty() && !is_job_number(cut(id_, '.').first)) || (!folder.empty() && !folder.starts_with('/')))
    fail_with(DRMAA_ERRNO_INVALID_CONTACT_STRING, "\"{}\" is not of the form [session=ID][@/ONEQ_HOME]", contact);
  home_ = folder.empty() ? Home::for_commands() : Home{std::string(folder)};
  const std::string next_job(trim(ask({"begin"})));
  if (id_.empty()) id_ = next_job + "." + random_hex(8);
  next_unheard_ = std::stoull(id_);

  std::unique_lock lock(mutex_);
  lost_at_ = Clock::now();
  trouble_ = "the server does not answer";
  follower_ = thread_without_signals([this] { follow(); });
  // If that fails, the calls that follow say so.
  changed_.wait_for(lock, answer_patience, [this] { return !lost_at_; });
}

Session::~Session() {
  close();
  follower_.join();
}

void Session::close() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_closed_, true)) write_all(interruption_.write_end.get(), "x");
  changed_.notify_all();
}

std::string Session::contact() const { return fmt::format("session={}@{}", id_, home_.path); }

std::string Session::ask(Names words, std::optional<Submission> submission) const {
  Invocation call = invocation(std::move(words));
  call.submission = std::move(submission);
  // Other statuses are the server's own: it would not serve this caller, or a later step refused the job.
  const int refused = call.submission ? DRMAA_ERRNO_DENIED_BY_DRM : DRMAA_ERRNO_AUTH_FAILURE;
  std::string output;
  std::string complaint;
  try {
    const int status = invoke(
        std::move(call), home_,
        {[&](int stream, const std::string& text) { (stream == 1 ? output : complaint) += text; }, answer_patience});
    if (status != 0) fail_with(status == 1 || status >= DRMAA_NO_ERRNO ? refused : status, "{}", trim(complaint));
  } catch (const Unreachable& absence) {
    fail_with(DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE, "{}", absence.what());
  } catch (const Refusal& refusal) {
    fail_with(DRMAA_ERRNO_TRY_LATER, "{}", refusal.what());
  }
  return output;
}

void Session::follow() {
  std::unique_lock lock(mutex_);
  for (Milliseconds pause = 5ms; !is_closed_; pause = std::min<Milliseconds>(2 * pause, 250ms)) {
    std::string unread;
    std::string complaint;
    const auto hear = [&](int stream, const std::string& text) {
      (stream == 1 ? unread : complaint) += text;
      const std::size_t whole = unread.rfind('\n') + 1;
      const std::lock_guard hearing(mutex_);
      for (const std::string& line : split(std::string_view(unread).substr(0, whole), "\n")) note(split(line, " "));
      unread.erase(0, whole);
      changed_.notify_all();
    };
    try {
      for (const Task& task : unfinished_) unconfirmed_.insert(task.first);
      const std::uint64_t first =
          unfinished_.empty() ? next_unheard_ : std::min(next_unheard_, unfinished_.begin()->first);
      lock.unlock();
      invoke(invocation({"follow", key_prefix(), std::to_string(first)}), home_,
             {.hear = hear, .interruption = interruption_.read_end.get()});
    } catch (const std::exception& error) {
      complaint = error.what();
    }
    if (!lock) lock.lock();
    trouble_ = std::move(complaint);
    if (!lost_at_) lost_at_ = Clock::now();
    changed_.notify_all();
    changed_.wait_for(lock, pause, [this] { return is_closed_; });
  }
}

void Session::note(const Names& line) {
  const auto number_at = [&](std::size_t at) { return std::stoll(line.at(at)); };
  if (line[0] == "job") {
    add(number_at(1), {number_at(2), number_at(3), number_at(4)});
    unconfirmed_.erase(number_at(1));
    next_unheard_ = std::max<std::uint64_t>(next_unheard_, number_at(1) + 1);
  } else if (line[0] == "end") {
    const auto status = static_cast<int>(number_at(3));
    finish({number_at(1), number_at(2)}, status, {line.begin() + 4, line.end()});
  } else if (line[0] == "ready") {
    // What the server no longer knows will never be heard of.
    for (const Task& task : std::set(unfinished_)) {
      if (unconfirmed_.contains(task.first)) finish(task, aborted, {});
    }
    unconfirmed_.clear();
    lost_at_.reset();
  }
}

void Session::add(std::uint64_t job, const Bulk& indices) {
  if (!jobs_.emplace(job, indices).second) return;
  for (std::int64_t index = indices.first; index <= indices.last; index += indices.step)
    unfinished_.emplace(job, index);
}

void Session::finish(const Task& task, int status, Names usage) {
  if (unfinished_.erase(task) == 0) return;
  order_[++turns_] = task;
  ended_[task] = {turns_, {id_text(task.first, task.second), status, std::move(usage)}};
}

void Session::reap(const Task& task) {
  if (const auto entry = ended_.extract(task)) order_.erase(entry.mapped().first);
}

Session::Task Session::task_named(const std::string& id) const {
  const auto [job, index] = cut(id, '.');
  if (is_job_number(job) && (index.empty() || is_job_number(index))) {
    const Task task{std::stoull(id), index.empty() ? 0 : std::stoll(std::string(index))};
    const Bulk* indices = find_in(jobs_, task.first);
    if (indices != nullptr && indices->has(task.second)) return task;
  }
  fail_with(DRMAA_ERRNO_INVALID_JOB, "\"{}\" is not the id of a job of this session", id);
}

Names Session::run(const JobTemplate& job, const std::optional<Bulk>& bulk, std::size_t room) {
  const std::string said = ask({"submit", std::to_string(std::min(room, longest_number))},
                               job.submission(home_, key_prefix() + random_hex(12), bulk));
  const std::uint64_t id = std::stoull(said);
  const Bulk indices = bulk.value_or(Bulk{});
  Names ids;
  for (std::int64_t index = indices.first; index <= indices.last; index += indices.step)
    ids.push_back(id_text(id, index));
  const std::lock_guard lock(mutex_);
  add(id, indices);
  return ids;
}

void Session::control(const std::string& id, int action) {
  const bool is_for_all = id == DRMAA_JOB_IDS_SESSION_ALL;
  ask({is_for_all ? "control-session" : "control", std::to_string(action), is_for_all ? key_prefix() : id});
}

int Session::state(const std::string& id) {
  const Names lines = split(ask({"state", id}), "\n");
  // A job that is said to be over can be waited for at once, whichever of the two links is faster.
  const std::lock_guard lock(mutex_);
  for (const std::string& line : lines) note(split(line, " "));
  changed_.notify_all();
  return std::stoi(split(lines.at(lines.size() - 1), " ").at(1));
}

void Session::await(std::unique_lock<std::mutex>& lock, Timeout timeout, const std::function<bool()>& is_done) {
  constexpr Seconds for_ever = std::chrono::years{100};
  const Clock::time_point began = Clock::now();
  const Clock::time_point deadline = began + std::min(timeout.value_or(for_ever), for_ever);
  while (!is_done()) {
    if (is_closed_) fail_with(DRMAA_ERRNO_NO_ACTIVE_SESSION, "the session has ended");
    // After a long absence the server may just have come back, which takes a moment to notice.
    const Clock::time_point limit =
        lost_at_ ? std::min(deadline, std::max(*lost_at_ + restart_patience, began + 1s)) : deadline;
    if (Clock::now() >= limit) {
      if (lost_at_) fail_with(DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE, "{}", trouble_);
      fail_with(DRMAA_ERRNO_EXIT_TIMEOUT, "the time to wait is over");
    }
    changed_.wait_until(lock, limit);
  }
}

void Session::wait(const std::string& id, Timeout timeout, const std::function<void(const Ending&)>& take) {
  std::unique_lock lock(mutex_);
  const std::optional<Task> named = id == DRMAA_JOB_IDS_SESSION_ANY ? std::nullopt : std::optional(task_named(id));
  await(lock, timeout, [&] { return named ? !unfinished_.contains(*named) : !ended_.empty() || unfinished_.empty(); });
  if (named && !ended_.contains(*named)) fail_with(DRMAA_ERRNO_INVALID_JOB, "job {} has been reaped", id);
  if (ended_.empty()) fail_with(DRMAA_ERRNO_INVALID_JOB, "the session has no job left to wait for");
  const Task task = named ? *named : order_.begin()->second;
  take(ended_.at(task).second);
  reap(task);
}

void Session::synchronize(const Names& ids, Timeout timeout, bool reaps) {
  std::unique_lock lock(mutex_);
  std::vector<Task> tasks;
  for (const std::string& id : ids) {
    if (id == DRMAA_JOB_IDS_SESSION_ALL) {
      tasks.insert(tasks.end(), unfinished_.begin(), unfinished_.end());
      for (const auto& [task, ending] : ended_) tasks.push_back(task);
    } else {
      tasks.push_back(task_named(id));
    }
  }
  auto next = tasks.begin();
  await(lock, timeout, [&] {
    next = std::find_if(next, tasks.end(), [&](const Task& task) { return unfinished_.contains(task); });
    return next == tasks.end();
  });
  if (reaps) std::ranges::for_each(tasks, [&](const Task& task) { reap(task); });
}

}  // namespace oneq::drmaa
