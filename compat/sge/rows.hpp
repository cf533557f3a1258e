#pragma once

// The lines that `qstat` and `qhost` print for jobs.

#include "compat/command.hpp"

namespace oneq::sge {

/// A running task in one queue instance, or waiting tasks that are in the same state.
struct Row {
  const Job& job;
  std::string state;
  IndexSet tasks;
  const Run* run = nullptr;
  /// Set where each instance of a parallel job has a line of its own.
  const Share* share = nullptr;
};

Row running_row(const State& state, const Run& run, const Share* share);
std::vector<Row> waiting_rows(const State& state, const Job& job);

/// `MASTER` and `SLAVE` lines for the row's share.
Names roles(const State& state, const Row& row);
double shown_priority(const Job& job);
std::string task_text(const Row& row);
/// `qstat -r`'s and `qstat -j`'s view of a job that was written for another dialect.
Settings shown_resources(const Job& job, const Description& description);
/// The jobs that it still waits for.
Names predecessors(const State& state, const Job& job, Dependency::On on);

/// How `qstat` lays out rows.
struct RowStyle {
  bool xml = false;
  bool with_queue = true;
  bool with_roles = false;
  bool with_requests = false;
  bool extended = false;
  bool with_urgency = false;
  bool with_priorities = false;
  std::string indent;
};

std::string heading(const RowStyle& style);
void print_row(Command& command, const Row& row, const RowStyle& style);

}  // namespace oneq::sge
