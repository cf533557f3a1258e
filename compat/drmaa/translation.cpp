#include "compat/drmaa/translation.hpp"

#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "base/system.hpp"
#include "compat/client/client.hpp"
#include "compat/client/reading.hpp"
#include "compat/drmaa/failure.hpp"
#include "compat/flags.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/sge/extras.hpp"
#include "model/names.hpp"
#include "parsers/lines.hpp"
#include "parsers/values.hpp"

namespace oneq::drmaa {
namespace {

/// A category is a line of a `qtask` file: its name and its options. The user's wins, unless the site's has a `!`.
Names category_options(const Home& home, const std::string& category) {
  std::optional<Names> options;
  for (const std::string& file : {home.sge_root() + "/default/common/qtask", variable("HOME") + "/.qtask"}) {
    for (const Line& line : read_lines(read_file_if_present(file).value_or(""), file, Quotes::group_words)) {
      if (line.words[0] == "!" + category) return {line.words.begin() + 1, line.words.end()};
      if (line.words[0] == category) options.emplace(line.words.begin() + 1, line.words.end());
    }
  }
  if (!options) fail_with(DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE, "no qtask file has the job category \"{}\"", category);
  return *options;
}

/// Turns a template into `qsub`'s flags. What not every dialect has a flag for is put into the job afterwards.
class Translation {
 public:
  Translation(ByName<Names> values, const Home& home, const std::optional<Bulk>& bulk)
      : values_(std::move(values)), home_(home), bulk_(bulk), call_(make_invocation("qsub", {})) {}

  Submission submission(const std::string& key) && {
    if (value(DRMAA_REMOTE_COMMAND).empty())
      fail_with(DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE, "the template has no {}", DRMAA_REMOTE_COMMAND);
    call_.key = key;
    Names native = value(DRMAA_JOB_CATEGORY).empty() ? Names{} : category_options(home_, value(DRMAA_JOB_CATEGORY));
    std::ranges::move(words_in(value(DRMAA_NATIVE_SPECIFICATION)), std::back_inserter(native));
    call_.dialect = dialect_of(native);

    add(is_sge() ? Names{"-b", "y", "-shell", "n", "-w", "e"}
                 : Names{"-N", std::filesystem::path(command()).filename()});
    add(native);
    add_streams();
    add_conditions();
    add({is_sge() ? "-terse" : script_path_});
    if (is_sge()) add({command()});
    Submission submission = read_job(call_, home_).submission;
    refuse_other_uses(submission.description);
    complete(submission);
    return submission;
  }

 private:
  [[nodiscard]] Names list(std::string_view name) const {
    const Names* values = find_in(values_, name);
    return values != nullptr ? *values : Names{};
  }
  [[nodiscard]] std::string value(std::string_view name) const { return join(list(name), ","); }
  [[nodiscard]] bool is_sge() const { return call_.dialect == Dialect::sge; }
  void add(const Names& words) { call_.arguments.insert(call_.arguments.end(), words.begin(), words.end()); }

  [[nodiscard]] Dialect dialect_of(const Names& native) const {
    const auto refuse_unless = [&](bool is_sound) {
      if (!is_sound)
        refuse("the native specification \"{}\" must be options of qsub, with their values", join(native, " "));
    };
    // The host program's input must never be read as the script, so an option that lacks its values gets two spare.
    refuse_unless(!contains(native, "-"));
    Invocation trial = call_;
    trial.arguments = native;
    trial.arguments.insert(trial.arguments.end(), {"-V", "-V", script_path_});
    const Dialect dialect = dialect_of_job(trial, home_);
    const Options options = read_options(native, job_flag_specs(dialect), facts(dialect).style);
    refuse_unless(options.operands.empty() && !options.separated);
    return dialect;
  }

