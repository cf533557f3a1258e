#pragma once

#include <CLI/CLI.hpp>

#include "model/units.hpp"

namespace oneq {

/// What the parts of the `oneq` program share while they declare their subcommands.
struct CommandLine {
  /// A subcommand that runs in the server, which is handed its options and operands as they were given.
  CLI::App* add_remote(CLI::App& parent, const std::string& name, const std::string& help);

  CLI::App app{"One batch server for Torque/Maui, PBS Pro and Grid Engine jobs.", "oneq"};
  int status = 0;
};

inline CLI::Option* add_switch(CLI::App* command, const std::string& name, const std::string& help) {
  return command->add_flag(name)->description(help);
}

/// A list of any length.
inline CLI::Option* add_operands(CLI::App* command, const std::string& name, const std::string& help = "") {
  return command->add_option(name)->description(help)->expected(1, -1)->allow_extra_args();
}

/// The options and operands that a subcommand was given, as the server reads them: with `--` between the two.
Names words_given(const CLI::App& command);

/// Each takes a list of names or patterns. With them comes `--watch`.
void add_filters(CLI::App* listing, std::initializer_list<std::pair<std::string, const char*>> filters);

/// up, down, sandbox, server and agent.
void add_services(CommandLine& line);
/// nodes, provider, token, backup and restore.
void add_cluster_commands(CommandLine& line);
/// Those that work on a site's files and traces.
void add_tools(CommandLine& line);
void add_doctor(CommandLine& line);
/// The q-commands' help, and the man pages and completion that the build makes.
void add_manuals(CommandLine& line);

}  // namespace oneq
