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

Amount seconds_in(Clock::duration duration) { return std::chrono::duration<Amount>(duration).count(); }

Instant after(Instant start, Amount seconds) { return start + Milliseconds{std::llround(seconds * 1000)}; }

bool failed(const Outcome& outcome) {
  return outcome.cause != Cause::finished || outcome.exit_code != 0 || outcome.signal != 0;
}

std::string failure_of(const Step& step, const Outcome& outcome) {
  if (!outcome.message.empty()) return fmt::format("{} failed: {}", step.purpose, outcome.message);
  if (outcome.signal != 0) return fmt::format("{} was ended by {}", step.purpose, signal_name(outcome.signal));
  return fmt::format("{} failed with status {}", step.purpose, outcome.exit_code);
}

}  // namespace

Attempt::Attempt(Launch launch, const Home& home, Supervision& supervision)
    : launch_(std::move(launch)), supervision_(supervision), workspace_(launch_, home), report_{launch_.key} {}

Report Attempt::run() {
  began_ = Clock::now();
  try {
    workspace_.prepare();
    divert_unshared_output();
    if (run_steps_before()) launch_.is_outpost ? stand_by() : run_main();
    run_steps_after();
  } catch (const SpawnFailure& failure) {
    report_.outcome = {.cause = Cause::not_started, .message = failure.message};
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
  if (const auto channel = launch_.main.channel; channel && (report_.session == 0 || relays_.contains(*channel))) {
    supervision_.agent().send(Closed{*channel, report_.outcome});
    relays_.erase(*channel);
  }
  for (const auto& [channel, relay] : relays_) supervision_.agent().send(Closed{channel, {.signal = SIGKILL}});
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
    const std::optional<Outcome> outcome = step.needs_the_job && report_.session == 0 ? std::nullopt : run_step(step);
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
                       fmt::arg("cpu", print_duration(seconds_in(usage.cpu_time()))),
                       fmt::arg("memory", std::llround(usage.peak_memory / kibibyte)),
                       fmt::arg("virtual_memory", std::llround(usage.peak_virtual_memory / kibibyte)),
                       fmt::arg("walltime", print_duration(seconds_in(Clock::now() - began_))));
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
  const bool privileged = step.user == "root";
  const auto account = step.user.empty() ? workspace_.owner()
                       : privileged      ? find_account(::geteuid())
                                         : find_account(step.user);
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
    return {.cause = Cause::not_started, .message = failure.message};
  }
  if (patience) kill_at_ = Clock::now() + *patience;
  return await();
}

Outcome Attempt::await() {
  for (awaited_outcome_.reset(); !awaited_outcome_;) pump();
  kill_at_.reset();
  return *awaited_outcome_;
}

pid_t Attempt::start(const Program& program) {
  Spawn request = workspace_.for_owner(program);
  if (!program.channel) return spawn(request);
  Relay relay(*program.channel, program.terminal, workspace_.owner().uid);
  request.streams = relay.process_ends();
  if (!program.output.path.empty()) request.streams[STDOUT_FILENO] = -1;
  relay.started(spawn(request));
  if (program.closes_input) relay.take_input("", 1);
  return relays_.emplace(*program.channel, std::move(relay)).first->second.process();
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
      if (!launch_.keep_undeliverable || undelivered_.size() >= 2 ||
          !(is_output || (failure.stage == SpawnFailure::Stage::error && main.error))) {
        throw;
      }
      keep_for_later(is_output ? STDOUT_FILENO : STDERR_FILENO, failure.message);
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
    remark(failure.message);
  }
}

void Attempt::begin() {
  began_ = Clock::now();
  next_sample_ = began_ + (launch_.limits.memory ? 250ms : 1000ms);
  supervision_.note_progress({report_.key, report_.session});
  if (suspended_) suspend_at_ = began_;
  main_is_running_ = true;
}

void Attempt::stand_by() {
  awaited_outcome_.reset();
  // The script may be slow to begin, so here the walltime counts from the first task.
  while (!stopping_ && task_hosts_.empty()) pump();
  begin();
  while (!stopping_ || (reap() && !relays_.empty())) pump();
  main_is_running_ = false;
  end_all_processes();
}

void Attempt::run_main() {
  awaited_ = report_.session = with_job_files([&] { return start(launch_.main); });
  begin();
  for (const auto& [channel, order] : std::exchange(early_readers_, {})) read_output(order);
  const Outcome outcome = await();
  main_is_running_ = false;
  report_.outcome.exit_code = outcome.exit_code;
  report_.outcome.signal = outcome.signal;
  if (stopping_) end_all_processes();
  while (launch_.main.channel && relays_.contains(*launch_.main.channel) && !stopping_) pump();
  if (!launch_.main.channel) say(STDERR_FILENO, notice_);
}

bool Attempt::send_by_courier(const std::string& file, int stream) {
  Program courier{.words = launch_.courier, .folder = "/", .input = file};
  courier.words.push_back(std::to_string(stream));
  Spawn request = workspace_.for_owner(courier);
  request.limits_from = nullptr;
  return !failed(run_helper(request, std::nullopt));
}

