#include "compat/flags.hpp"

#include <filesystem>

#include "compat/pbs/extras.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/lines.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

template <const std::string_view& Key>
void keep(Draft& draft, const Names& values) {
  draft.job.extras[std::string(Key)] = values.empty() ? "True" : values[0];
}

template <const std::string_view& Key>
void keep_number(Draft& draft, const Names& values) {
  parse_count(values[0]);
  keep<Key>(draft, values);
}

void resources(Draft& draft, const Names& values) {
  std::string last;
  for (const auto& [name, value] : parse_assignments(values[0])) {
    if (!value && (last == "gres" || last == "software" || last == "nodeset")) {
      draft.job.resources[last] += "," + name;
      continue;
    }
    if (value && value->empty()) refuse("\"{}=\" has no value; there must be no blank after the =", name);
    draft.job.resources[last = name] = value.value_or("true");
  }
}

/// `[host:]path`. Output goes to the host that the job came from, so the host is dropped.
template <std::string Description::*Field>
void output_path(Draft& draft, const Names& values) {
  std::string path = values[0];
  if (path.find(':') < path.find('/')) path.erase(0, path.find(':') + 1);
  if (path.empty()) refuse("the path is empty");
  draft.job.*Field = draft.altering && !path.starts_with('$') ? draft.absolute(path) : path;
}

void join_streams(Draft& draft, const Names& values) {
  static const ByName<Join> joins{{"oe", Join::into_output}, {"eo", Join::into_error}, {"n", Join::none}};
  const Join* join = find_in(joins, values[0]);
  if (join == nullptr) refuse("\"{}\" is not oe, eo or n", values[0]);
  draft.job.join = *join;
}

void array(Draft& draft, const Names& values) {
  ArrayRequest request = parse_array(values[0]);
  draft.job.array = std::move(request.array);
  draft.job.max_running = request.max_running;
  draft.job.extras[std::string(extra::array_request)] = cut(values[0], '%').first;
}

std::string existing_folder(const Draft& draft, const std::string& path) {
  std::string folder = draft.absolute(replace_all(path, "$HOME", "~"));
  std::error_code unreadable;
  if (!std::filesystem::is_directory(folder, unreadable)) refuse("{} is not a folder", folder);
  return folder;
}

void additional_attribute(Draft& draft, const std::string& name, const std::string& value) {
  Settings& extras = draft.job.extras;
  if (name == "group_list") {
    draft.job.group = cut(cut(value, ',').first, '@').first;
  } else if (name == "mail_users") {
    draft.job.mail_users = value;
  } else if (name == "max_run_subjobs") {
    draft.job.max_running = parse_count(value, 1);
  } else if (name == extra::umask) {
    if (value.size() > 4) refuse("\"{}\" is not an octal mask", value);
    flag::check_letters(value, "01234567");
    extras[name] = value;
  } else if (name == extra::block && draft.job.dialect == Dialect::pbspro) {
    extras.erase(name);
    if (parse_boolean(value)) extras[name] = "True";
  } else if (name == "job_radix") {
    draft.advice.emplace_back("-W job_radix only tuned Torque's own messages, and has no effect");
  } else if (name == extra::depend || name == extra::stage_in || name == extra::stage_out ||
             name == extra::extensions) {
    std::string& kept = extras[name];
    const bool adds = !kept.empty() && !draft.altering;
    kept = adds ? kept + (name == extra::extensions ? ";" : ",") + value : value;
  } else {
    refuse("unknown or unsupported attribute \"{}\"", name);
  }
}

void additional_attributes(Draft& draft, const Names& values) {
  std::vector<std::pair<std::string, std::string>> attributes;
  for (const auto& [name, value] : parse_assignments(values[0])) {
    if (value) {
      attributes.emplace_back(lower(name), *value);
    } else if (attributes.empty()) {
      refuse("\"{}\" is not of the form name=value", name);
    } else {
      attributes.back().second += "," + name;
    }
  }
  for (const auto& [name, value] : attributes) additional_attribute(draft, name, value);
}

void checkpoint(Draft& draft, const Names& values) {
  for (const Assignment& item : parse_assignments(values[0])) {
    const Names known{"n", "none", "u", "s", "shutdown", "c", "w", "enabled", "periodic", "interval", "depth", "dir"};
    if (!contains(known, item.name)) refuse("\"{}\" is not one of {}", item.name, join(known, ", "));
  }
  keep<extra::checkpoint>(draft, values);
  if (!contains(std::array{"n", "none", "u"}, values[0])) {
    draft.advice.emplace_back("-c has no effect: as on a Torque built without BLCR, no checkpoints are taken");
  }
}

void script_arguments(Draft& draft, const Names& values) {
  // A # in an argument is not a comment.
  const std::vector<Line> lines = read_lines(replace_all(values[0], "#", "\x01"), "-F", Quotes::group_words);
  draft.job.arguments.clear();
  for (const Line& line : lines) {
    for (const std::string& word : line.words) draft.job.arguments.push_back(replace_all(word, "\x01", "#"));
  }
}

