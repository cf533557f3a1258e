#include "cli/command_line.hpp"
#include "cli/lifecycle.hpp"
#include "compat/dialects.hpp"
#include "compat/furnishing.hpp"
#include "daemon/agent/remote_agent.hpp"
#include "daemon/io/process.hpp"
#include "parsers/lines.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

CLI::App* add_server_command(CommandLine& line, const std::string& name, const std::string& help,
                             const std::function<void(ServerOptions&)>& run) {
  const auto options = std::make_shared<ServerOptions>();
  CLI::App* command = line.app.add_subcommand(name, help);
  command->add_option_function<std::string>(
      "--dialect", [options](const std::string& text) { options->dialect = parse_dialect(text); },
      "Which answers when nothing else decides: torque, pbspro or sge");
  command->add_option("--server-name", options->server_name, "The name in job ids (default: this host's)");
  command->add_option("--nodes", options->nodes_file, "A Torque nodes file, whose nodes this machine stands in for");
  command->add_option("--listen", options->listen, "ADDRESS:PORT for agents to join at, or none; it is remembered");
  return command->callback([options, run] { run(*options); });
}

void add_agent(CommandLine& line) {
  const auto options = std::make_shared<JoinOptions>();
  MachineOptions& machine = options->machine;
  CLI::App* command = line.app.add_subcommand("agent", "Make this machine a node of a cluster, in the foreground");
  const auto add_text = [&](const char* name, const char* help, const std::function<void(const std::string&)>& take) {
    return command->add_option_function<std::string>(name, take, help);
  };
  command->add_option("--server", options->servers, "HOST:PORT; several are tried in turn")->delimiter(',')->required();
  add_text("--token-file", "A file with what `oneq token` printed; needed only to join",
           [options](const std::string& path) { options->token = clean_text(read_file(path), path); });
  command->add_option("--name", options->name, "The node's name (default: this host's)");
  command->add_option("--properties", machine.properties, "Properties that the node reports, as A,B")->delimiter(',');
  command->add_option("--hostgroups", machine.groups, "Host groups that a new node joins, as A,B")->delimiter(',');
  command->add_option("--cores", machine.cores, "The slots of a new node (default: its cores)")
      ->check(CLI::PositiveNumber);
  add_text("--memory", "Offer no more memory than this, as 64gb",
           [&machine](const std::string& text) { machine.memory = parse_size(text, Notation::pbs); });
  command->add_flag("--transient", options->transient, "The server forgets the node once it is gone");
  command->add_flag("--login-only", options->login_only, "Serve the commands, and run no jobs");
  command->callback([options] {
    const Home home = Home::for_server();
    run_remote_agent(home, *options,
                     [&](const Briefing& briefing) { furnish_home(home, briefing.server_name, briefing.dialect); });
  });
}

}  // namespace

void add_services(CommandLine& line) {
  add_server_command(line, "up", "Start a server in the background, with this machine as its node",
                     [](const ServerOptions& options) {
                       const Home home = Home::for_server();
                       bring_up(home, options);
                       fmt::print("oneq is up in {}\n", home.path);
                     });
  line.app.add_subcommand("down", "Stop the server; running jobs go on")->callback([] {
    const Home home = Home::for_server();
    fmt::print("{} in {}\n", bring_down(home) ? "oneq has stopped" : "no server was running", home.path);
  });
  const auto words = std::make_shared<Names>();
  add_server_command(line, "sandbox", "Run a command against a throwaway cluster",
                     [&line, words](const ServerOptions& options) { line.status = run_sandbox(options, *words); })
      ->add_option("command", *words, "The command and its arguments, after --")
      ->required();
  add_server_command(line, "server", "Run a server in the foreground; this machine is no node of a new cluster",
                     [](ServerOptions& options) {
                       const Home home = Home::for_server();
                       options.runs_jobs = false;
                       run_server(home, options, [&] { log("serving in {}", home.path); });
                     });
  add_agent(line);
  line.app.add_subcommand("local-agent")
      ->group("")
      ->callback([words] { run_local_agent({words->at(0)}, Descriptor(3)); })
      ->add_option("home", *words)
      ->required();
}

}  // namespace oneq
