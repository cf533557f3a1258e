#include "compat/flags.hpp"

#include <filesystem>

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

std::span<const JobFlag> table_of(Dialect dialect) {
  return dialect == Dialect::sge ? sge::job_flags() : pbs::job_flags();
}

}  // namespace

std::string Draft::absolute(const std::string& path) const {
  if (path == "~" || path.starts_with("~/")) return setting_or(own_environment, "HOME", "~") + path.substr(1);
  if (path == "." || path == "./") return folder;
  return std::filesystem::path(folder) / path.substr(path.starts_with("./") ? 2 : 0);
}

std::string job_flag_specs(Dialect dialect) {
  std::string specs = dialect == Dialect::sge ? "+" : "";
  for (const JobFlag& row : table_of(dialect)) {
    if (speaks(row.speakers, dialect)) specs.append(" ").append(row.spec);
  }
  return specs;
}

void apply_job_flag(Draft& draft, const Option& option) {
  for (const JobFlag& row : table_of(draft.job.dialect)) {
    if (!speaks(row.speakers, draft.job.dialect) || row.name() != option.name) continue;
    if (draft.altering && !row.alterable) break;
    return at_place("-" + option.name, [&] { row.apply(draft, option.values); });
  }
  refuse(Refusal::Kind::usage, "option -{} cannot be changed for this job", option.name);
}

namespace flag {

void variables(Draft& draft, const Names& values) {
  if (values[0].empty()) return;  // Toil passes an empty list
  for (const auto& [name, value] : parse_assignments(values[0])) {
    if (value) {
      draft.variables[name] = *value;
    } else if (const std::string* own = find_in(draft.own_environment, name)) {
      draft.variables[name] = *own;
    } else {
      draft.advice.push_back(fmt::format("-v {}: there is no such variable here, so the job gets none", name));
    }
  }
}

void export_all(Draft& draft, const Names& /*values*/) { draft.export_all = true; }

void priority(Draft& draft, const Names& values) {
  const int lowest = draft.job.dialect == Dialect::sge ? -1023 : -1024;
  draft.job.priority = static_cast<int>(parse_integer(values[0], lowest, lowest + 2047));
}

void start_time(Draft& draft, const Names& values) {
  draft.job.not_before = parse_date_time(values[0], draft.now, draft.utc_offset);
}

void rerunnable(Draft& draft, const Names& values) { draft.job.rerunnable = parse_boolean(values[0]); }

void read_earlier(Draft& /*draft*/, const Names& /*values*/) {}

void check_letters(std::string_view letters, std::string_view allowed) {
  if (letters.empty() || letters.find_first_not_of(allowed) != std::string_view::npos) {
    refuse("\"{}\" may have only the letters {}", letters, allowed);
  }
}

}  // namespace flag
}  // namespace oneq
