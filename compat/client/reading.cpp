#include "compat/client/reading.hpp"

#include <unistd.h>

#include <filesystem>
#include <set>
#include <utility>

#include "base/folders.hpp"
#include "base/system.hpp"
#include "compat/client/helpers.hpp"
#include "compat/client/verifier.hpp"
#include "compat/flags.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/sge/extras.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/directives.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

constexpr int max_option_file_depth = 8;

/// A job that is submitted from within another must not pass for it: MPI libraries go by these.
bool describes_a_job(const std::string& name) {
  return (name.starts_with("PBS_") && name != "PBS_DEFAULT") || name.starts_with("SGE_") ||
         contains(std::array{"JOB_ID", "JOB_NAME", "JOB_SCRIPT", "PE", "PE_HOSTFILE", "NSLOTS", "NHOSTS", "NQUEUES",
                             "QUEUE", "REQUEST", "RESTARTED", "ARC", "CUDA_VISIBLE_DEVICES", run_variable},
                  name);
}

/// The dialects that the name of a resource gives away.
Speakers speakers_of_resource(std::string_view name) {
  if (name == "select" || name == "place" || name == "ngpus" || name == "mpiprocs") return pbspro_only;
  if (contains(std::array{"nodes", "walltime", "procs", "pmem", "vmem", "cput", "ncpus"}, name)) return any_pbs;
  const bool grid = name.starts_with("h_") || name.starts_with("s_") || name.ends_with("_free") ||
                    contains(std::array{"h", "hostname", "vf"}, name);
  return grid ? sge_only : everyone;
}

bool is_typical(const Option& option, Dialect dialect) {
  if (option.name == "P" && dialect == Dialect::torque) return ::geteuid() == 0;  // to all others it is a project
  if (option.name != "l") return true;
  return std::ranges::all_of(split(option.values[0], ","), [&](const std::string& item) {
    return speaks(speakers_of_resource(cut(item, '=').first), dialect);
  });
}

/// Scripts are read once, however many dialects look at them.
class Scripts {
 public:
  const std::string& text(const std::string& path) {
    if (const std::string* known = find_in(texts_, path)) return *known;
    const std::string raw = path == "STDIN" ? read_all(STDIN_FILENO, "the script") : read_file(path);
    return texts_[path] = runnable_script(raw, path);
  }

 private:
  Settings texts_;
};

/// One dialect's understanding of a submission.
class Reading {
 public:
  Reading(Dialect dialect, const Invocation& call, const Home& home, Scripts& scripts)
      : dialect_(dialect), call_(call), home_(home), scripts_(scripts), specs_(job_flag_specs(dialect)) {
    try {
      read();
    } catch (const std::runtime_error&) {
      failure_ = std::current_exception();
    }
  }

  [[nodiscard]] bool knows_command_line() const { return knows_command_line_; }
  [[nodiscard]] bool has_directives() const { return has_directives_; }
  [[nodiscard]] bool succeeded() const { return !failure_; }
  [[nodiscard]] bool typical() const { return typical_; }

  ReadJob finish() && {
    if (failure_) std::rethrow_exception(failure_);
    if (dialect_ != Dialect::sge && filter_script()) read();
    Description& job = draft_.job;
    if (job.name.empty()) job.name = default_name();
    run_verifiers(draft_, call_.command);
    if (job.name.empty()) refuse("a verifier took the job's name away");
    if (dialect_ != Dialect::sge) finish_pbs();
    advise_on_other_directives();
    note_defaults();
    if (!job.interactive) note_folders();
    return {{call_.key, std::move(job), script_, environment()}, std::move(draft_.advice), std::move(settings_)};
  }

 private:
  void read() {
    start_draft();
    const Options command_line = read_options(call_.arguments, specs_, facts(dialect_).style);
    // The command line says what the script is and how to find its directives, and then overrides them.
    apply_defaults();
    apply(command_line, "");
    knows_command_line_ = true;
    const bool is_command = takes_command(command_line);
    const std::string name =
        command_line.operands.empty() || command_line.operands[0] == "-" ? "STDIN" : command_line.operands[0];
    if (!is_command && !filtered_) script_ = scripts_.text(name);

    start_draft();
    apply_defaults();
    queues_are_inherited_ = true;
    apply_directives(name, command_line.value("C"));
    // Only now, so that a stray word does not hand a script with these directives to another dialect.
    if (dialect_ != Dialect::sge && command_line.operands.size() > 1 && !command_line.separated)
      refuse(Refusal::Kind::usage, "more than one script is named; pass arguments with -F");
    queues_are_inherited_ = true;
    apply(command_line, "");
    if (dialect_ == Dialect::sge && draft_.job.interactive) check_interactive(command_line);
    Description& job = draft_.job;
    job.is_command = is_command;
    job.script_name = is_command && command_line.operands.empty() ? "" : name;
    if (command_line.operands.size() > 1)
      job.arguments.assign(command_line.operands.begin() + 1, command_line.operands.end());
  }

