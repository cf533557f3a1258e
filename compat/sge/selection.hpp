#pragma once

// The ways in which Grid Engine's commands name jobs.

#include <span>

#include "compat/jobs.hpp"

namespace oneq::sge {

/// Some tasks of a live job.
struct Selection {
  JobId job{};
  /// Absent for the whole job.
  std::optional<IndexSet> tasks;
};

/// The live jobs that a word names: `7`, `7.2-4`, a name or a pattern. Names reach only `users`' jobs.
std::vector<Selection> select_jobs(const Command& command, const std::string& word, const Names& users);

/// Says that a word names no job, and fails the command.
void report_missing(Command& command, const std::string& word, const Names& users);

/// `-u` with `$user` filled in, or the caller.
Names users_named(const Command& command, const Options& options);

/// Operands may also be joined by commas.
Names listed_operands(const Options& options);
/// A refusal is reported and fails the command, which goes on to the next word.
void for_each_word(Command& command, const Names& words, const std::function<void(const std::string&)>& act);

/// The same, for a change that is better made once for many words; see `in_batches`.
void for_words_together(Command& command, const Names& words,
                        const std::function<void(std::span<const std::string>)>& change);

using OnSelected = std::function<void(const Job&, const Selection&)>;

/// Acts on the jobs that operands and `-u` and `-t` name, and reports those that are missing or not the caller's.
void for_each_selected(Command& command, const Options& options, const OnSelected& act);

}  // namespace oneq::sge
