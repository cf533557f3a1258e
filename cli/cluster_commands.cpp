#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/system.hpp"
#include "cli/command_line.hpp"
#include "compat/client/client.hpp"
#include "compat/native/backup.hpp"

namespace oneq {
namespace {

/// An earlier backup under the same name stays until the new one is whole.
int write_backup(const std::string& path) {
  const auto copy = [] { return invoke(make_invocation("oneq backup", {})); };
  if (path == "-") return copy();
  const std::string draft = path + ".oneq-" + random_hex(4);
  const Descriptor file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  const std::shared_ptr<void> removal(nullptr, [&](void* /*none*/) { ::unlink(draft.c_str()); });
  ::dup2(file.get(), STDOUT_FILENO);
  const int status = copy();
  if (status == 0 && (::fsync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0))
    fail("cannot write " + path);
  return status;
}

void add_nodes(CommandLine& line) {
  CLI::App* nodes = line.add_remote(line.app, "nodes", "List the nodes, with the sources of their properties");
  add_switch(nodes, "--hostfile", "Print the live nodes as a host file for mpirun")
      ->excludes(add_switch(nodes, "--json", "Print JSON"));
  line.add_remote(*nodes, "remove", "Take hosts out: one that is down at once, a busy one after its last job")
      ->add_option("host")
      ->required()
      ->expected(1, -1)
      ->allow_extra_args();
  line.add_remote(*nodes, "revoke", "Shut hosts out by revoking their keys")
      ->add_option("host")
      ->required()
      ->expected(1, -1)
      ->allow_extra_args();
  CLI::App* trust = line.add_remote(*nodes, "trust", "Let a host's users submit, or its managers manage");
  trust->add_option("host")->required();
  trust->add_option("level")->required()->check(CLI::IsMember({"none", "submit", "admin"}));
}

}  // namespace

void add_cluster_commands(CommandLine& line) {
  add_nodes(line);
  CLI::App* token = line.add_remote(line.app, "token", "Print a token with which machines can join");
  token->add_option("--expires", "How long it is valid, as 30m, 12h or 7d (default: never)");
  add_switch(token, "--submit-hosts", "Machines that join with it are submit hosts");
  line.add_remote(*token, "list", "List the tokens");
  line.add_remote(*token, "revoke", "Let no further machine join with a token")->add_option("id")->required();

  const auto path = std::make_shared<std::string>();
  line.app.add_subcommand("backup", "Write a consistent copy of the running cluster's state")
      ->callback([&line, path] { line.status = write_backup(*path); })
      ->add_option("file", *path, "Where to, or - for standard output")
      ->required();
  line.app.add_subcommand("restore", "Make a new ONEQ_HOME from a backup, to take over from a lost server")
      ->callback([path] {
        const Home home = Home::for_server();
        native::restore_backup(home, *path);
        fmt::print("restored into {}; start it with `oneq server --listen ADDRESS:PORT`\n", home.path);
      })
      ->add_option("file", *path)
      ->required()
      ->check(CLI::ExistingFile);
}

}  // namespace oneq