  /// Files of defaults and scripts serve batch jobs too, so only the command line is held to this.
  void check_interactive(const Options& command_line) {
    for (const Option& option : command_line.given) {
      if (contains(std::array{"i", "sync", "terse"}, option.name))
        refuse("option -{} is only for batch jobs", option.name);
      if (contains(std::array{"o", "e", "j"}, option.name))
        draft_.advice.push_back(
            fmt::format("-{} has no effect: an interactive job's output comes to this command", option.name));
    }
  }

  void start_draft() {
    draft_ = {.job = {.dialect = dialect_, .submit_folder = call_.folder},
              .own_environment = current_environment(),
              .folder = call_.folder,
              .now = current_time()};
    draft_.job.interactive = call_.command != "qsub";
    settings_.clear();
  }

  [[nodiscard]] bool takes_command(const Options& command_line) const {
    const Description& job = draft_.job;
    if (dialect_ == Dialect::sge) {
      const bool binary = parse_boolean(setting_or(job.extras, sge::extra::binary, job.interactive ? "y" : "n"));
      if (binary && !job.interactive && command_line.operands.empty())
        refuse(Refusal::Kind::usage, "-b y needs a command");
      return binary;
    }
    if (dialect_ == Dialect::pbspro && command_line.separated && !command_line.operands.empty()) return true;
    return job.interactive && (command_line.operands.empty() || job.extras.contains(pbs::extra::run_command));
  }

  void apply(const Options& options, const std::string& place, int depth = 0) {
    for (const Option& option : options.given) {
      typical_ = typical_ && is_typical(option, dialect_);
      if (option.name == "@") {
        if (depth == max_option_file_depth) refuse("-@ files may nest at most {} deep", depth);
        apply_file(read_file(option.values[0]), option.values[0], depth + 1);
      } else {
        if (option.name == "q" && std::exchange(queues_are_inherited_, false)) forget_grid_queues();
        at_place(place, [&] { apply_job_flag(draft_, option); });
        note(option, place.empty() ? "the command line" : place);
      }
    }
    draft_.soft = false;
  }

  /// Grid Engine's `-q` adds up within the defaults, the script or the command line, but each replaces those before it.
  void forget_grid_queues() {
    if (dialect_ != Dialect::sge) return;
    for (const std::string_view key : {sge::extra::queues, sge::extra::soft_queues})
      draft_.job.extras.erase(std::string(key));
    std::erase_if(settings_, [](const GivenSetting& earlier) { return earlier.name == "q"; });
  }

  void note(const Option& option, const std::string& place) {
    const auto stand = [&](const std::string& name, const std::string& text) {
      const bool adds_up = contains(std::array{"v", "W", "hold_jid", "ac", "soft", "hard", "L"}, name) ||
                           ((name == "q" || name == "M") && dialect_ == Dialect::sge);
      if (!adds_up) std::erase_if(settings_, [&](const GivenSetting& earlier) { return earlier.name == name; });
      settings_.push_back({name, std::string(trim(text)), place});
    };
    if (option.name == "clear") settings_.clear();
    if (option.name != "l") return stand(option.name, fmt::format("-{} {}", option.name, join(option.values, " ")));
    const std::string flag = draft_.soft ? "-soft -l " : "-l ";
    for (const auto& [name, value] : parse_assignments(option.values[0]))
      stand(flag + name, flag + name + (value ? "=" + *value : ""));
  }

  void note_defaults() {
    const Description& job = draft_.job;
    const auto usual = [&](const char* name, const std::string& text) {
      if (find_named(settings_, name) == nullptr) settings_.push_back({name, text, "default"});
    };
    usual("N", "-N " + job.name);
    usual("q", dialect_ == Dialect::sge ? "any queue" : "the server's default queue");
    usual("o", fmt::format("output in {}.oID", job.name));
    if (job.join == Join::none) usual("e", fmt::format("errors in {}.eID", job.name));
    if (job.start_folder.empty()) usual("wd", "it starts in the home folder");
  }

