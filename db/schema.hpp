#pragma once

#include <span>

#include "db/sqlite.hpp"

namespace oneq {

/// Step n takes a database from version n to n + 1. Released steps are never edited.
using Migration = void (*)(Database&);
std::span<const Migration> migrations();

/// Applies the steps that are missing, each in a transaction. Refuses a database from a later oneq.
void migrate(Database& database, std::span<const Migration> steps = migrations());

}  // namespace oneq
