#include "daemon/agent/attempt.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

using Clock = std::chrono::steady_clock;
using Cause = Outcome::Cause;
using namespace std::chrono_literals;

constexpr Seconds longest_site_script = 300s;

Milliseconds duration_of(const timeval& time) { return Milliseconds{time.tv_sec * 1000 + time.tv_usec / 1000}; }

void add(Usage& usage, const rusage& used) {
  usage.user_time += duration_of(used.ru_utime);
  usage.system_time += duration_of(used.ru_stime);
  usage.peak_memory = std::max(usage.peak_memory, static_cast<Amount>(used.ru_maxrss) * kibibyte);
  usage.peak_virtual_memory = std::max(usage.peak_virtual_memory, usage.peak_memory);
  usage.minor_faults += used.ru_minflt;
  usage.major_faults += used.ru_majflt;
  usage.blocks_read += used.ru_inblock;
  usage.blocks_written += used.ru_oublock;
  usage.yields += used.ru_nvcsw;
  usage.preemptions += used.ru_nivcsw;
}

bool failed(const Outcome& outcome) {
  return outcome.cause != Cause::finished || outcome.exit_code != 0 || outcome.signal != 0;
}

std::optional<Account> account_for(const Step& step, const Account& owner) {
  if (step.user.empty()) return owner;
  // An agent that is not root is its own cluster's administrator.
  return step.user == "root" ? find_account(::geteuid()) : find_account(step.user);
}

std::string failure_of(const Step& step, const Outcome& outcome) {
  if (!outcome.message.empty()) return fmt::format("{} failed: {}", step.purpose, outcome.message);
  if (outcome.signal != 0) return fmt::format("{} was ended by {}", step.purpose, signal_name(outcome.signal));
  return fmt::format("{} failed with status {}", step.purpose, outcome.exit_code);
}

}  // namespace

Attempt::Attempt(Launch launch, const Home& home, Supervision& supervision)
    : launch_(std::move(launch)),
      supervision_(supervision),
      workspace_(launch_, home),
      channels_(workspace_, supervision.agent()),
      watch_(launch_),
      report_{launch_.key} {
  try {
    workspace_.prepare();
  } catch (const std::runtime_error&) {
    unprepared_ = std::current_exception();
  }
}

Report Attempt::run() {
  try {
    if (unprepared_) std::rethrow_exception(unprepared_);
    divert_unshared_output();
    const bool may_begin = run_steps_before();
    if (may_begin && launch_.is_outpost) stand_by();
    if (may_begin && !launch_.is_outpost) run_main();
    run_steps_after();
  } catch (const Refusal& refusal) {
    report_.outcome = {.cause = Cause::not_started, .message = refusal.what()};
  } catch (const std::system_error& error) {
    // Such as a full disk. Only a job that has not begun may be tried again.
    if (report_.session == 0) report_.outcome.cause = Cause::node_failed;
    remark(error.what());
  }
  end_all_processes();
  finish_readers();
  deliver_late();
  if (const auto channel = launch_.main.channel; channel && (report_.session == 0 || channels_.is_open(*channel)))
    channels_.close(*channel, report_.outcome);
  channels_.close_all();
  report_.ended = current_time();
  return report_;
}

bool Attempt::run_steps_before() {
  for (const Step& step : launch_.before) {
    if (stopping_) break;
    const std::optional<Outcome> outcome = run_step(step);
    if (!outcome || !failed(*outcome)) continue;
    report_.outcome = {Cause::prologue_failed, outcome->exit_code, outcome->signal, failure_of(step, *outcome)};
    report_.outcome.by_site_script = !step.user.empty();
    return false;
  }
  if (stopping_ && !launch_.is_outpost)
    report_.outcome = {.cause = Cause::not_started, .message = "it was stopped before it began"};
  return !stopping_;
}

