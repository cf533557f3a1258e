#include "compat/mpi.hpp"

#include "compat/launching.hpp"

namespace oneq {
namespace {

constexpr std::string_view host_file_kind = "mpi_hosts";

// Open MPI 4's name for a setting, and that of PRRTE, which is the launcher from version 5 on.
constexpr std::array binding_policy{"OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"};
constexpr std::array default_host_file{"OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile"};
constexpr std::array remote_agent{"OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent"};

// MPICH's. It reads $PBS_NODEFILE by itself.
constexpr const char* hydra_launcher = "HYDRA_LAUNCHER";
constexpr const char* hydra_program = "HYDRA_LAUNCHER_EXEC";

}  // namespace

void prepare_for_mpi(Settings& environment) {
  const auto drop_if_ours = [&](const char* name, std::string_view ending) {
    return setting_or(environment, name).ends_with(ending) && environment.erase(name) > 0;
  };
  for (const char* name : default_host_file) drop_if_ours(name, host_file_kind);
  for (const char* name : remote_agent) drop_if_ours(name, remote_shell_name);
  if (drop_if_ours(hydra_program, remote_shell_name) && setting_or(environment, hydra_launcher) == "rsh")
    environment.erase(hydra_launcher);
  // Open MPI would bind its ranks from the machine's first core on, whatever it was itself bound to.
  for (const char* name : binding_policy) environment.try_emplace(name, "none");
}

void direct_mpi_launchers(Launch& launch, const Home& home, const Names& hosts) {
  // For a host that is named once and without a count, Open MPI would start a rank on each of its cores.
  ByName<std::size_t> slots;
  for (const std::string& host : hosts) ++slots[host];
  SpoolFile& file = launch.files.emplace_back(SpoolFile{spool_path(home, launch.key, host_file_kind)});
  for (const std::string& host : hosts) {
    if (const auto entry = slots.extract(host)) file.content += fmt::format("{} slots={}\n", host, entry.mapped());
  }
  Settings& environment = launch.environment;
  for (const char* name : default_host_file) environment.try_emplace(name, file.path);
  // Virtual nodes have one address, from which Open MPI would conclude that they are one host.
  if (!launch.main.host.empty()) environment.try_emplace("OMPI_MCA_if_base_do_not_resolve", "1");

  // Open MPI splits the agent's name at blanks and colons, so for such a path it has to search PATH.
  const std::string path = fmt::format("{}/{}", home.commands(), remote_shell_name);
  for (const char* name : remote_agent)
    environment.try_emplace(name, path.find_first_of(" :") == std::string::npos ? path : remote_shell_name);
  if (environment.contains(hydra_launcher) || environment.contains(hydra_program)) return;
  environment.insert({{hydra_launcher, "rsh"}, {hydra_program, path}});
}

}  // namespace oneq
