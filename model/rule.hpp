#pragma once

#include "model/units.hpp"

namespace oneq {

/// One dimension of a limit rule.
struct RuleFilter {
  /// Patterns, `@sets` and their negations with `!`; empty for anything.
  Names patterns;
  /// Each match is counted on its own.
  bool each = false;
};

/// What rules count besides the site's consumables.
namespace counted {
inline constexpr std::string_view slots = "slots", jobs = ":jobs", nodes = ":nodes", memory = ":memory", gpus = ":gpus";
}

/// Every limit on users, queues, hosts and environments: a filter, a key to count by and ceilings.
struct Rule {
  std::string name;
  RuleFilter users;
  RuleFilter groups;
  RuleFilter projects;
  RuleFilter environments;
  RuleFilter queues;
  RuleFilter hosts;
  Values ceilings;
  RuleFilter accounts;
  RuleFilter services;
  /// The names of the ceilings, in the order in which they were written.
  Names written;
};

/// Only the first of its rules that matches applies.
struct RuleSet {
  std::string name;
  std::string description;
  bool enabled = true;
  std::vector<Rule> rules;
};

}  // namespace oneq