  /// With the placeholders filled in, and absolute.
  [[nodiscard]] std::string resolved(std::string path, const std::string& start) const {
    if (!bulk_ && path.find(DRMAA_PLACEHOLDER_INCR) != std::string::npos)
      fail_with(DRMAA_ERRNO_CONFLICTING_ATTRIBUTE_VALUES, "{} is only for bulk jobs", DRMAA_PLACEHOLDER_INCR);
    path = replace_all(std::move(path), DRMAA_PLACEHOLDER_INCR, is_sge() ? "${TASK_ID}" : "^array_index^");
    for (const auto& [placeholder, folder] :
         Settings{{DRMAA_PLACEHOLDER_HD, variable("HOME")}, {DRMAA_PLACEHOLDER_WD, start}}) {
      if (!path.starts_with(placeholder)) continue;
      const std::string rest = path.substr(placeholder.size());
      return folder + (rest.empty() || rest.starts_with('/') ? "" : "/") + rest;
    }
    return path.starts_with('/') || path.starts_with('$') ? path : start + "/" + path;
  }

  [[nodiscard]] std::string folder() const {
    return resolved(value(DRMAA_WD).empty() ? DRMAA_PLACEHOLDER_HD : value(DRMAA_WD), variable("HOME"));
  }

  [[nodiscard]] std::string path(std::string_view attribute) const {
    const std::string written(cut(value(attribute), ':').second);
    // A `-cwd` or `-wd` in the native specification decides where a relative path starts.
    const bool stays_relative = is_sge() && value(DRMAA_WD).empty();
    return resolved(written, stays_relative ? "." : folder());
  }

  /// A file in the working folder comes before one on PATH.
  [[nodiscard]] std::string command() const {
    std::string written = value(DRMAA_REMOTE_COMMAND);
    if (written.starts_with('-')) refuse("the command \"{}\" would be taken for an option", written);
    const std::string file = std::filesystem::path(folder()) / written;
    const auto is_given = [&](const char* flag) { return contains(call_.arguments, flag); };
    if (value(DRMAA_WD).empty() && std::ranges::any_of(std::array{"-cwd", "-wd", "-d"}, is_given)) return written;
    std::error_code absent;
    return std::filesystem::is_regular_file(file, absent) && ::access(file.c_str(), X_OK) == 0 ? file : written;
  }

  void add_streams() {
    if (is_sge() && !value(DRMAA_WD).empty()) add({"-wd", folder()});
    if (is_sge() && !value(DRMAA_INPUT_PATH).empty()) add({"-i", path(DRMAA_INPUT_PATH)});
    for (const auto& [attribute, flag] : {std::pair(DRMAA_OUTPUT_PATH, "-o"), {DRMAA_ERROR_PATH, "-e"}}) {
      if (!value(attribute).empty()) add({flag, path(attribute)});
    }
    if (const std::string joins = value(DRMAA_JOIN_FILES); !joins.empty()) {
      const char* yes = is_sge() ? "y" : "oe";
      add({"-j", parse_boolean(joins) ? yes : "n"});
    }
  }

  /// A job's duration is its wall-clock time, so the lower of the two limits counts.
  [[nodiscard]] std::optional<std::string> time_limit(const Names& names) const {
    std::optional<Amount> lowest;
    for (const std::string& name : names) {
      if (!value(name).empty())
        lowest = std::min(parse_duration(value(name), Notation::pbs), lowest.value_or(HUGE_VAL));
    }
    return lowest ? std::optional(print_duration(*lowest)) : std::nullopt;
  }

  void add_conditions() {
    for (const auto& [attribute, flag] : {std::pair(DRMAA_JOB_NAME, "-N"), {DRMAA_V_EMAIL, "-M"}}) {
      if (!value(attribute).empty()) add({flag, value(attribute)});
    }
    if (value(DRMAA_JS_STATE) == DRMAA_SUBMISSION_STATE_HOLD) add({"-h"});
    if (const auto limit = time_limit({DRMAA_WCT_HLIMIT, DRMAA_DURATION_HLIMIT}))
      add({"-l", (is_sge() ? "h_rt=" : "walltime=") + *limit});
    if (const auto limit = time_limit({DRMAA_WCT_SLIMIT, DRMAA_DURATION_SLIMIT})) {
      if (!is_sge()) fail_with(DRMAA_ERRNO_CONFLICTING_ATTRIBUTE_VALUES, "only Grid Engine's jobs have soft limits");
      add({"-l", "s_rt=" + *limit});
    }
    if (const std::string blocks = value(DRMAA_BLOCK_EMAIL); !blocks.empty() && parse_boolean(blocks)) add({"-m", "n"});
    if (bulk_)
      add({call_.dialect == Dialect::pbspro ? "-J" : "-t",
           fmt::format("{}-{}:{}", bulk_->first, bulk_->last, bulk_->step)});
  }

