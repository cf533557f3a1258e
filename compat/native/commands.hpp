// oneq's own commands that run in the server.
#pragma once

#include "compat/command.hpp"
#include "compat/native/table.hpp"

namespace oneq::native {

// members.cpp
void token(Command& command, const Options& options);
void list_tokens(Command& command, const Options& options);
void revoke_token(Command& command, const Options& options);
void remove_nodes(Command& command, const Options& options);
void revoke_nodes(Command& command, const Options& options);
void trust_host(Command& command, const Options& options);

void nodes(Command& command, const Options& options);
void jobs(Command& command, const Options& options);
void why(Command& command, const Options& options);
void doctor(Command& command, const Options& options);
void backup(Command& command, const Options& options);
void wait(Command& command, const Options& options);
void logs(Command& command, const Options& options);
/// For `oneq simulate`: an encoded `Workload` of the configuration, and with `--history` of the finished jobs.
void workload(Command& command, const Options& options);

/// What the DRMAA library asks of the server.
void serve_drmaa(Command& command, const Options& options);
/// The courier: takes a job's output to the host that it was submitted from.
void deliver(Command& command, const Options& options);

}  // namespace oneq::native
