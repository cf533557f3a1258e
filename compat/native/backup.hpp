#pragma once

#include "base/home.hpp"

namespace oneq::native {

/// Makes a new home from what `oneq backup` wrote. The next server to start in it takes over from the old one.
void restore_backup(const Home& home, const std::string& file);

/// Those that a server was making when it was killed.
void remove_unfinished_backups(const Home& home);

}  // namespace oneq::native
