#pragma once

#include "base/home.hpp"
#include "model/site.hpp"

namespace oneq::sge {

/// Grid Engine's name for a processor, as in `lx-amd64`.
std::string architecture_name(std::string_view machine);
std::string own_architecture();
std::string accounting_file(const Home& home);

/// Makes the `$SGE_ROOT` tree, in which old scripts and MPI libraries look for settings and commands.
void write_root(const Home& home, const std::string& server_name);

}  // namespace oneq::sge