void Attempt::run_steps_after() {
  for (const Step& step : launch_.after) {
    if (step.needs_the_job && report_.session == 0) continue;
    const std::optional<Outcome> outcome = run_step(step);
    if (!outcome || !failed(*outcome)) continue;
    remark(failure_of(step, *outcome));
    if (step.is_epilogue) report_.outcome.epilogue_status = std::max(outcome->exit_code, 1);
  }
}

Program Attempt::filled_in(Program program) const {
  const Usage& usage = report_.usage;
  for (std::string& word : program.words) {
    word = fmt::format(fmt::runtime(word), fmt::arg("session", report_.session),
                       fmt::arg("status", launch_.codes.status(report_.outcome)),
                       fmt::arg("cpu", print_duration(in_seconds(usage.cpu_time()))),
                       fmt::arg("memory", std::llround(usage.peak_memory / kibibyte)),
                       fmt::arg("virtual_memory", std::llround(usage.peak_virtual_memory / kibibyte)),
                       fmt::arg("walltime", print_duration(watch_.walltime(Clock::now()))));
  }
  return program;
}

std::optional<Outcome> Attempt::run_step(const Step& step) {
  const Program program = filled_in(step.program);
  if (step.optional) {
    struct stat file {};
    if (::stat(program.words.front().c_str(), &file) != 0 || ::access(step.replaced_by.c_str(), F_OK) == 0)
      return std::nullopt;
    if ((file.st_mode & (S_IWGRP | S_IWOTH)) != 0 || (file.st_uid != 0 && file.st_uid != ::geteuid())) {
      return Outcome{.exit_code = 1, .message = "it must belong to the administrator, and be writable by nobody else"};
    }
  }
  const std::optional<Account> account = account_for(step, workspace_.owner());
  if (!account) return Outcome{.exit_code = 1, .message = "user " + step.user + " is unknown"};
  Spawn request = step.user.empty() ? workspace_.for_owner(program) : workspace_.for_site(program, *account);
  if (!step.into_job_files) return run_helper(request, std::nullopt);

  // The job's files are the owner's to open, so what another user prints is collected and then passed on.
  const std::array collected{memory_file(""), memory_file("")};
  request.streams = {-1, collected[0].get(), collected[1].get()};
  const Outcome outcome = run_helper(request, step.optional ? std::optional(longest_site_script) : std::nullopt);
  say(STDOUT_FILENO, start_of_file(collected[0]));
  say(STDERR_FILENO, start_of_file(collected[1]));
  return outcome;
}

Outcome Attempt::run_helper(const Spawn& request, std::optional<Seconds> patience) {
  try {
    awaited_ = spawn(request);
  } catch (const SpawnFailure& failure) {
    return {.cause = Cause::not_started, .message = failure.what()};
  }
  if (patience) kill_at_ = Clock::now() + *patience;
  return await();
}

Outcome Attempt::await() {
  awaited_outcome_.reset();
  while (!awaited_outcome_) pump();
  kill_at_.reset();
  return *awaited_outcome_;
}

pid_t Attempt::with_job_files(const std::function<pid_t()>& start_process) {
  Program& main = launch_.main;
  for (;;) {
    try {
      const pid_t process = start_process();
      main.output.truncate = false;
      if (main.error) main.error->truncate = false;
      return process;
    } catch (const SpawnFailure& failure) {
      const bool is_output = failure.stage == SpawnFailure::Stage::output;
      const bool is_error = failure.stage == SpawnFailure::Stage::error && main.error;
      if (!launch_.keep_undeliverable || undelivered_.size() >= 2 || !(is_output || is_error)) throw;
      keep_for_later(is_output ? STDOUT_FILENO : STDERR_FILENO, failure.what());
    }
  }
}

void Attempt::keep_for_later(int stream, std::string reason) {
  Destination& destination = stream == STDOUT_FILENO ? launch_.main.output : *launch_.main.error;
  const std::string kept = workspace_.make_undelivered(stream == STDOUT_FILENO ? "OU" : "ER");
  undelivered_.push_back({kept, stream, std::exchange(destination, {kept}), std::move(reason)});
}

