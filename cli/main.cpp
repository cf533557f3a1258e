#include <CLI/CLI.hpp>

#include "cli/lifecycle.hpp"
#include "compat/client/client.hpp"
#include "compat/dialects.hpp"
#include "daemon/agent/agent.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "oneq " ONEQ_VERSION);
    app_.require_subcommand(1);
    add_lifecycle();
    add_views();
    add_internals();
  }

  int run(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error);
    }
    return status_;
  }

 private:
  CLI::App* with_server_options(const std::string& name, const std::string& help) {
    CLI::App* command = app_.add_subcommand(name, help);
    command->add_option_function<std::string>(
        "--dialect", [this](const std::string& text) { options_.dialect = parse_dialect(text); },
        "Which answers when nothing else decides: torque, pbspro or sge");
    command->add_option("--server-name", options_.server_name, "The name in job ids (default: this host's)");
    command->add_option("--nodes", options_.nodes_file, "A Torque nodes file, whose nodes this machine stands in for");
    return command;
  }

  void add_lifecycle() {
    with_server_options("up", "Start a server in the background, with this machine as its node")->callback([this] {
      const Home home = Home::for_server();
      bring_up(home, options_);
      fmt::print("oneq is up in {}\n", home.path);
    });
    app_.add_subcommand("down", "Stop the server; running jobs go on")->callback([] {
      const Home home = Home::for_server();
      fmt::print("{} in {}\n", bring_down(home) ? "oneq has stopped" : "no server was running", home.path);
    });
    with_server_options("sandbox", "Run a command against a throwaway cluster")
        ->callback([this] { status_ = run_sandbox(options_, words_); })
        ->add_option("command", words_, "The command and its arguments, after --")
        ->required();
  }

  /// These run in the server.
  CLI::App* add_view(const std::string& name, const std::string& help) {
    return app_.add_subcommand(name, help)->callback([this, name] {
      status_ = invoke(make_invocation("oneq " + name, words_));
    });
  }

  void add_views() {
    const auto pass_on = [this](CLI::App* command, const std::string& flag, const std::string& help) {
      command->add_flag_callback(
          flag, [this, flag] { words_.push_back(flag); }, help);
    };
    pass_on(add_view("nodes", "List the nodes, with the sources of their properties"), "--json", "Print JSON");
    CLI::App* jobs = add_view("jobs", "List the jobs, with where each runs or why it waits");
    pass_on(jobs, "--json", "Print JSON");
    pass_on(jobs, "--all", "Include finished jobs");
    add_view("why", "Say why a job waits, or how it ended")
        ->add_option("job", words_, "A job's id, in any dialect")
        ->required()
        ->expected(1);
  }

  /// oneq starts these itself. An empty group hides them from the help.
  void add_internals() {
    app_.add_subcommand("local-agent")
        ->group("")
        ->callback([this] { run_agent({words_[0]}, Descriptor(3)); })
        ->add_option("home", words_)
        ->required();
    app_.add_subcommand("qmgr-shell")->group("")->callback([this] { status_ = run_qmgr_shell(); });
  }

  CLI::App app_{"One batch server for Torque/Maui, PBS Pro and Grid Engine jobs.", "oneq"};
  ServerOptions options_;
  Names words_;
  int status_ = 0;
};

}  // namespace
}  // namespace oneq

int main(int count, char** words) {
  try {
    return oneq::CommandLine().run(count, words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "oneq: %s\n", error.what());
    return 1;
  }
}