constexpr bool fixed = false;

constexpr std::array flags{
    JobFlag{"a:", any_pbs, flag::start_time},
    JobFlag{"A:", any_pbs, flag::text<&Description::account>},
    JobFlag{"b:", torque_only, keep_number<extra::wait_for_server>, fixed},
    JobFlag{"c:", any_pbs, checkpoint},
    JobFlag{"C:", any_pbs, flag::read_earlier, fixed},
    JobFlag{"d:", torque_only,
            [](Draft& draft, const Names& values) {
              draft.job.start_folder = draft.job.submit_folder = existing_folder(draft, values[0]);
            },
            fixed},
    JobFlag{
        "D:", torque_only,
        [](Draft& draft, const Names& values) { keep<extra::root_folder>(draft, {existing_folder(draft, values[0])}); },
        fixed},
    JobFlag{"e:", any_pbs, output_path<&Description::error>},
    JobFlag{"f", pbspro_only,
            [](Draft& /*draft*/, const Names& /*values*/) { /* qsub always stays in the foreground */ }, fixed},
    JobFlag{"f", torque_only,
            [](Draft& draft, const Names& values) {
              draft.job.survives_node_loss = true;
              keep<extra::fault_tolerant>(draft, values);
            }},
    JobFlag{"F:", torque_only, script_arguments, fixed},
    JobFlag{"h", any_pbs, [](Draft& draft, const Names& /*values*/) { draft.job.hold = true; }, fixed},
    JobFlag{"i:", torque_only,
            [](Draft& draft, const Names& values) {
              keep_number<extra::idle_slot_limit>(draft, values);
              draft.advice.emplace_back(
                  "-i has no effect: an array's waiting tasks are stored as ranges and need no limit");
            },
            fixed},
    JobFlag{"I", any_pbs, [](Draft& draft, const Names& /*values*/) { draft.job.interactive = true; }, fixed},
    JobFlag{"j:", any_pbs, join_streams},
    JobFlag{"J:", pbspro_only, array, fixed},
    JobFlag{"k:", any_pbs,
            [](Draft& draft, const Names& values) {
              flag::check_letters(values[0], draft.job.dialect == Dialect::torque ? "eon" : "eond");
              keep<extra::keep_files>(draft, values);
            }},
    JobFlag{"K:", torque_only, keep_number<extra::kill_delay>},
    JobFlag{"l:", any_pbs, resources},
    JobFlag{"L:", torque_only,
            [](Draft& draft, const Names& values) {
              std::string& tasks = draft.job.extras[std::string(extra::task_request)];
              tasks += (tasks.empty() ? "" : "+") + values[0];
            },
            fixed},
    JobFlag{"m:", any_pbs,
            [](Draft& draft, const Names& values) {
              flag::check_letters(values[0], "abefnpj,");
              draft.job.mail_points = replace_all(values[0], ",", "");
            }},
    JobFlag{"M:", any_pbs, flag::text<&Description::mail_users>},
    JobFlag{"n", torque_only, keep<extra::node_exclusive>},
    JobFlag{"N:", any_pbs, flag::text<&Description::name>},
    JobFlag{"o:", any_pbs, output_path<&Description::output>},
    JobFlag{"p:", any_pbs, flag::priority},
    JobFlag{"P:", torque_only, keep<extra::proxy_user>, fixed},
    JobFlag{"P:", pbspro_only, flag::text<&Description::project>},
    JobFlag{"q:", any_pbs, flag::text<&Description::queue>, fixed},
    JobFlag{"r:", any_pbs, flag::rerunnable},
    JobFlag{"S:", any_pbs,
            [](Draft& draft, const Names& values) { draft.job.shell = cut(cut(values[0], ',').first, '@').first; }},
    JobFlag{"t:", torque_only, array, fixed},
    JobFlag{"T:", torque_only,
            [](Draft& draft, const Names& values) {
              if (values[0].find('/') != std::string::npos) refuse("\"{}\" is a name, not a path", values[0]);
              keep<extra::script_suffix>(draft, values);
            },
            fixed},
    JobFlag{"u:", any_pbs, keep<extra::user_list>, fixed},
    JobFlag{"v:", any_pbs, flag::variables},
    JobFlag{"V", any_pbs, flag::export_all, fixed},
    JobFlag{"w:", torque_only,
            [](Draft& draft, const Names& values) { draft.job.submit_folder = existing_folder(draft, values[0]); },
            fixed},
    JobFlag{"W:", any_pbs, additional_attributes},
    JobFlag{"x", torque_only, keep<extra::run_command>, fixed},
    JobFlag{"z", any_pbs, keep<extra::quiet>, fixed},
};

}  // namespace

std::span<const JobFlag> job_flags() { return flags; }

}  // namespace oneq::pbs
