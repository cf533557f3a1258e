#include "compat/pbs/defaults.hpp"

#include "compat/flags.hpp"
#include "compat/pbs/extras.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {

Description default_description(const std::string& arguments) {
  Draft draft{.job = {.dialect = Dialect::pbspro}};
  const Options options = read_options(split(arguments, " "), "A: j: k: l: m: M: P: q: r: S: W:", OptionStyle::letters);
  if (!options.operands.empty()) refuse("\"{}\" follows no option", options.operands[0]);
  for (const Option& option : options.given) apply_job_flag(draft, option);
  return std::move(draft.job);
}

void add_default_arguments(const Site& site, Description& description) {
  const std::string* arguments = find_in(site.options, "default_qsub_arguments");
  if (arguments == nullptr || description.dialect != Dialect::pbspro) return;
  Description usual = default_description(*arguments);
  for (const auto text : {&Description::account, &Description::project, &Description::queue, &Description::shell,
                          &Description::group, &Description::mail_points, &Description::mail_users}) {
    if ((description.*text).empty()) description.*text = usual.*text;
  }
  if (description.join == Join::none) description.join = usual.join;
  if (!description.rerunnable) description.rerunnable = usual.rerunnable;
  description.resources.merge(usual.resources);
  description.extras.merge(usual.extras);
}

void name_output_files(const Site& site, Description& description, JobId id) {
  const bool keeps_all =
      description.dialect == Dialect::pbspro && contains(setting_or(description.extras, extra::keep_files), 'd');
  for (const auto& [path, letter] : {std::pair(&description.output, 'o'), {&description.error, 'e'}}) {
    if (description.dialect == Dialect::pbspro && path->ends_with('/'))
      *path += fmt::format("{}{}.{}.{}", number(id), description.array ? "[^array_index^]" : "", site.server_name,
                           letter == 'o' ? "OU" : "ER");
    if (!keeps_all && contains(setting_or(description.extras, extra::keep_files), letter)) *path = "~/";
    if (path->empty()) *path = description.submit_folder + (description.submit_folder.ends_with('/') ? "" : "/");
    if (!path->ends_with('/')) continue;
    *path += fmt::format("{}.{}{}", replace_all(description.name, "/", "_"), letter, number(id));
    if (description.array && description.dialect == Dialect::pbspro) *path += ".^array_index^";
  }
}

void check_array(const Site& site, Description& description) {
  if (!description.array) return;
  for (const char* name : {"max_job_array_size", "max_array_size"}) {
    const std::string* most = find_in(site.options, name);
    if (most != nullptr && description.array->tasks.size() > parse_count(*most))
      refuse("the server's {} is {}", name, *most);
  }
  if (const std::string* most = find_in(site.options, "max_slot_limit"); most != nullptr && parse_count(*most) > 0) {
    if (description.max_running > parse_count(*most) && description.dialect != Dialect::sge)
      refuse("the server's max_slot_limit is {}", *most);
    description.max_running = std::min(description.max_running.value_or(unbounded), parse_count(*most));
  }
}

void bound_priority(Command& command, Proposal& job) {
  if (job.demand.priority <= 0 || command.is_operator()) return;
  job.demand.priority = 0;
  command.advise("a priority above 0 is recorded, but counts only if an operator gives it");
}

}  // namespace oneq::pbs
