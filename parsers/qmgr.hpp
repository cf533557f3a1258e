#pragma once

#include <string_view>

#include "model/units.hpp"

namespace oneq {

struct QmgrChange {
  enum class Operator { none, assign, add, remove };
  std::string attribute;
  Operator op = Operator::none;
  std::string value;
};

struct QmgrCommand {
  enum class Verb { active, create, erase, set, unset, list, print, help, quit };
  enum class Object { none, server, queue, node, resource, scheduler, hook };
  Verb verb = Verb::help;
  Object object = Object::none;
  Names names;
  std::vector<QmgrChange> changes;
  std::size_t line = 0;
  /// As it was written.
  std::string text;
};

/// Every command of a script, or a refusal with the line and column of the first that is malformed.
std::vector<QmgrCommand> parse_qmgr(std::string_view text, std::string_view file);

}  // namespace oneq
