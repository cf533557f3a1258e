#include "compat/sge/root.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <filesystem>

#include "base/links.hpp"
#include "base/system.hpp"
#include "parsers/context.hpp"

namespace oneq::sge {

std::string architecture_name(std::string_view machine) {
  static const Settings names{{"x86_64", "amd64"}, {"aarch64", "arm64"}, {"i686", "x86"}};
  return "lx-" + setting_or(names, machine, machine);
}

std::string own_architecture() {
  utsname system{};
  ::uname(&system);
  return architecture_name(system.machine);
}

std::string accounting_file(const Home& home) { return home.sge_root() + "/default/common/accounting"; }

void write_root(const Home& home, const std::string& server_name) {
  const std::string root = home.sge_root();
  const std::string common = root + "/default/common";
  for (const std::string& folder : {root, root + "/bin", root + "/lib", root + "/util", root + "/default", common})
    make_folder(folder, 0755);
  const std::string commands = root + "/bin/" + own_architecture();
  keep_link(commands, "../../bin");
  // Programs find the DRMAA library here under each of its names.
  keep_link(root + "/lib/" + own_architecture(), std::filesystem::path(drmaa_library()).parent_path());

  std::string bourne;
  std::string c_shell;
  for (const auto& [name, value] : Settings{{"ONEQ_HOME", shell_word(home.path)},
                                            {"SGE_ROOT", shell_word(root)},
                                            {"SGE_CELL", "default"},
                                            {"DRMAA_LIBRARY_PATH", shell_word(drmaa_library())},
                                            {"SGE_ARCH", own_architecture()},
                                            {"PATH", shell_word(commands) + ":\"$PATH\""}}) {
    bourne += fmt::format("export {}={}\n", name, value);
    c_shell += fmt::format("setenv {} {}\n", name, value);
  }
  const auto put = [](const std::string& path, const std::string& text, mode_t mode) {
    if (read_file_if_present(path) != text) write_file(path, text, mode);
  };
  put(common + "/settings.sh", bourne, 0644);
  put(common + "/settings.csh", c_shell, 0644);
  put(common + "/act_qmaster", server_name + "\n", 0644);
  put(root + "/util/arch", fmt::format("#!/bin/sh\necho {}\n", own_architecture()), 0755);
}

}  // namespace oneq::sge