void Attempt::divert_unshared_output() {
  const Program& main = launch_.main;
  const std::string reason = "the output could not be sent to the host that the job came from";
  if (!workspace_.is_shared_with_submitter(main.output)) keep_for_later(STDOUT_FILENO, reason);
  if (main.error && !workspace_.is_shared_with_submitter(*main.error)) keep_for_later(STDERR_FILENO, reason);
}

void Attempt::say(int stream, const std::string& text) {
  if (text.empty()) return;
  if (const auto channel = launch_.main.channel) {
    supervision_.agent().send(Data{*channel, stream, text});
    return;
  }
  try {
    awaited_ = with_job_files([&] {
      Spawn request = workspace_.for_owner(launch_.main);
      request.notice = {stream, text};
      return spawn(request);
    });
    await();
  } catch (const SpawnFailure& failure) {
    remark(failure.what());
  }
}

void Attempt::begin() {
  watch_.begin();
  supervision_.note_progress({report_.key, report_.session});
  if (suspended_) suspend_at_ = Clock::now();
  main_is_running_ = true;
}

void Attempt::stand_by() {
  awaited_outcome_.reset();
  // The script may be slow to begin, so here the walltime counts from the first task.
  while (!stopping_ && !channels_.has_tasks()) pump();
  begin();
  while (!stopping_ || (reap() && channels_.any_is_open())) pump();
  main_is_running_ = false;
  end_all_processes();
}

void Attempt::run_main() {
  awaited_ = report_.session = with_job_files([&] { return channels_.start(launch_.main); });
  begin();
  channels_.offer_output();
  const Outcome outcome = await();
  main_is_running_ = false;
  report_.outcome.exit_code = outcome.exit_code;
  report_.outcome.signal = outcome.signal;
  if (stopping_) end_all_processes();
  while (launch_.main.channel && channels_.is_open(*launch_.main.channel) && !stopping_) pump();
  if (!launch_.main.channel) say(STDERR_FILENO, notice_);
}

bool Attempt::deliver(const Undelivered& output) {
  if (launch_.courier.empty()) {
    // The job itself may have made the folder that was missing.
    const Program copy{.words = {"cat", output.kept_in}, .output = output.destination, .error = Destination{}};
    return !failed(run_helper(workspace_.for_owner(copy), std::nullopt));
  }
  Program courier{.words = launch_.courier, .folder = "/", .input = output.kept_in};
  courier.words.push_back(std::to_string(output.stream));
  Spawn request = workspace_.for_owner(courier);
  request.limits_from = nullptr;
  return !failed(run_helper(request, std::nullopt));
}

void Attempt::deliver_late() {
  for (const Undelivered& output : undelivered_) {
    if (deliver(output)) {
      ::unlink(output.kept_in.c_str());
    } else {
      remark(fmt::format("{}; the output is kept in {}", output.reason, output.kept_in));
    }
  }
}

void Attempt::remark(const std::string& text) {
  std::string& message = report_.outcome.message;
  message += (message.empty() ? "" : "; ") + text;
}

void Attempt::handle(Message message) {
  std::visit(Overloaded{[&](const StopRun& order) { stop(order.termination.value_or(launch_.termination)); },
                        [&](const SignalRun& order) { signal(order); },
                        [&](const SetLimits& order) { launch_.limits = order.limits; },
                        [&](const UsedElsewhere& used) { watch_.note(used); },
                        [&](const StartTask& order) { channels_.start_task(order, stopping_); },
                        [&](const Closed& closed) { lose_command(closed.channel); },
                        [&](const auto& /*other*/) { channels_.take(std::move(message)); }},
             message);
}

void Attempt::signal(const SignalRun& order) {
  if (order.is_suspension) {
    const bool suspends = order.signal == SIGSTOP;
    if (suspends == suspended_) return;
    suspended_ = suspends;
  }
  if (!main_is_running_) return;
  if (!order.is_suspension) return ProcessTree::signal(order.signal);
  if (suspended_) {
    const Termination& warning = launch_.before_suspension;
    suspend_at_ = Clock::now() + warning.grace;
    if (warning.signal != 0) ProcessTree::signal(warning.signal);
  } else if (suspend_at_) {
    suspend_at_.reset();  // it had only been warned
  } else {
    perform(launch_.resume, SIGCONT);
  }
}

