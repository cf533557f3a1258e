#include "compat/pbs/tasks.hpp"

#include <csignal>

#include "compat/launching.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/ids.hpp"
#include "compat/pbs/request.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

using Kind = Refusal::Kind;

const Run& enclosing_run(Command& command, const Settings& environment) {
  if (!environment.contains("PBS_JOBID")) refuse(Kind::usage, "not executing under PBS");
  const Target target = find_target(command, setting_or(environment, "PBS_JOBID"));
  return own_run(command, target.job->id, target.task.value_or(0));
}

/// One start of a program.
struct Copy {
  const Share* share = nullptr;
  std::size_t node_number = 0;
  std::size_t slot_number = 0;
};

std::vector<Copy> copies_for(const State& state, const Run& run, const Options& options) {
  std::vector<Copy> copies;
  std::map<NodeId, std::size_t> node_numbers;
  std::size_t slot = 0;
  const Machine* only = options.has("h") ? state.find_machine(*options.value("h")) : nullptr;
  for (const Share& share : run.allocation.shares) {
    for (std::uint64_t left = share.slots.size(); left > 0; --left, ++slot) {
      const auto [entry, is_new] = node_numbers.try_emplace(share.node, node_numbers.size());
      const bool wanted = (is_new || !(options.has("u") || options.has("h"))) &&
                          (!options.has("h") || (only != nullptr && only->node.id == share.node)) &&
                          (!options.has("n") || parse_count(*options.value("n")) == slot);
      if (wanted) copies.push_back({&share, entry->second, slot});
    }
  }
  if (copies.empty()) refuse("the job has no such host or slot");
  if (const auto count = options.value("c")) copies.resize(parse_integer(*count, 1, std::ssize(copies)));
  return copies;
}

Program program_of(const Command& command, const Run& run, const Copy& copy, std::size_t task_number, Names words,
                   Settings passed) {
  Program program = program_on(command.state(), run, copy.share->node);
  program.words = std::move(words);
  program.closes_input = true;
  program.variables.insert({{"PBS_NODENUM", std::to_string(copy.node_number)},
                            {"PBS_VNODENUM", std::to_string(copy.slot_number)},
                            {"PBS_TASKNUM", std::to_string(task_number)}});
  // Each host has its own.
  for (const char* name : {"PBS_NODEFILE", "PBS_GPUFILE"}) passed.erase(name);
  program.variables.merge(passed);
  return program;
}

/// `[FLAGS] HOST [FLAGS] WORDS...`
void run_on_host(Command& command, const Options& options, bool like_rsh) {
  constexpr int own_failure = 255;
  try {
    if (options.operands.empty()) refuse(Kind::usage, "no host is named");
    const Options rest =
        read_options({options.operands.begin() + 1, options.operands.end()}, "+ l: n", OptionStyle::letters);
    if (rest.operands.empty()) refuse(Kind::usage, "no command is named");
    for (const Options* flags : {&options, &rest}) {
      if (flags->value("l").value_or(command.caller.name) != command.caller.name)
        refuse("-l: a task runs as its job's owner");
    }
    const Settings environment = command.environment();
    const Run& run = enclosing_run(command, environment);
    const Copy copy = at_place(options.operands[0], [&] {
      return copies_for(command.state(), run, {{{"h", {options.operands[0]}}}}).front();
    });
    Program program = program_of(command, run, copy, 2, rest.operands, like_rsh ? environment : Settings{});
    if (like_rsh) program.via = Program::Via::shell;
    program.closes_input = !like_rsh || options.has("n") || rest.has("n");
    if (!program.closes_input) command.replies.emplace_back(Attached{});
    command.start_task({run.key, std::move(program)}, copy.share->agent, [](Command& ended, const Outcome& outcome) {
      if (!outcome.message.empty()) ended.err("{}: {}\n", ended.call.command, outcome.message);
      ended.status = outcome.cause == Outcome::Cause::finished ? shell_status(outcome) : own_failure;
    });
    command.await_channels();
  } catch (const Refusal& refusal) {
    report(command, refusal);
    command.status = own_failure;
  }
}

