#include <sys/resource.h>

#include <csignal>

#include "compat/launching.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/configuration.hpp"
#include "compat/sge/extras.hpp"
#include "compat/sge/places.hpp"
#include "compat/sge/root.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

/// `set`, `env` or `pe`.
std::string binding_type(const Description& description) {
  const Names words = split(setting_or(description.extras, extra::binding), " ");
  return words.size() > 1 ? words[0] : "set";
}

class Launcher {
 public:
  Launcher(Backend& backend, const Home& home, const Job& job, const Description& description, const Run& run,
           Launch& launch)
      : backend_(backend),
        home_(home),
        state_(backend.state()),
        job_(job),
        description_(description),
        run_(run),
        launch_(launch),
        master_(run.allocation.shares.front()),
        instance_(state_.layout().instance_of(master_)),
        environment_(find_environment(state_.site, run.allocation.environment)),
        task_(job.is_array() ? std::to_string(job.index_of(run.key.task)) : "0") {}

  void complete() {
    set_streams();
    set_variables();
    set_program();
    set_limits();
    if (!launch_.is_outpost) add_steps();
  }

 private:
  [[nodiscard]] std::string option(std::string_view key, std::string_view usual = {}) const {
    const std::string text = queue_option(state_.layout(), instance_, key);
    return text.empty() ? std::string(usual) : text;
  }
  [[nodiscard]] std::string extra_or(std::string_view key, std::string_view usual = {}) const {
    return setting_or(description_.extras, key, usual);
  }
  [[nodiscard]] std::string home() const { return setting_or(launch_.environment, "SGE_O_HOME", "~"); }

  /// From `[[host]:]path,...`: the job's host's entry, else the one for any host.
  [[nodiscard]] std::string for_this_host(const std::string& list) const {
    std::string chosen;
    for (const std::string& entry : split(list, ",")) {
      const auto [host, path] = entry.find(':') < entry.find('/')
                                    ? cut(entry, ':')
                                    : std::pair<std::string_view, std::string_view>("", entry);
      if (same_host(host, master_.host)) return std::string(path);
      if (host.empty() || same_host(host, state_.site.server_name)) chosen = path;
    }
    return chosen;
  }

  [[nodiscard]] std::string expanded(const std::string& path) const {
    return expand(path, {{"HOME", home()},
                         {"USER", job_.demand->owner},
                         {"JOB_ID", std::to_string(number(job_.id))},
                         {"JOB_NAME", description_.name},
                         {"HOSTNAME", master_.host},
                         {"TASK_ID", task_}});
  }

  [[nodiscard]] Destination destination(const std::string& written, std::string_view kind) const {
    const std::string name =
        fmt::format("{}.{}{}{}", description_.name, kind, number(job_.id), job_.is_array() ? "." + task_ : "");
    const std::string path = for_this_host(written);
    return {path.empty() ? name : expanded(path), name};
  }

  void direct(Program& program, std::string_view prefix) const {
    program.output = destination(description_.output, std::string(prefix) + "o");
    if (description_.join == Join::none) program.error = destination(description_.error, std::string(prefix) + "e");
  }

  void set_streams() {
    launch_.folder = expanded(description_.start_folder);
    if (description_.interactive) {
      launch_.main.closes_input = description_.extras.contains(extra::no_input);
      return;
    }
    direct(launch_.main, "");
    launch_.main.input = expanded(for_this_host(extra_or(extra::input)));
  }

  [[nodiscard]] std::string shown_path(const Destination& destination) const {
    const std::string path = destination.path + (destination.path.ends_with('/') ? destination.name_in_folder : "");
    return path.starts_with('/') ? path : (launch_.folder.empty() ? home() : launch_.folder) + "/" + path;
  }

  [[nodiscard]] bool was_restarted() const {
    if (run_.key.attempt == 1) return false;
    const std::vector<Run> past = backend_.store().past_runs(job_.id, {run_.key.task, run_.key.task});
    return !past.empty() && past.back().sequel == Sequel::requeue;
  }

