#include "compat/sge/job_parameters.hpp"

#include <fmt/chrono.h>

#include "compat/sge/extras.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

constexpr std::string_view open_range = "9999999";

struct TextParameter {
  std::string_view name;
  std::string Description::*field;
};

constexpr std::array<TextParameter, 9> texts{{{"A", &Description::account},
                                              {"cwd", &Description::start_folder},
                                              {"e", &Description::error},
                                              {"m", &Description::mail_points},
                                              {"M", &Description::mail_users},
                                              {"N", &Description::name},
                                              {"o", &Description::output},
                                              {"P", &Description::project},
                                              {"S", &Description::shell}}};

struct ExtraParameter {
  std::string_view name;
  std::string_view key;
};

constexpr std::array<ExtraParameter, 15> extras{{{"ac", extra::context},
                                                 {"dl", extra::deadline},
                                                 {"hold_jid", extra::hold_jobs},
                                                 {"hold_jid_ad", extra::hold_tasks},
                                                 {"i", extra::input},
                                                 {"js", extra::share},
                                                 {"masterq", extra::master_queues},
                                                 {"notify", extra::notify},
                                                 {"now", extra::immediate},
                                                 {"pty", extra::pseudo_terminal},
                                                 {"q_hard", extra::queues},
                                                 {"q_soft", extra::soft_queues},
                                                 {"R", extra::reserve},
                                                 {"shell", extra::use_shell},
                                                 {"w", extra::validation}}};

std::string date_text(Time time) { return fmt::format("{:%Y%m%d%H%M.%S}", fmt::localtime(unix_time(time))); }

/// The fields of `-binding` that follow a strategy.
Names binding_fields(std::string_view strategy) {
  if (strategy.starts_with("striding")) return {"binding_amount", "binding_step", "binding_socket", "binding_core"};
  return {"binding_amount", "binding_socket", "binding_core"};
}

void add_binding(Settings& parameters, const Names& words) {
  const Names fields = split(words.back(), ":,");
  if (fields.empty()) return;
  parameters["binding_type"] = words.size() > 1 ? words[0] : "set";
  parameters["binding_strategy"] = fields[0];
  Names names = binding_fields(fields[0]);
  if (fields[0] == "explicit") {
    names.clear();
    parameters["binding_exp_n"] = std::to_string(fields.size() / 2);
    for (std::size_t at = 0; at + 1 < fields.size(); ++at)
      names.push_back(fmt::format("binding_exp_{}{}", at % 2 == 0 ? "socket" : "core", at / 2));
  }
  for (std::size_t at = 1; at < fields.size() && at <= names.size(); ++at) parameters[names[at - 1]] = fields[at];
}

class Correction {
 public:
  Correction(Draft& draft, const Settings& parameters) : draft_(draft), job_(draft.job), parameters_(parameters) {}

  void make(const std::string& name) {
    const std::string value = of(name);
    if (const TextParameter* text = find_named(texts, name)) {
      (job_.*text->field).clear();
      apply(name == "cwd" ? "wd" : name, {value});
    } else if (const ExtraParameter* kept = find_named(extras, name)) {
      job_.extras.erase(std::string(kept->key));
      if (name != "notify" || value == "y") apply(name.starts_with("q_") ? "q" : name, {value}, name == "q_soft");
    } else if (name == "l_hard" || name == "l_soft") {
      (name == "l_soft" ? job_.soft_resources : job_.resources).clear();
      apply("l", {value}, name == "l_soft");
    } else if (name.starts_with("pe_")) {
      job_.extras.erase(std::string(extra::environment));
      job_.extras.erase(std::string(extra::slot_range));
      const std::string least = of("pe_min", "1");
      const std::string most = of("pe_max", least);
      apply("pe", {of("pe_name"), least == most ? least : least + "-" + (most == open_range ? "" : most)});
    } else if (name.starts_with("t_")) {
      job_.array.reset();
      if (!of("t_max").empty()) apply("t", {fmt::format("{}-{}:{}", of("t_min", "1"), of("t_max"), of("t_step", "1"))});
    } else if (name.starts_with("binding_")) {
      job_.extras.erase(std::string(extra::binding));
      if (of("binding_strategy", "no_job_binding") != "no_job_binding")
        apply("binding", {of("binding_type", "set"), binding()});
    } else if (name.starts_with("CMDARG")) {
      job_.arguments.clear();
      for (std::uint32_t at = 0; at < count("CMDARGS"); ++at) job_.arguments.push_back(of(fmt::format("CMDARG{}", at)));
    } else if (name == "h") {
      job_.hold = value == "u";
    } else if (name == "a") {
      job_.not_before.reset();
      apply(name, {value});
    } else if (contains(std::array{"j", "r", "p", "tc"}, name)) {
      apply(name, {of(name, name == "j" || name == "r" ? "n" : "0")});
    } else {
      refuse("it may not set \"{}\"", name);
    }
  }

