#include "cli/command_line.hpp"
#include "cli/lifecycle.hpp"
#include "compat/dialects.hpp"
#include "compat/furnishing.hpp"
#include "daemon/agent/remote_agent.hpp"
#include "daemon/io/log.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/context.hpp"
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
      name == "sandbox" ? "The only one that answers the command: torque, pbspro or sge"
                        : "Which answers when nothing else decides: torque, pbspro or sge");
  command->add_option("--server-name", options->server_name, "The name in job ids (default: this host's)");
  command->add_option("--nodes", options->nodes_file, "A Torque nodes file, whose nodes this machine stands in for");
  command->add_option("--listen", options->listen, "ADDRESS:PORT for agents to join at, or none; it is remembered");
  command->add_option("--web", options->web,
                      "[ADDRESS:]PORT for the status page and /metrics, or none; it is remembered");
  command->add_option("--web-names", options->web_names, "Further host names by which browsers reach it, as A,B");
  return command->callback([options, run] { run(*options); });
}

/// `ONEQ_NAME` stands for `--name`, and so on, where that is not given. `ONEQ_TOKEN` is the token itself.
void take_context(CLI::App& command, const std::string& path, JoinOptions& options) {
  constexpr std::string_view prefix = "ONEQ_";
  for (const auto& [key, text] : parse_context(read_file(path), path)) {
    const std::string value(trim(text));
    if (!key.starts_with(prefix) || key == "ONEQ_HOME" || value.empty()) continue;
    if (key == "ONEQ_TOKEN") {
      if (options.token.empty()) options.token = value;
      continue;
    }
    CLI::Option* option = command.get_option_no_throw("--" + replace_all(lower(key.substr(prefix.size())), "_", "-"));
    if (option == nullptr || key == "ONEQ_CONTEXT" || option == command.get_help_ptr())
      refuse("{}: {} stands for no option of oneq agent", path, key);
    if (option->count() == 0)
      at_place(path + ": " + key, [&, &given = value] { option->add_result(given)->run_callback(); });
  }
}

void add_agent(CommandLine& line) {
  const auto options = std::make_shared<JoinOptions>();
  MachineOptions& machine = options->machine;
  CLI::App* command = line.app.add_subcommand("agent", "Make this machine a node of a cluster, in the foreground");
  const auto add_text = [&](const char* name, const char* help, const std::function<void(const std::string&)>& take) {
    return command->add_option_function<std::string>(name, take, help);
  };
  command->add_option("--server", options->servers, "HOST:PORT; several are tried in turn")->delimiter(',');
  add_text("--token-file", "A file with what `oneq token` printed; needed only to join",
           [options](const std::string& path) { options->token = clean_text(read_file(path), path); });
  command->add_option("--name", options->name, "The node's name (default: this host's)");
  command->add_option("--properties", machine.properties, "Properties that the node reports, as A,B")->delimiter(',');
  command->add_option("--hostgroups", machine.groups, "Host groups that a new node joins, as A,B")->delimiter(',');
  command->add_option("--cores", machine.cores, "The slots of a new node (default: its cores)")
      ->check(CLI::PositiveNumber);
  add_text("--memory", "Offer no more memory than this, as 64gb",
           [&machine](const std::string& text) { machine.memory = parse_size(text, Notation::pbs); });
  command->add_flag("--transient", machine.is_transient, "The server forgets the node once it is gone");
  add_text("--lifetime", "Leave after this long, as 90m, and take no job that needs longer; implies --transient",
           [&machine](const std::string& text) { machine.lifetime = parse_period(text); });
  add_text("--give-up-after", "Exit after this long with no server and no jobs",
           [options](const std::string& text) { options->patience = parse_period(text); });
  command->add_flag("--no-binding", machine.never_binds, "Bind no job to cores, as other programs have some of them");
  const auto context = std::make_shared<std::string>();
  command->add_option("--context", *context, "A file of ONEQ_SERVER='...' and so on, such as OpenNebula's context.sh");
  command->add_flag("--login-only", options->login_only, "Serve the commands, and run no jobs");
  command->callback([command, context, options] {
    if (!context->empty()) take_context(*command, *context, *options);
    if (options->servers.empty()) refuse("an agent needs --server, or a --context with ONEQ_SERVER");
    options->machine.is_transient = options->machine.is_transient || options->machine.lifetime;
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
