#include "cli/command_line.hpp"
#include "cli/lifecycle.hpp"
#include "cli/watch.hpp"
#include "compat/client/client.hpp"

namespace oneq {
namespace {

void add_jobs(CommandLine& line) {
  CLI::App* jobs = line.add_remote(line.app, "jobs", "List the jobs, with where each runs or why it waits");
  add_switch(jobs, "--json", "Print JSON");
  add_switch(jobs, "--all", "Include finished jobs");
  add_filters(jobs, {{"--state", "Only those in these states, as queued,held"},
                     {"--user", "Only those of these users"},
                     {"--queue", "Only those in these queues"},
                     {"--name", "Only those with these names, as 'fold*'"},
                     {"--node", "Only those that run on these nodes"}});
  line.add_remote(line.app, "why", "Say why a job waits, or how it ended")
      ->add_option("job", "A job's id, in any dialect")
      ->required();
  CLI::App* wait =
      line.add_remote(line.app, "wait", "Wait until jobs end, and exit with the status of the first that failed");
  add_operands(wait, "job", "The ids of jobs or tasks, in any dialect")->required();
  CLI::App* logs = line.add_remote(line.app, "logs", "Show a job's output and error, wherever it runs");
  add_switch(logs, "-f,--follow", "Wait for it to start, and go on until it ends");
  logs->add_option("job", "The id of a job or a task, in any dialect")->required();
}

/// oneq starts these itself. An empty group hides them from the help.
void add_internals(CommandLine& line) {
  line.app.add_subcommand("qmgr-shell")->group("")->callback([&line] { line.status = run_qmgr_shell(); });
  line.add_remote(line.app, "deliver", "")->group("")->add_option("job-task-stream")->required()->expected(3);
}

int run(int count, char** words) {
  CommandLine line;
  line.app.set_version_flag("--version", "oneq " ONEQ_VERSION);
  line.app.require_subcommand(1);
  for (const auto add :
       {add_services, add_jobs, add_cluster_commands, add_tools, add_doctor, add_manuals, add_internals})
    add(line);
  try {
    line.app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return line.app.exit(error);
  }
  return line.status;
}

}  // namespace

void add_filters(CLI::App* listing, std::initializer_list<std::pair<std::string, const char*>> filters) {
  for (const auto& [name, help] : filters)
    listing->add_option(name)->description(help)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  add_switch(listing, "--watch", "Keep the listing on the screen, and up to date")->excludes("--json");
}

Names words_given(const CLI::App& command) {
  Names words;
  Names operands{"--"};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_name() == "--watch") continue;
    for (const std::string& value : option->results()) {
      if (!option->get_positional()) words.push_back(option->get_name());
      if (option->get_expected() != 0) (option->get_positional() ? operands : words).push_back(value);
    }
  }
  words.insert(words.end(), operands.begin(), operands.end());
  return words;
}

CLI::App* CommandLine::add_remote(CLI::App& parent, const std::string& name, const std::string& help) {
  CLI::App* command = parent.add_subcommand(name, help);
  return command->callback(
      [this, command, full_name = (&parent == &app ? "oneq " : "oneq " + parent.get_name() + " ") + name] {
        if (!command->get_subcommands().empty()) return;
        const CLI::Option* watching = command->get_option_no_throw("--watch");
        Invocation call = make_invocation(full_name, words_given(*command));
        status = watching != nullptr && !watching->empty() ? watch(call) : invoke(std::move(call));
      });
}

}  // namespace oneq

int main(int count, char** words) {
  try {
    return oneq::run(count, words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "oneq: %s\n", error.what());
    return 1;
  }
}