  [[nodiscard]] std::string host_file() const {
    std::string text;
    for (const Share& share : run_.allocation.shares) {
      Names cores;
      const std::optional<Hardware>& hardware = state_.machines.at(share.node).node.hardware;
      for (const Index core : binding_type(description_) == "pe" && hardware
                                  ? cores_of(state_, run_, share.node).elements()
                                  : std::vector<Index>{}) {
        cores.push_back(
            fmt::format("{},{}", address_of(hardware->cores, core).socket, address_of(hardware->cores, core).core));
      }
      text += fmt::format("{0} {1} {2}@{0} {3}\n", share.host, share.slots.size(), share.queue,
                          cores.empty() ? "UNDEFINED" : join(cores, ":"));
    }
    return text;
  }

  void set_variables() {
    const Program& main = launch_.main;
    const auto& array = description_.array;
    const auto of_array = [&](Index value) { return array ? std::to_string(value) : "undefined"; };
    const std::uint64_t slots =
        environment_ != nullptr || description_.resources.contains("slots") ? run_.allocation.slots() : 1;
    Settings own{{"JOB_ID", std::to_string(number(job_.id))},
                 {"JOB_NAME", description_.name},
                 {"REQUEST", description_.name},
                 {"JOB_SCRIPT", main.words.empty() ? "" : main.words[0]},
                 {"NSLOTS", std::to_string(slots)},
                 {"NHOSTS", std::to_string(run_.allocation.hosts().size())},
                 {"NQUEUES", std::to_string(run_.allocation.shares.size())},
                 {"RESTARTED", was_restarted() ? "1" : "0"},
                 {"SGE_TASK_ID", of_array(job_.index_of(run_.key.task))},
                 {"SGE_TASK_FIRST", of_array(job_.index_of(0))},
                 {"SGE_TASK_LAST", of_array(job_.index_of(job_.tasks().back()))},
                 {"SGE_TASK_STEPSIZE", of_array(array ? array->step : 1)},
                 {"SGE_O_HOST", job_.submit_host},
                 {"SGE_O_WORKDIR", description_.submit_folder},
                 {"SGE_CWD_PATH", launch_.folder.empty() ? home() : launch_.folder},
                 {"SGE_STDIN_PATH", main.input.empty() ? "/dev/null" : main.input},
                 {"SGE_STDOUT_PATH", shown_path(main.output)},
                 {"SGE_STDERR_PATH", shown_path(main.error.value_or(main.output))},
                 {"SGE_ACCOUNT", description_.account.empty() ? "sge" : description_.account},
                 {"SGE_CELL", "default"},
                 {"SGE_JOB_SPOOL_DIR", home_.spool()},
                 {"SGE_ROOT", home_.sge_root()},
                 {"ARC", own_architecture()},
                 {"SGE_ARCH", own_architecture()},
                 {"SGE_BINARY_PATH", home_.sge_root() + "/bin/" + own_architecture()}};
    if (environment_ != nullptr) {
      launch_.files.push_back({spool_path(home_, run_.key, "pe_hostfile"), host_file()});
      own.insert({{"PE", environment_->name}, {"PE_HOSTFILE", launch_.files.back().path}});
    }
    launch_.environment.try_emplace("SGE_O_LOGNAME", job_.demand->owner);
    for (auto& [name, value] : own) launch_.environment[name] = std::move(value);
    localise(state_, job_, run_, master_, launch_.main);
    launch_.scratch = fmt::format("{}/{}.{}.{}", option("tmpdir", "/tmp"), number(job_.id),
                                  job_.is_array() ? task_ : "1", master_.queue);
  }