 private:
  [[nodiscard]] std::string of(const std::string& name, const std::string& otherwise = "") const {
    const std::string value = setting_or(parameters_, name, "");
    return value.empty() ? otherwise : value;
  }

  /// Each of the things counted is a parameter.
  [[nodiscard]] std::uint32_t count(const std::string& name) const {
    return static_cast<std::uint32_t>(parse_integer(of(name, "0"), 0, std::ssize(parameters_)));
  }

  [[nodiscard]] std::string binding() const {
    const std::string strategy = of("binding_strategy");
    std::string text(cut(strategy, '_').first);
    if (strategy == "explicit") {
      for (std::uint32_t at = 0; at < count("binding_exp_n"); ++at)
        text += ":" + of(fmt::format("binding_exp_socket{}", at)) + "," + of(fmt::format("binding_exp_core{}", at));
      return text;
    }
    for (const std::string& field : binding_fields(strategy)) {
      if (of(field).empty() || (field == "binding_socket" && strategy.ends_with("_automatic"))) break;
      text += (field == "binding_core" ? "," : ":") + of(field);
    }
    return text;
  }

  void apply(const std::string& flag, const Names& values, bool soft = false) {
    draft_.soft = soft;
    if (!values[0].empty()) apply_job_flag(draft_, {flag, values});
  }

  Draft& draft_;
  Description& job_;
  const Settings& parameters_;
};

}  // namespace

Settings job_parameters(const Draft& draft) {
  const Description& job = draft.job;
  Settings parameters{{"CMDNAME", job.script_name},
                      {"CMDARGS", std::to_string(job.arguments.size())},
                      {"a", job.not_before ? date_text(*job.not_before) : ""},
                      {"b", job.is_command ? "y" : ""},
                      {"h", job.hold ? "u" : ""},
                      {"j", job.join != Join::none ? "y" : ""},
                      {"l_hard", join_assignments(job.resources)},
                      {"l_soft", join_assignments(job.soft_resources)},
                      {"p", job.priority != 0 ? std::to_string(job.priority) : ""},
                      {"tc", job.max_running ? std::to_string(*job.max_running) : ""}};
  if (job.rerunnable) parameters["r"] = *job.rerunnable ? "y" : "n";
  for (std::size_t at = 0; at < job.arguments.size(); ++at) parameters[fmt::format("CMDARG{}", at)] = job.arguments[at];
  for (const auto& [name, field] : texts) parameters[std::string(name)] = job.*field;
  for (const auto& [name, key] : extras) parameters[std::string(name)] = setting_or(job.extras, key, "");
  if (const std::string* range = find_in(job.extras, extra::slot_range)) {
    const std::size_t dash = range->find('-');
    parameters.insert({{"pe_name", setting_or(job.extras, extra::environment, "")},
                       {"pe_min", dash == 0 ? "1" : range->substr(0, dash)},
                       {"pe_max", range->ends_with('-') ? std::string(open_range) : range->substr(dash + 1)}});
  }
  if (job.array) {
    parameters.insert({{"t_min", std::to_string(job.array->first)},
                       {"t_max", std::to_string(job.array->index_of(job.array->tasks.back()))},
                       {"t_step", std::to_string(job.array->step)}});
  }
  if (const Names words = split(setting_or(job.extras, extra::binding, ""), " "); !words.empty())
    add_binding(parameters, words);
  std::erase_if(parameters, [](const auto& parameter) { return parameter.second.empty(); });
  return parameters;
}

void set_job_parameters(Draft& draft, const Settings& parameters) {
  const Settings before = job_parameters(draft);
  Correction correction(draft, parameters);
  for (const auto& [name, value] : parameters) {
    if (value != setting_or(before, name, "")) correction.make(name);
  }
}

}  // namespace oneq::sge