void Attempt::deliver_late() {
  for (const auto& [kept, stream, destination, reason] : undelivered_) {
    // The job itself may have made the folder that was missing.
    const Program copy{.words = {"cat", kept}, .output = destination, .error = Destination{}};
    if (launch_.courier.empty() ? !failed(run_helper(workspace_.for_owner(copy), std::nullopt))
                                : send_by_courier(kept, stream)) {
      ::unlink(kept.c_str());
    } else {
      remark(fmt::format("{}; the output is kept in {}", reason, kept));
    }
  }
}

void Attempt::remark(const std::string& text) {
  std::string& message = report_.outcome.message;
  message += (message.empty() ? "" : "; ") + text;
}

void Attempt::handle(Message message) {
  const auto with_relay = [&](std::uint64_t channel, const auto& action) {
    if (Relay* relay = find_in(relays_, channel)) action(*relay);
  };
  std::visit(
      Overloaded{
          [&](const StopRun& order) { stop(order.termination.value_or(launch_.termination)); },
          [&](const SignalRun& order) { signal(order); },
          [&](const SetLimits& order) { launch_.limits = order.limits; },
          [&](const StartTask& order) { start_task(order); }, [&](const Attach& order) { repeat_on(order.channel); },
          [&](const SignalTask& order) {
            with_relay(order.channel, [&](Relay& relay) { relay.signal(order.signal); });
          },
          [&](const UsedElsewhere& used) { elsewhere_[used.agent] = used; },
          [&](Data& data) {
            with_relay(data.channel, [&](Relay& relay) { relay.take_input(std::move(data.bytes), data.sequence); });
          },
          [&](const Received& receipt) {
            with_relay(receipt.channel, [&](Relay& relay) { relay.output_received(receipt.sequence); });
          },
          [&](const Resized& size) { with_relay(size.channel, [&](Relay& relay) { relay.resize(size.terminal); }); },
          [&](const Closed& closed) { close_channel(closed.channel); }, [](const auto& /*not for a run*/) {}},
      message);
}

void Attempt::signal(const SignalRun& order) {
  if (order.is_suspension && std::exchange(suspended_, order.signal == SIGSTOP) == (order.signal == SIGSTOP)) return;
  if (!main_is_running_) return;
  if (!order.is_suspension) return ProcessTree::signal(order.signal);
  const Termination& warning = launch_.before_suspension;
  if (suspended_) suspend_at_ = Clock::now() + warning.grace;
  if (suspended_ && warning.signal != 0) ProcessTree::signal(warning.signal);
  if (!suspended_ && !std::exchange(suspend_at_, std::nullopt)) perform(launch_.resume, SIGCONT);
}

void Attempt::perform(const Method& method, int usual_signal) {
  if (!method.program) return ProcessTree::signal(method.signal != 0 ? method.signal : usual_signal);
  try {
    spawn(workspace_.for_owner(filled_in(*method.program)));
  } catch (const SpawnFailure& failure) {
    remark(failure.message);
    ProcessTree::signal(usual_signal);
  }
}

bool Attempt::repeat_on(std::uint64_t channel) {
  const Relay* relay = find_in(relays_, channel);
  const Outcome* outcome = find_in(closed_, channel);
  if (relay != nullptr) relay->repeat(supervision_.agent());
  if (outcome != nullptr) supervision_.agent().send(Closed{channel, *outcome});
  return relay != nullptr || outcome != nullptr;
}

void Attempt::start_task(const StartTask& order) {
  const Program& program = order.program;
  const auto refuse_task = [&](const std::string& reason) {
    supervision_.agent().send(Closed{program.channel.value_or(0), {.cause = Cause::not_started, .message = reason}});
  };
  const auto confirm = [&] {
    if (!order.confirmation.empty())
      supervision_.agent().send(Data{program.channel.value_or(0), news_stream, order.confirmation});
  };
  if (repeat_on(program.channel.value_or(0))) return confirm();
  if (order.source != StartTask::Source::program) return read_output(order);
  if (stopping_) return refuse_task("the job is ending");
  std::erase_if(task_hosts_, [&](const auto& task) { return !relays_.contains(task.first); });
  const auto on_same_host = [&](const auto& task) { return task.second == program.host; };
  if (order.most_on_host && std::ranges::count_if(task_hosts_, on_same_host) >= *order.most_on_host)
    return refuse_task(order.refusal);
  try {
    start(program);
    task_hosts_[program.channel.value_or(0)] = program.host;
    confirm();
  } catch (const SpawnFailure& failure) {
    refuse_task(failure.message);
  } catch (const std::runtime_error& error) {
    refuse_task(error.what());
  }
}

void Attempt::read_output(const StartTask& order) {
  const std::uint64_t channel = order.program.channel.value_or(0);
  if (report_.session == 0) {
    early_readers_[channel] = order;
    return;
  }
  const auto refuse_reader = [&](const std::string& reason) {
    supervision_.agent().send(Closed{channel, {.exit_code = 1, .message = reason}});
  };
  try {
    Relay& relay = relays_.try_emplace(channel, channel, workspace_.open_output()).first->second;
    if (order.source == StartTask::Source::output_so_far) relay.exited({});
  } catch (const SpawnFailure& failure) {
    refuse_reader(failure.message);
  } catch (const std::runtime_error& error) {
    refuse_reader(error.what());
  }
}

