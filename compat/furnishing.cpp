#include "compat/furnishing.hpp"

#include <filesystem>

#include "base/system.hpp"
#include "compat/personality.hpp"
#include "compat/sge/root.hpp"

namespace oneq {

void furnish_home(const Home& home, const std::string& server_name, Dialect dialect) {
  make_folder(home.commands(), 0755);
  const auto link = [&](const std::string& name, const std::filesystem::path& target) {
    const std::filesystem::path path = home.commands() + "/" + name;
    std::error_code absent;
    if (std::filesystem::read_symlink(path, absent) == target) return;
    std::filesystem::remove(path);
    std::filesystem::create_symlink(target, path);
  };
  link("oneq", installed_program("oneq"));
  const std::string client = installed_program("qsub");
  for (const std::string& name : command_names()) link(name, client);
  const std::string line = fmt::format("{}\n", facts(dialect).name);
  if (read_file_if_present(home.dialect_file()) != line) replace_file(home.dialect_file(), line);
  sge::write_root(home, server_name);
}

}  // namespace oneq
