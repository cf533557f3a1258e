#include "compat/furnishing.hpp"

#include "base/links.hpp"
#include "base/system.hpp"
#include "compat/personality.hpp"
#include "compat/sge/root.hpp"

namespace oneq {

void furnish_home(const Home& home, const std::string& server_name, Dialect dialect) {
  make_folder(home.commands(), 0755);
  keep_link(home.commands() + "/oneq", installed_program("oneq"));
  const std::string client = installed_program("qsub");
  for (const std::string& name : command_names()) keep_link(home.commands() + "/" + name, client);
  const std::string line = fmt::format("{}\n", facts(dialect).name);
  if (read_file_if_present(home.dialect_file()) != line) replace_file(home.dialect_file(), line);
  sge::write_root(home, server_name);
}

}  // namespace oneq