  void set_program() {
    using Via = Program::Via;
    Program& main = launch_.main;
    const bool for_a_person = main.words.empty();
    main.shell = for_this_host(description_.shell);
    if (main.shell.empty() && !description_.interactive) main.shell = option("shell", "/bin/sh");
    const std::string mode = option("shell_start_mode", "unix_behavior");
    if (description_.is_command) {
      main.via = for_a_person ? Via::login_shell : extra_or(extra::use_shell, "y") == "y" ? Via::shell : Via::exec;
    } else if (mode != "unix_behavior" || !launch_.files.front().content.starts_with("#!")) {
      if (mode == "script_from_stdin") main.input = std::exchange(main.words[0], "-s");
      main.words.insert(main.words.begin(), main.shell.empty() ? "/bin/sh" : main.shell);
      const std::string shell_name = main.words[0].substr(main.words[0].rfind('/') + 1);
      if (contains(split(configured(state_.site, "login_shells", master_.host), ", "), shell_name))
        main.via = Via::exec_as_login;
    }
    if (const Names starter = split(option("starter_method"), " "); !starter.empty() && !for_a_person) {
      // The starter gets the script itself, and is told how Grid Engine would have started it.
      if (!description_.is_command) main.words = {launch_.files.front().path};
      if (!description_.is_command)
        main.words.insert(main.words.end(), description_.arguments.begin(), description_.arguments.end());
      main.words.insert(main.words.begin(), starter.begin(), starter.end());
      main.variables.insert({{"SGE_STARTER_SHELL_PATH", main.shell}, {"SGE_STARTER_SHELL_START_MODE", mode}});
      if (main.via != Via::shell) main.via = Via::exec;
    }
    if (!description_.interactive && extra_or(extra::pseudo_terminal, "n") == "y") main.terminal = Terminal{};
    launch_.niceness = static_cast<int>(parse_integer(option("priority", "0"), -20, 20));
  }

  /// The job's own request, else a consumable's default, and no more than the queue allows.
  [[nodiscard]] std::optional<Amount> limit(const std::string& name) const {
    std::optional<Amount> amount;
    const std::string* asked = find_in(description_.resources, name);
    if (asked != nullptr && upper(*asked) != "INFINITY") {
      amount = name.ends_with("rt") || name.ends_with("cpu") ? parse_duration(*asked, Notation::grid)
                                                             : parse_size(*asked, Notation::grid);
    } else if (const Amount* usual = find_in(job_.demand->request.chunks.front().consumes, name)) {
      amount = *usual;
    }
    const auto* in_queue = instance_.queue != nullptr ? find_in(instance_.queue->maximum, limit_key(name)) : nullptr;
    if (const auto most = in_queue != nullptr ? state_.layout().host(instance_).setting(*in_queue) : std::nullopt) {
      amount = std::min(most->amount, amount.value_or(most->amount));
    }
    return amount;
  }

  /// The tightest of some limits, times the job's slots.
  [[nodiscard]] std::optional<Amount> for_all_slots(const Names& names) const {
    std::optional<Amount> tightest;
    for (const std::string& name : names) {
      if (const auto amount = limit(name); amount > 0) tightest = std::min(*amount, tightest.value_or(*amount));
    }
    return tightest ? std::optional(*tightest * static_cast<Amount>(run_.allocation.slots())) : std::nullopt;
  }

  void set_limits() {
    const Amount notice = parse_duration(option("notify", "60"), Notation::grid);
    // Address space says little about what a program uses, so all of these bound its resident memory.
    launch_.limits = {limit("h_rt"), for_all_slots({"h_cpu"}), for_all_slots({"h_vmem", "h_rss", "h_data"})};
    launch_.soft_limits = {limit("s_rt"), for_all_slots({"s_cpu"}), for_all_slots({"s_vmem", "s_rss", "s_data"})};
    if (const auto soft = launch_.soft_limits.walltime)
      launch_.limits.walltime = std::min(*soft + notice, launch_.limits.walltime.value_or(HUGE_VAL));
    for (const auto& [name, resource] :
         {std::pair("fsize", RLIMIT_FSIZE), {"stack", RLIMIT_STACK}, {"core", RLIMIT_CORE}}) {
      const ProcessLimit both{limit(std::string("s_") + name), limit(std::string("h_") + name)};
      if (both.soft || both.hard) launch_.process_limits[resource] = both;
    }
    set_methods(Seconds{std::llround(notice)});
  }

  /// A queue's method is a signal's name or a command.
  [[nodiscard]] Method method(std::string_view key) const {
    const std::string text = option(key);
    if (text.empty()) return {};
    if (!contains(text, '/')) return {parse_signal(text)};
    return {.program =
                Program{.words = command_words(text), .variables = launch_.main.variables, .host = launch_.main.host}};
  }

  void set_methods(Seconds notice) {
    launch_.suspend = method("suspend_method");
    launch_.resume = method("resume_method");
    const Method terminate = method("terminate_method");
    launch_.terminate = terminate.program;
    if (terminate.program || terminate.signal != 0)
      launch_.termination = {terminate.signal != 0 ? terminate.signal : SIGTERM, notice};
    if (!description_.extras.contains(extra::notify)) return;
    launch_.termination = {SIGUSR2, notice};
    launch_.before_suspension = {SIGUSR1, notice};
  }