void tell_tm_of_end(Command& command, const Outcome& outcome) {
  if (!outcome.message.empty()) command.err("tm_spawn: {}\n", outcome.message);
  if (outcome.cause == Outcome::Cause::not_started) return;
  StatusCodes codes = status_codes(Dialect::torque);
  codes.lost = codes.signal_base + SIGKILL;
  command.replies.emplace_back(Output{news_stream, fmt::format("ok 0\nend {}\n", codes.status(outcome))});
}

}  // namespace

std::vector<const Share*> node_file_lines(const Description& description, const Request& request, const Run& run) {
  const std::vector<ChunkShape> shapes = chunk_shapes(description, request);
  std::vector<const Share*> lines;
  for (const Share& share : run.allocation.shares)
    lines.insert(lines.end(), std::size_t{share.pieces} * shapes[share.chunk].ranks, &share);
  return lines;
}

void pbsdsh(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Kind::usage, "no program is named");
  const Settings environment = command.environment();
  const Run& run = enclosing_run(command, environment);

  Settings passed = options.has("E") ? environment : Settings{};
  for (const std::string& item : options.list("e")) {
    const std::string name(cut(item, '=').first);
    passed[name] = name == item ? setting_or(environment, name) : std::string(cut(item, '=').second);
  }
  std::deque<std::pair<std::string, Program>> programs;
  for (const Copy& copy : copies_for(command.state(), run, options))
    programs.emplace_back(copy.share->agent,
                          program_of(command, run, copy, programs.size() + 2, options.operands, passed));
  command.then([key = run.key, programs, one_by_one = options.has("s"), verbose = options.has("v"),
                number = 0](Command& shell) mutable {
    for (; !programs.empty() && (shell.channels.empty() || !one_by_one); programs.pop_front()) {
      shell.start_task({key, std::move(programs.front().second)}, programs.front().first,
                       [verbose, task = number++](Command& ended, const Outcome& outcome) {
                         const int status = shell_status(outcome);
                         if (!outcome.message.empty()) ended.err("pbsdsh: task {}: {}\n", task, outcome.message);
                         if (verbose || status != 0) ended.err("pbsdsh: task {} exit status {}\n", task, status);
                         if (status != 0) ended.status = status;
                       });
    }
    return shell.channels.empty() ? Command::Next::done : Command::Next::wait;
  });
}

void pbs_tmrsh(Command& command, const Options& options) { run_on_host(command, options, false); }

void remote_shell(Command& command, const Options& options) { run_on_host(command, options, true); }

void serve_tm(Command& command, const Options& options) {
  const Names& words = options.operands;
  const Settings environment = command.environment();
  const Run& run = enclosing_run(command, environment);
  const Job& job = *command.state().find_job(run.key.job);
  const std::vector<const Share*> lines =
      node_file_lines(description_of(command.backend, job), job.demand->request, run);
  const Output confirmation{news_stream, fmt::format("ok {}\n", lines.size())};
  if (words.at(0) == "count") return command.replies.push_back(confirmation);

  command.call.key = words.at(1);
  const auto line = static_cast<std::size_t>(parse_integer(words.at(2), 0, std::ssize(lines) - 1));
  const Share& share = *lines[line];
  if (words[0] == "signal") {
    if (!command.state().agents.contains(share.agent))
      return command.replies.push_back(Dismissed{.reason = share.host + " is down", .for_now = true});
    command.signal_task(run.key, share.agent, parse_signal(words.at(3)));
    return command.replies.push_back(confirmation);
  }
  const Names hosts = run.allocation.hosts();
  const Copy copy{&share, static_cast<std::size_t>(std::ranges::find(hosts, share.host) - hosts.begin()), line};
  const std::size_t task_number = parse_count(words.at(3));
  command.start_task(
      {.key = run.key,
       .program = program_of(command, run, copy, task_number, {words.begin() + 4, words.end()}, environment),
       .confirmation = confirmation.text},
      share.agent, tell_tm_of_end);
  command.await_channels();
}

}  // namespace oneq::pbs