  void apply_line(const Line& line, const std::string& file, int depth) {
    const std::string place = place_of(file, line.number);
    const Options options = at_place(place, [&] { return read_options(line.words, specs_, facts(dialect_).style); });
    apply(options, place, depth);
    if (options.operands.empty()) return;
    const std::string& stray = options.operands[0];
    const std::string message =
        fmt::format("{}: \"{}\" follows no option{}", place, stray,
                    stray.find('=') != std::string::npos ? fmt::format("; did you mean -l {}?", stray) : "");
    if (dialect_ != Dialect::torque) refuse(Refusal::Kind::usage, "{}", message);
    draft_.advice.push_back(message + " (it has no effect)");
  }

  void apply_file(const std::string& text, const std::string& file, int depth) {
    for (const Line& line : read_lines(text, file, Quotes::group_words)) apply_line(line, file, depth);
  }

  void apply_defaults() {
    if (dialect_ != Dialect::sge) return;
    Names files{home_.sge_root() + "/default/common/sge_request"};
    for (const std::string& folder : {variable("HOME"), call_.folder}) add_once(files, folder + "/.sge_request");
    for (const std::string& file : files) {
      if (::access(file.c_str(), R_OK) == 0) apply_file(read_file(file), file, 0);
    }
  }

  static DirectiveRules rules_of(Dialect dialect) {
    return {std::string(facts(dialect).directive_prefix), dialect != Dialect::sge};
  }

  void apply_directives(const std::string& file, const std::optional<std::string>& given_prefix) {
    DirectiveRules rules = rules_of(dialect_);
    if (dialect_ != Dialect::sge) rules.prefix = setting_or(draft_.own_environment, "PBS_DPREFIX", rules.prefix);
    rules.prefix = given_prefix.value_or(rules.prefix);
    for (const Directive& directive : find_directives(script_, rules)) {
      if (!directive.ignored_because.empty()) {
        draft_.advice.push_back(fmt::format("{}: this directive has no effect: {}", place_of(file, directive.line),
                                            directive.ignored_because));
        continue;
      }
      has_directives_ = has_directives_ || trim(directive.text).starts_with('-');
      for (const Line& line : read_lines(directive.text, file, Quotes::group_words, directive.line))
        apply_line(line, file, 0);
    }
  }

  void advise_on_other_directives() {
    const DirectiveRules other = rules_of(dialect_ == Dialect::sge ? Dialect::torque : Dialect::sge);
    if (has_directives_ || find_directives(script_, other).empty()) return;
    draft_.advice.push_back(fmt::format("the script's {} lines have no effect, because the dialect is {}", other.prefix,
                                        facts(dialect_).name));
  }

  /// Passes the script through the site's submit filter, if it has one.
  bool filter_script() {
    std::string filter = "/usr/local/sbin/torque_submitfilter";
    const std::string file = home_.path + "/torque.cfg";
    bool configured = false;
    for (const Entry& entry : parse_object_file(read_file_if_present(file).value_or(""), file)) {
      if (entry.key != "submitfilter")
        draft_.advice.push_back(entry.place + ": " + upper(entry.key) + " has no effect");
      if (entry.key == "submitfilter") filter = entry.value;
      configured = configured || entry.key == "submitfilter";
    }
    if (!configured && ::access(filter.c_str(), F_OK) != 0) return false;
    Names words{filter};
    words.insert(words.end(), call_.arguments.begin(), call_.arguments.end());
    std::optional<std::string> output = run_filter(words, script_);
    if (!output) refuse("Your job has been administratively rejected by the queueing system.");
    script_ = std::move(*output);
    return filtered_ = true;
  }

  void finish_pbs() {
    Description& job = draft_.job;
    job.extras[std::string(pbs::extra::submit_arguments)] = join(call_.arguments, " ");
    draft_.folder = job.submit_folder;
    for (std::string* path : {&job.output, &job.error}) {
      if (path->empty() || path->starts_with("$HOME") || path->starts_with("${HOME}") || path->starts_with("$PBS_O_") ||
          path->starts_with("${PBS_O_")) {
        continue;
      }
      *path = draft_.absolute(*path);
      std::error_code unreadable;
      if (!path->ends_with('/') && std::filesystem::is_directory(*path, unreadable)) *path += '/';
    }
  }