  /// With the special variables filled in.
  [[nodiscard]] Names command_words(const std::string& text) const {
    const Settings values{{"host", master_.host},
                          {"job_owner", job_.demand->owner},
                          {"job_id", std::to_string(number(job_.id))},
                          {"job_name", description_.name},
                          {"ja_task_id", task_},
                          {"queue", master_.queue},
                          {"pe", run_.allocation.environment},
                          {"pe_slots", std::to_string(run_.allocation.slots())},
                          {"pe_hostfile", setting_or(launch_.environment, "PE_HOSTFILE")},
                          {"sge_root", home_.sge_root()},
                          {"sge_cell", "default"},
                          {"processors", "UNDEFINED"},
                          {"stdout_path", setting_or(launch_.environment, "SGE_STDOUT_PATH")},
                          {"stderr_path", setting_or(launch_.environment, "SGE_STDERR_PATH")}};
    Names words = split(text, " \t");
    for (std::string& word : words) word = replace_all(literally({expand(word, values)})[0], "$job_pid", "{session}");
    return words;
  }

  /// `[user@]path arguments`
  void add_step(std::vector<Step>& steps, const std::string& text, std::string purpose,
                std::string_view file_prefix) const {
    Names words = command_words(text);
    if (words.empty() || upper(words[0]) == "NONE") return;
    Step step{
        .program = {.variables = launch_.main.variables, .host = launch_.main.host, .threads = launch_.main.threads},
        .purpose = std::move(purpose)};
    if (words[0].find('@') < words[0].find('/')) {
      step.user = cut(words[0], '@').first;
      words[0].erase(0, step.user.size() + 1);
      // Only what oneq itself has set: the rest is the job's owner's to choose.
      for (const char* name :
           {"JOB_ID", "SGE_TASK_ID", "NSLOTS", "NHOSTS", "PE", "PE_HOSTFILE", "SGE_ROOT", "SGE_CELL"}) {
        if (environment_ != nullptr || !std::string_view(name).starts_with("PE"))
          step.program.variables[name] = setting_or(launch_.environment, name);
      }
    }
    step.program.words = std::move(words);
    step.is_epilogue = &steps == &launch_.after;
    step.into_job_files = file_prefix.empty() || !step.user.empty() || description_.interactive;
    if (!step.into_job_files) direct(step.program, file_prefix);
    steps.push_back(std::move(step));
  }

  void add_steps() {
    const auto procedure = [&](const char* key) {
      return environment_ != nullptr ? setting_or(environment_->options, key) : "";
    };
    add_step(launch_.before, option("prolog", configured(state_.site, "prolog", master_.host)), "the prolog", "");
    add_step(launch_.before, procedure("start_proc_args"), "start_proc_args", "p");
    add_step(launch_.after, procedure("stop_proc_args"), "stop_proc_args", "p");
    add_step(launch_.after, option("epilog", configured(state_.site, "epilog", master_.host)), "the epilog", "");
  }

  Backend& backend_;
  const Home& home_;
  const State& state_;
  const Job& job_;
  const Description& description_;
  const Run& run_;
  Launch& launch_;
  const Share& master_;
  Instance instance_;
  const ParallelEnvironment* environment_;
  std::string task_;
};

}  // namespace

void complete_launch(Backend& backend, const Home& home, const Job& job, const Description& description, const Run& run,
                     Launch& launch) {
  Launcher(backend, home, job, description, run, launch).complete();
}

void localise(const State& state, const Job& job, const Run& run, const Share& share, Program& program) {
  program.variables.insert({{"HOSTNAME", share.host}, {"QUEUE", share.queue}});
  const std::optional<Hardware>& hardware = state.machines.at(share.node).node.hardware;
  if (!job.demand->request.cores || !hardware || hardware->cores.empty()) return;
  IndexSet threads;
  for (const Index core : cores_of(state, run, share.node).elements()) threads |= hardware->cores[core].threads;
  program.variables["SGE_BINDING"] = fmt::format("{}", fmt::join(threads.elements(), " "));
}

}  // namespace oneq::sge
