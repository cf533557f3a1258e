#pragma once

// What a job's environment tells MPI launchers, so that a bare `mpirun` does the right thing.

#include "base/home.hpp"
#include "protocol/launch.hpp"

namespace oneq {

/// The command through which launchers reach a PBS job's other hosts.
inline constexpr std::string_view remote_shell_name = "oneq-rsh";

/// For every job: ranks keep to its cores, and nothing is left that described the job it was submitted from.
void prepare_for_mpi(Settings& environment);

/// For launchers that were built without the TM library. `hosts` has a name for each rank.
void direct_mpi_launchers(Launch& launch, const Home& home, const Names& hosts);

}  // namespace oneq