  /// So that the job's node can tell whether it sees the same folders as this host.
  void note_folders() {
    Description& job = draft_.job;
    const std::string start = job.start_folder.empty() ? variable("HOME") : job.start_folder;
    std::set<std::filesystem::path> folders{dialect_ == Dialect::sge ? start : job.submit_folder};
    for (const std::string& path : {job.output, job.error}) {
      if (path.empty() || path.starts_with("/dev/")) continue;
      const std::string fixed = path.substr(0, path.find('$'));
      if (fixed.empty()) folders.insert({variable("HOME"), job.submit_folder});
      folders.insert((std::filesystem::path(start) / fixed).lexically_normal().parent_path());
    }
    for (const std::filesystem::path& folder : folders) {
      if (auto signature = folder_signature(folder)) job.folders[folder.string()] = std::move(*signature);
    }
  }

  [[nodiscard]] std::string default_name() const {
    const Description& job = draft_.job;
    if (job.script_name.empty())
      return dialect_ == Dialect::sge ? upper(call_.command == "qrsh" ? "qrlogin" : "qlogin") : "STDIN";
    if (job.is_command && dialect_ == Dialect::pbspro) return "STDIN";
    return std::filesystem::path(job.is_command ? job.script_name.substr(0, job.script_name.find_first_of(" ;\n\t"))
                                                : job.script_name)
        .filename();
  }

  [[nodiscard]] Settings environment() const {
    Settings passed;
    if (draft_.export_all) passed = draft_.own_environment;
    std::erase_if(passed, [](const auto& entry) { return describes_a_job(entry.first); });
    for (const auto& [name, value] : draft_.variables) passed[name] = value;
    const std::string prefix = dialect_ == Dialect::sge ? "SGE_O_" : "PBS_O_";
    for (const char* name : {"HOME", "LANG", "LOGNAME", "MAIL", "PATH", "SHELL", "TZ"}) {
      if (const std::string* value = find_in(draft_.own_environment, name)) passed[prefix + name] = *value;
    }
    if (draft_.job.interactive) passed.try_emplace("TERM", setting_or(draft_.own_environment, "TERM", "dumb"));
    return passed;
  }

  Dialect dialect_;
  const Invocation& call_;
  const Home& home_;
  Scripts& scripts_;
  std::string specs_;
  Draft draft_;
  std::vector<GivenSetting> settings_;
  std::string script_;
  std::exception_ptr failure_;
  bool knows_command_line_ = false;
  bool has_directives_ = false;
  bool typical_ = true;
  bool filtered_ = false;
  bool queues_are_inherited_ = false;
};

/// A submission as each dialect would read it, for as many as it takes to choose one.
class Interpretations {
 public:
  Interpretations(const Invocation& call, const Home& home) : call_(call), home_(home) {}

  Dialect choose() {
    candidates_.prefer(call_.command == "qsub" ? call_.dialect : Dialect::sge,
                       "ONEQ_DIALECT or the command's folder asks for it");
    candidates_.narrow([&](Dialect dialect) { return has_word_flag(call_.arguments, job_flag_specs(dialect), 2); },
                       "only it has one of the flags");
    for (const auto& evidence : {std::pair(&Reading::knows_command_line, "it knows the command line's flags"),
                                 {&Reading::has_directives, "the script has its directives"},
                                 {&Reading::succeeded, "it accepts the directives"},
                                 {&Reading::typical, "the requests are written in its way"}}) {
      candidates_.narrow([&](Dialect dialect) { return (reading(dialect).*evidence.first)(); }, evidence.second);
    }
    return candidates_.settle(call_.sge_root_set, [&] { return default_dialect(home_); });
  }

  ReadJob finish() && {
    ReadJob job = std::move(reading(choose())).finish();
    job.dialect_because = candidates_.reasons();
    return job;
  }

 private:
  Reading& reading(Dialect dialect) {
    return readings_.try_emplace(dialect, dialect, call_, home_, scripts_).first->second;
  }

  const Invocation& call_;
  const Home& home_;
  Scripts scripts_;
  std::map<Dialect, Reading> readings_;
  Candidates candidates_;
};

}  // namespace

std::optional<Dialect> default_dialect(const Home& home) {
  const std::optional<std::string> name = read_file_if_present(home.dialect_file());
  return name ? std::optional(parse_dialect(trim(*name))) : std::nullopt;
}

Dialect dialect_of_job(const Invocation& call, const Home& home) { return Interpretations(call, home).choose(); }

ReadJob read_job(const Invocation& call, const Home& home) { return Interpretations(call, home).finish(); }

}  // namespace oneq
