#include "compat/native/commands.hpp"

#include "compat/moving/commands.hpp"
#include "compat/mpi.hpp"
#include "compat/pbs/tasks.hpp"
#include "compat/personality.hpp"

namespace oneq::native {

std::vector<CommandRow> commands() {
  return {
      {"oneq nodes", torque_only, "-json -hostfile -state: -property: -name:", "", nodes},
      {"oneq nodes remove", torque_only, "", "", remove_nodes},
      {"oneq nodes revoke", torque_only, "", "", revoke_nodes},
      {"oneq nodes trust", torque_only, "", "", trust_host},
      {"oneq jobs", torque_only, "-json -all -state: -user: -queue: -name: -node:", "", jobs},
      {"oneq doctor", torque_only, "-user:", "", doctor},
      {"oneq why", torque_only, "", "", why},
      {"oneq token", torque_only, "-expires: -submit-hosts", "", token},
      {"oneq token list", torque_only, "", "", list_tokens},
      {"oneq token revoke", torque_only, "", "", revoke_token},
      {"oneq backup", torque_only, "", "", backup},
      {"oneq deliver", torque_only, "", "", deliver},
      {"oneq wait", torque_only, "", "", wait},
      {"oneq logs", torque_only, "-follow", "", logs},
      {"oneq workload", torque_only, "-history", "", workload},
      {"oneq import", torque_only, "-dry-run -next-job: -on-clash: -rename:", "", moving::import_site},
      {"oneq export", torque_only, "", "", moving::export_site},
      {"oneq drmaa", torque_only, "+", "", serve_drmaa},
      {"oneq tm", torque_only, "+", "", pbs::serve_tm},
      {"pbs_tmrsh", any_pbs, "+ l: n", "HOST [-n] [-l user] PROGRAM [ARGUMENTS]", pbs::pbs_tmrsh},
      // Launchers that take it for ssh pass -x, for no X11 forwarding, and there is none.
      {remote_shell_name, any_pbs, "+ l: n x", "HOST [-n] [-l user] COMMAND", pbs::remote_shell},
  };
}

}  // namespace oneq::native