bool Attempt::has_readers() const {
  return std::ranges::any_of(relays_, [](const auto& entry) { return entry.second.reads_files(); });
}

void Attempt::finish_readers() {
  for (const Instant deadline = Clock::now() + 2s; has_readers() && Clock::now() < deadline; pump()) {
    for (auto& [channel, relay] : relays_) {
      if (relay.reads_files()) relay.exited({});
    }
  }
}

void Attempt::close_channel(std::uint64_t channel) {
  early_readers_.erase(channel);
  const auto relay = relays_.extract(channel);
  if (relay) closed_[channel] = {.signal = SIGKILL};
  if (channel == launch_.main.channel) {
    stop({SIGHUP, 2s});
  } else if (relay) {
    relay.mapped().signal(SIGKILL);
  }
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

void Attempt::exceed(Cause cause, std::string_view limit, const std::string& used, const std::string& allowed) {
  if (stopping_) return;
  report_.outcome.cause = cause;
  notice_ = fmt::format(fmt::runtime(launch_.notice), fmt::arg("limit", limit), fmt::arg("used", used),
                        fmt::arg("allowed", allowed));
  stop(launch_.termination_at_limit);
}

void Attempt::enforce_limits() {
  const Instant now = Clock::now();
  const Limits& hard = launch_.limits;
  const Limits& soft = launch_.soft_limits;
  Usage& usage = report_.usage;
  if (now >= next_sample_) {
    const ProcessTree::Sample sample = processes_.sample(hard.memory ? hard.memory : soft.memory);
    usage.peak_memory = std::max(usage.peak_memory, sample.memory);
    usage.peak_virtual_memory = std::max(usage.peak_virtual_memory, sample.virtual_memory);
    sampled_ = usage;
    sampled_.user_time += sample.cpu_time;
    sampled_memory_ = sample.memory;
    const bool watched = hard.memory || hard.cpu_time || soft.memory || soft.cpu_time;
    next_sample_ = now + std::clamp<Clock::duration>((now - began_) / 2, 250ms, watched ? 1s : 30s);
    supervision_.note_progress(
        {report_.key, report_.session, sampled_, sample.memory, std::chrono::floor<Seconds>(now - began_)});
  }
  const Amount walltime = seconds_in(now - began_);
  Amount cpu_time = seconds_in(sampled_.cpu_time());
  Amount memory = sampled_memory_;
  for (const auto& [agent, used] : elsewhere_) {
    cpu_time += seconds_in(used.cpu_time);
    memory += used.memory;
  }
  const auto past = [](Amount used, const std::optional<Amount>& limit) { return limit && used >= *limit; };
  const auto whole = [](Amount amount) { return fmt::format("{:.0f}", std::ceil(amount)); };
  const auto size = [&](Amount bytes) { return whole(bytes / kibibyte) + "kb"; };
  if (past(walltime, hard.walltime)) exceed(Cause::over_walltime, "walltime", whole(walltime), whole(*hard.walltime));
  if (past(cpu_time, hard.cpu_time)) exceed(Cause::over_cpu_time, "cput", whole(cpu_time), whole(*hard.cpu_time));
  if (past(memory, hard.memory)) exceed(Cause::over_memory, "mem", size(memory), size(*hard.memory));

  const bool late = past(walltime, soft.walltime);
  if ((late || past(cpu_time, soft.cpu_time) || past(memory, soft.memory)) && !std::exchange(warned_, true)) {
    ProcessTree::signal(late ? SIGUSR1 : SIGXCPU);
  }
}

void Attempt::pump() {
  std::optional<Instant> deadline = kill_at_;
  const auto no_later_than = [&](Instant instant) { deadline = std::min(instant, deadline.value_or(instant)); };
  if (main_is_running_) {
    no_later_than(next_sample_);
    if (suspend_at_) no_later_than(*suspend_at_);
    if (launch_.limits.walltime && !stopping_) no_later_than(after(began_, *launch_.limits.walltime));
    if (launch_.soft_limits.walltime && !warned_) no_later_than(after(began_, *launch_.soft_limits.walltime));
  }
  if (has_readers()) no_later_than(Clock::now() + 100ms);
  std::vector<pollfd> descriptors;
  for (const auto& [channel, relay] : relays_) relay.add_interest(descriptors);
  supervision_.wait(std::move(descriptors), deadline);

  reap();
  for (auto entry = relays_.begin(); entry != relays_.end();) {
    const bool is_open = entry->second.advance(supervision_.agent());
    if (!is_open) closed_[entry->first] = *entry->second.outcome();
    entry = is_open ? std::next(entry) : relays_.erase(entry);
  }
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
    for (auto& [channel, relay] : relays_) {
      if (relay.process() == child) relay.exited(outcome);
    }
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
