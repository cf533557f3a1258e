#pragma once

#include <string>

namespace oneq {

/// A cluster's state folder, and where things are in it.
struct Home {
  std::string path;

  /// Where this user's server would keep its state.
  static Home for_server();
  /// `$ONEQ_HOME` if set, else this user's own server, else the machine's.
  static Home for_commands();

  /// Creates the folder, unless it exists.
  void make() const;

  [[nodiscard]] std::string socket() const { return path + "/server.sock"; }
  /// Locked while the server runs.
  [[nodiscard]] std::string pid_file() const { return path + "/server.pid"; }
  /// The server's default dialect, which `qsub` needs before it can read its flags.
  [[nodiscard]] std::string dialect_file() const { return path + "/dialect"; }
  [[nodiscard]] std::string log() const { return path + "/oneq.log"; }
  [[nodiscard]] std::string maui_file() const { return path + "/maui.cfg"; }
  [[nodiscard]] std::string server_folder() const { return path + "/server_priv"; }
  [[nodiscard]] std::string nodes_file() const { return server_folder() + "/nodes"; }
  [[nodiscard]] std::string accounting_folder() const { return server_folder() + "/accounting"; }
  /// Prologues and epilogues.
  [[nodiscard]] std::string site_scripts() const { return path + "/mom_priv"; }
  [[nodiscard]] std::string database_folder() const { return server_folder() + "/db"; }
  [[nodiscard]] std::string database() const { return database_folder() + "/oneq.db"; }
  [[nodiscard]] std::string agent_folder() const { return path + "/agent"; }
  /// Links to oneq's commands and to nothing else, so that it can stand first on a job's PATH.
  [[nodiscard]] std::string commands() const { return path + "/bin"; }
  [[nodiscard]] std::string spool() const { return path + "/spool"; }
  [[nodiscard]] std::string undelivered() const { return path + "/undelivered"; }
  [[nodiscard]] std::string sge_root() const { return path + "/sge"; }
};

/// Set for every process of a job.
inline constexpr const char* run_variable = "ONEQ_RUN";

/// The file of one of oneq's two programs, `oneq` and `qsub`, which are installed side by side.
std::string installed_program(const std::string& name);
/// The DRMAA library that is installed with them.
std::string drmaa_library();

}  // namespace oneq
