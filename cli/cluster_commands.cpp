#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/system.hpp"
#include "cli/command_line.hpp"
#include "cli/monitored_hosts.hpp"
#include "compat/client/client.hpp"
#include "compat/client/helpers.hpp"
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
  run_if_interrupted({"/bin/rm", "-f", "--", draft});
  ::dup2(file.get(), STDOUT_FILENO);
  const int status = copy();
  if (status == 0 && (::fsync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0))
    fail("cannot write " + path);
  return status;
}

/// It needs no server, so it comes before the callback that would ask one.
void add_ganglia(CLI::App* nodes) {
  const CLI::Option* ganglia =
      nodes->add_option("--ganglia", "List the hosts that gmond or gmetad at HOST:PORT knows, joined or not")
          ->excludes("--state", "--property", "--name", "--watch");
  nodes->parse_complete_callback([nodes, ganglia] {
    if (ganglia->empty()) return;
    if (nodes->remaining_size() > 0) throw CLI::ExtrasError(nodes->remaining());
    if (!nodes->get_subcommands().empty())
      throw CLI::ExcludesError("--ganglia", nodes->get_subcommands()[0]->get_name());
    HostListing form = HostListing::table;
    if (nodes->count("--json") > 0) form = HostListing::json;
    if (nodes->count("--hostfile") > 0) form = HostListing::host_file;
    print_monitored_hosts(ganglia->as<std::string>(), form);
    throw CLI::Success();
  });
}

void add_providers(CommandLine& line) {
  CLI::App* provider = line.app.add_subcommand("provider", "Get nodes on demand, from Slurm or a cloud");
  provider->require_subcommand(1);
  CLI::App* add = line.add_remote(*provider, "add", "Order nodes for waiting jobs, and give idle ones back");
  add->add_option("kind", "slurm, opennebula or command")->required();
  add_operands(add, "arguments", "After --: options of sbatch; service=ID role=NAME; or REQUEST LIST RELEASE");
  add->add_option("--cores", "The slots of each node")->required();
  add->add_option("--max-nodes", "The most machines at any time")->required();
  for (const auto& [name, help] : std::initializer_list<std::pair<std::string, const char*>>{
           {"--idle-timeout", "How long an idle node is kept (default: 300 seconds)"},
           {"--name", "Its nodes are called NAME-NUMBER (default: its kind)"},
           {"--memory", "The memory of each node, as 64gb (default: what the first reports)"},
           {"--lifetime", "How long each node lasts, as 12h (default: what the first reports)"},
           {"--properties", "The properties of each node, as A,B"},
           {"--hostgroups", "The host groups that its nodes join, as A,B"},
           {"--backlog", "The most machines on order at once (default: 10)"},
           {"--boot-timeout", "How long a machine that has started may take to join (default: 15m)"},
           {"--call-timeout", "How long the provider may take to answer (default: 60 seconds)"},
           {"--retry-delay", "The wait after a failure, which doubles with each (default: 10 seconds)"},
           {"--server", "HOST:PORT at which its machines reach the server (default: where that listens)"}}) {
    add->add_option(name)->description(help);
  }
  add_switch(line.add_remote(*provider, "list", "List the providers, with the last error of each"), "--machines",
             "List their machines instead");
  const auto add_named = [&](const char* name, const char* help) {
    CLI::App* command = line.add_remote(*provider, name, help);
    command->add_option("name")->required();
    return command;
  };
  add_switch(add_named("remove", "Give back a provider's machines as their jobs end, and then forget it"), "--force",
             "Forget it at once, and leave its machines as they are");
  add_named("pause", "Order no further nodes");
  add_named("resume", "Order nodes again, also after failures");
}

void add_nodes(CommandLine& line) {
  CLI::App* nodes = line.add_remote(line.app, "nodes", "List the nodes, with the sources of their properties");
  add_switch(nodes, "--hostfile", "Print the live nodes as a host file for mpirun")
      ->excludes(add_switch(nodes, "--json", "Print JSON"));
  add_filters(nodes, {{"--state", "Only those in these states, as down,offline"},
                      {"--property", "Only those with one of these properties or host groups"},
                      {"--name", "Only those with these names, as 'gpu*'"}});
  add_ganglia(nodes);
  CLI::App* remove =
      line.add_remote(*nodes, "remove", "Take hosts out: one that is down at once, a busy one after its last job");
  add_operands(remove, "host")->required();
  add_operands(line.add_remote(*nodes, "revoke", "Shut hosts out by revoking their keys"), "host")->required();
  CLI::App* trust = line.add_remote(*nodes, "trust", "Let a host's users submit, or its managers manage");
  trust->add_option("host")->required();
  trust->add_option("level")->required()->check(CLI::IsMember({"none", "submit", "admin"}));
}

}  // namespace

void add_cluster_commands(CommandLine& line) {
  add_nodes(line);
  add_providers(line);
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