void Attempt::perform(const Method& method, int usual_signal) {
  if (!method.program) return ProcessTree::signal(method.signal != 0 ? method.signal : usual_signal);
  try {
    spawn(workspace_.for_owner(filled_in(*method.program)));
  } catch (const SpawnFailure& failure) {
    remark(failure.what());
    ProcessTree::signal(usual_signal);
  }
}

void Attempt::finish_readers() {
  const Instant deadline = Clock::now() + 2s;
  while (channels_.has_readers() && Clock::now() < deadline) {
    channels_.end_readers();
    pump();
  }
}

void Attempt::lose_command(std::uint64_t channel) {
  if (channel == launch_.main.channel) {
    stop({SIGHUP, 2s});
  } else {
    channels_.signal(channel, SIGKILL);
  }
  channels_.abandon(channel);
}

void Attempt::stop(const Termination& termination) {
  const Instant deadline = Clock::now() + (termination.signal != 0 ? termination.grace : 0s);
  const bool first = !std::exchange(stopping_, true);
  // Steps after the job are left to finish, unless it is told a second time.
  if (report_.session != 0 && !main_is_running_ && first) return;
  kill_at_ = std::min(deadline, kill_at_.value_or(deadline));
  if (!first || termination.signal == 0) return;
  perform({termination.signal, main_is_running_ ? launch_.terminate : std::nullopt}, termination.signal);
  suspend_at_.reset();
  if (suspended_) ProcessTree::signal(SIGCONT);
}

void Attempt::enforce_limits() {
  const Instant now = Clock::now();
  if (const std::optional<Progress> progress = watch_.sample(report_, now)) supervision_.note_progress(*progress);
  if (const std::optional<UsageWatch::Excess> excess = watch_.excess(now); excess && !stopping_) {
    report_.outcome.cause = excess->cause;
    notice_ = excess->notice;
    stop(launch_.termination_at_limit);
  }
  if (const std::optional<int> warning = watch_.take_warning(now)) ProcessTree::signal(*warning);
}

void Attempt::pump() {
  std::optional<Instant> deadline = kill_at_;
  const auto no_later_than = [&](Instant instant) { deadline = std::min(instant, deadline.value_or(instant)); };
  if (main_is_running_) {
    no_later_than(watch_.next_look(stopping_));
    if (suspend_at_) no_later_than(*suspend_at_);
  }
  if (channels_.has_readers()) no_later_than(Clock::now() + 100ms);
  std::vector<pollfd> descriptors;
  channels_.add_interest(descriptors);
  supervision_.wait(std::move(descriptors), deadline);

  reap();
  channels_.advance();
  if (main_is_running_ && !awaited_outcome_) enforce_limits();
  if (main_is_running_ && suspend_at_ && Clock::now() >= *suspend_at_) {
    suspend_at_.reset();
    perform(launch_.suspend, SIGSTOP);
  }
  if (kill_at_ && Clock::now() >= *kill_at_) {
    ProcessTree::signal(SIGKILL);
    kill_at_ = Clock::now() + 100ms;
  }
}

bool Attempt::reap() {
  int status = 0;
  rusage used{};
  pid_t child = 0;
  while ((child = ::wait4(-1, &status, WNOHANG | __WALL, &used)) > 0) {
    add(report_.usage, used);
    const Outcome outcome{.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
    if (child == awaited_) awaited_outcome_ = outcome;
    channels_.note_exit(child, outcome);
  }
  return child == 0;
}

void Attempt::end_all_processes() {
  while (reap()) {
    ProcessTree::signal(SIGKILL);
    supervision_.wait({}, Clock::now() + 50ms);
  }
}

}  // namespace oneq