  void refuse_other_uses(const Description& job) const {
    const auto refuse_if = [](bool given, std::string_view flag) {
      if (given) refuse("{} cannot be used through DRMAA", flag);
    };
    refuse_if(job.interactive, "-I");
    refuse_if(job.array && !bulk_, "an array that is not a bulk job");
    refuse_if(setting_or(job.extras, sge::extra::synchronous) == "y", "-sync y");
    refuse_if(job.extras.contains(pbs::extra::block), "-W block");
    refuse_if(job.extras.contains(pbs::extra::quiet), "-z");
    refuse_if(job.extras.contains(sge::extra::verify), "-verify");
    refuse_if(contains(std::array{"v", "p"}, setting_or(job.extras, sge::extra::validation)), "-w v or -w p");
  }

  void complete(Submission& submission) const {
    Description& job = submission.description;
    job.arguments = list(DRMAA_V_ARGV);
    if (!value(DRMAA_START_TIME).empty()) job.not_before = parse_start_time(value(DRMAA_START_TIME));
    if (value(DRMAA_JS_STATE) == DRMAA_SUBMISSION_STATE_ACTIVE) job.hold = false;
    for (const std::string& assignment : list(DRMAA_V_ENV))
      submission.environment[std::string(cut(assignment, '=').first)] = cut(assignment, '=').second;
    if (is_sge()) return;
    job.is_command = true;
    job.script_name = command();
    job.extras.erase(std::string(pbs::extra::submit_arguments));
    if (!value(DRMAA_WD).empty()) job.start_folder = folder();
    if (!value(DRMAA_INPUT_PATH).empty()) job.extras[std::string(sge::extra::input)] = path(DRMAA_INPUT_PATH);
  }

  ByName<Names> values_;
  const Home& home_;
  std::optional<Bulk> bulk_;
  Invocation call_;
  /// PBS wants a script where DRMAA has a command.
  Descriptor script_ = memory_file("#!/bin/sh\n");
  std::string script_path_ = fmt::format("/proc/thread-self/fd/{}", script_.get());
};

}  // namespace

Time parse_start_time(const std::string& text) {
  Names words = split(text, " ");
  std::optional<Seconds> offset;
  if (words.size() > 1 && (words.back().starts_with('+') || words.back().starts_with('-'))) {
    const auto [hours, minutes] = cut(std::string_view(words.back()).substr(1), ':');
    offset = std::chrono::minutes{parse_integer(hours, 0, 14) * 60 + parse_integer(minutes, 0, 59)};
    if (words.back().starts_with('-')) offset = -*offset;
    words.pop_back();
  }
  const Names clock = words.empty() ? Names{} : split(words.back(), ":");
  if (words.size() > 2 || clock.size() < 2 || clock.size() > 3)
    refuse("\"{}\" is not of the form [[[[CC]YY/]MM/]DD] hh:mm[:ss] [+UU:uu]", text);
  const std::string date = words.size() > 1 ? replace_all(words[0], "/", "") : "";
  return parse_date_time(date + clock[0] + clock[1] + (clock.size() > 2 ? "." + clock[2] : ""), current_time(), offset);
}

Names words_in(const std::string& text) {
  Names words;
  for (const Line& line : read_lines(replace_all(text, "#", "\x01"), "the text", Quotes::group_words)) {
    for (const std::string& word : line.words) words.push_back(replace_all(word, "\x01", "#"));
  }
  return words;
}

Submission translate(ByName<Names> values, const Home& home, const std::string& key, const std::optional<Bulk>& bulk) {
  return Translation(std::move(values), home, bulk).submission(key);
}

}  // namespace oneq::drmaa
