#include "compat/native/site_commands.hpp"

#include "compat/moving/commands.hpp"
#include "compat/personality.hpp"

namespace oneq::native {

std::vector<CommandRow> site_commands() {
  return {{"oneq workload", torque_only, "-history", "", workload},
          {"oneq import", torque_only, "-dry-run -next-job: -on-clash: -rename:", "", moving::import_site},
          {"oneq export", torque_only, "", "", moving::export_site}};
}

}  // namespace oneq::native
