#pragma once

// The flags that describe a job. `qsub` applies them to a blank draft, and `qalter` to an existing job's.

#include <span>

#include "compat/dialects.hpp"
#include "model/job.hpp"

namespace oneq {

struct Draft {
  Description job;
  /// From `-v`.
  Settings variables;
  bool export_all = false;
  /// From `-jsv`.
  Names verifiers;
  /// Whether `-l` and `-q` are wishes just now.
  bool soft = false;
  /// Whether this alters a job that exists.
  bool altering = false;
  /// Things that a person at a terminal would want to know.
  Names advice;

  /// The circumstances of the command.
  Settings own_environment;
  std::string folder;
  Time now{};
  std::optional<Seconds> utc_offset;

  [[nodiscard]] std::string absolute(const std::string& path) const;
};

struct JobFlag {
  /// As `read_options` takes it.
  std::string_view spec;
  Speakers speakers;
  void (*apply)(Draft& draft, const Names& values);
  bool alterable = true;

  [[nodiscard]] std::string_view name() const { return spec.substr(0, spec.find(':')); }
};

namespace pbs {
std::span<const JobFlag> job_flags();
}
namespace sge {
std::span<const JobFlag> job_flags();
}

/// For `read_options`.
std::string job_flag_specs(Dialect dialect);
void apply_job_flag(Draft& draft, const Option& option);

// What the dialects' tables share.
namespace flag {

template <std::string Description::*Field>
void text(Draft& draft, const Names& values) {
  draft.job.*Field = values[0];
}

void variables(Draft& draft, const Names& values);
void export_all(Draft& draft, const Names& values);
void priority(Draft& draft, const Names& values);
void start_time(Draft& draft, const Names& values);
void rerunnable(Draft& draft, const Names& values);
/// For flags that were acted on before the table is.
void read_earlier(Draft& draft, const Names& values);
/// Refuses letters that are not in `allowed`.
void check_letters(std::string_view letters, std::string_view allowed);

}  // namespace flag
}  // namespace oneq
