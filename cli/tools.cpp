#include "cli/tools.hpp"

#include <filesystem>
#include <span>

#include "base/system.hpp"
#include "compat/client/client.hpp"
#include "compat/moving/commands.hpp"

namespace oneq {
namespace {

namespace fs = std::filesystem;

int check(const std::string& kind, const std::string& path) {
  const moving::Checked checked = moving::check_file(kind, path, read_file(path));
  for (const std::string& problem : checked.problems) fmt::print(stderr, "{}\n", problem);
  if (!checked.without_effect.empty()) fmt::print("Without effect:\n  {}\n", join(checked.without_effect, "\n  "));
  if (!checked.assumed.empty()) fmt::print("Taken to be defined elsewhere: {}\n", join(checked.assumed, ", "));
  if (checked.problems.empty()) fmt::print("{} is a valid {} file\n", path, kind);
  return checked.problems.empty() ? 0 : 1;
}

/// The files are read here, as the user. Of a Torque home only a few are wanted, and of a saved site all but its
/// history.
void supply(Invocation& call, const std::string& path) {
  if (!fs::is_directory(path)) {
    call.supplied[path] = read_file(path);
    return;
  }
  if (std::ranges::none_of(moving::grid_engine_marks, [&](const char* name) { return fs::exists(path + name); })) {
    for (const char* name : moving::torque_home_files) {
      if (fs::is_regular_file(path + name)) call.supplied[path + name] = read_file(path + name);
    }
    return;
  }
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    const std::string name = entry.path().filename();
    if (entry.is_regular_file() && !name.starts_with("accounting") && !name.starts_with("reporting") &&
        !name.starts_with('.'))
      call.supplied[entry.path()] = read_file(entry.path());
  }
}

void add_import(CommandLine& line) {
  const auto paths = std::make_shared<Names>();
  CLI::App* command =
      line.app.add_subcommand("import", "Take over a Torque, PBS Pro or Grid Engine site's configuration");
  command->add_option("path", *paths, "A nodes file, qmgr's output, maui.cfg, a saved Grid Engine site or an export")
      ->required();
  add_switch(command, "--dry-run", "Report, and change nothing");
  command->add_option("--next-job", "The next job's number");
  command->add_option("--rename", "New names for queues, as OLD=NEW,OLD=NEW")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  command->add_option("--on-clash", "What to do about a name that the server has already")
      ->check(CLI::IsMember({"keep", "replace"}));
  command->callback([&line, command, paths] {
    Invocation call = make_invocation("oneq import", {});
    call.arguments = words_given(*command);
    for (std::string& path : std::span(call.arguments).last(paths->size())) {
      path.erase(std::max<std::size_t>(path.find_last_not_of('/') + 1, 1));
      supply(call, path);
    }
    line.status = invoke(std::move(call));
  });
}

}  // namespace

void add_tools(CommandLine& line) {
  CLI::App* explaining = line.app.add_subcommand(
      "explain", "Say how qsub would understand its arguments and script: oneq explain [--json] ARGUMENTS");
  explaining->prefix_command()->set_help_flag("--help");
  explaining->callback([explaining] { explain(explaining->remaining()); });

  const auto path = std::make_shared<std::string>();
  const auto kind = std::make_shared<std::string>();
  CLI::App* checking =
      line.app.add_subcommand("check", "List the problems in a site's file, and its settings without effect");
  checking->add_option("file", *path)->required();
  checking->add_option("--as", *kind, "The kind of file")->required()->check(CLI::IsMember(moving::checkable_kinds()));
  checking->callback([&line, path, kind] { line.status = check(*kind, *path); });

  add_import(line);
  line.add_remote(line.app, "export", "Print the whole configuration, as text that import reads back");
  add_simulate(line);
}

}  // namespace oneq
