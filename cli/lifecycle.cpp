#include "cli/lifecycle.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "compat/client/helpers.hpp"
#include "compat/dialects.hpp"
#include "daemon/agent/agent.hpp"
#include "daemon/agent/supervisor.hpp"
#include "daemon/agent/virtual_names.hpp"
#include "daemon/io/log.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq {
namespace {

constexpr std::string_view ready_word = "ready";

/// The child's part of `bring_up`. It tells `news` that it is ready, or why not.
[[noreturn]] void become_server(const Home& home, const ServerOptions& options, Descriptor news,
                                bool dies_with_parent) {
  try {
    ::setsid();
    if (dies_with_parent) ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    // Whatever else the caller had open, such as a pipe that somebody waits on, must not stay open.
    ::dup2(news.release(), 3);
    ::closefrom(4);
    news = Descriptor(3);
    home.make();
    ::dup2(open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
    ::dup2(open_file(home.log(), O_WRONLY | O_CREAT | O_APPEND, 0640).get(), STDOUT_FILENO);
    ::dup2(STDOUT_FILENO, STDERR_FILENO);
    run_server(home, options, [&] {
      if (::chdir("/") == 0) write_all(news.get(), ready_word);
      news = {};
    });
    ::_exit(0);
  } catch (const std::exception& error) {
    log("{}", error.what());
    write_all(news.get(), error.what());
    ::_exit(1);
  }
}

void start_server(const Home& home, const ServerOptions& options, bool dies_with_parent) {
  Pipe news;
  const pid_t child = ::fork();
  if (child < 0) fail("cannot start the server");
  if (child == 0) {
    news.read_end = {};
    become_server(home, options, std::move(news.write_end), dies_with_parent);
  }
  news.write_end = {};
  const std::string word = read_all(news.read_end.get(), "the server's answer");
  if (word != ready_word) refuse("{}", word.empty() ? "the server stopped; see " + home.log() : word);
}

void enter_names_or_say_so(const Home& home, const ServerOptions& options) {
  if (!options.nodes_file) return;
  try {
    enter_virtual_names(names_of(parse_nodes_file(read_file(*options.nodes_file), *options.nodes_file)),
                        options.server_name.value_or(host_name()), home.path + "/hosts");
  } catch (const std::system_error& error) {
    fmt::print(stderr, "oneq: virtual nodes run under this machine's own name: {}\n", error.what());
  }
}

[[noreturn]] void become_command(const Home& home, const ServerOptions& options, const Names& command) {
  enter_names_or_say_so(home, options);
  ::setenv("ONEQ_HOME", home.path.c_str(), 1);
  ::setenv("PATH", (home.commands() + ":" + variable("PATH")).c_str(), 1);
  ::setenv("DRMAA_LIBRARY_PATH", drmaa_library().c_str(), 1);
  for (const char* inherited : {"ONEQ_DIALECT", "SGE_ROOT", "SGE_CELL"}) ::unsetenv(inherited);
  if (options.dialect) ::setenv("ONEQ_DIALECT", std::string(facts(*options.dialect).name).c_str(), 1);
  if (options.dialect == Dialect::sge) {
    ::setenv("SGE_ROOT", home.sge_root().c_str(), 1);
    ::setenv("SGE_CELL", "default", 1);
  }
  ::execvp(command[0].c_str(), pointers_to(command).data());
  fmt::print(stderr, "oneq: cannot run {}: {}\n", command[0], error_text(errno));
  ::_exit(127);
}

/// Signals go to the command, so that the sandbox is always left to clean up.
int run_to_the_end(const Home& home, const ServerOptions& options, const Names& command) {
  static volatile pid_t child = 0;
  child = ::fork();
  if (child < 0) fail("cannot run " + command[0]);
  if (child == 0) become_command(home, options, command);
  for (const int signal : {SIGTERM, SIGHUP}) std::signal(signal, [](int number) { ::kill(child, number); });
  // The terminal sends these to the command too.
  for (const int signal : {SIGINT, SIGQUIT}) std::signal(signal, SIG_IGN);
  const int status = wait_for_child(child);
  for (const int signal : {SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
  return status;
}

}  // namespace

void bring_up(const Home& home, const ServerOptions& options) {
  start_server(home, options, false);
  if (!options.nodes_file) return;
  const pid_t probe = ::fork();
  if (probe == 0) {
    enter_names_or_say_so(home, options);
    ::_exit(0);
  }
  if (probe > 0) wait_for_child(probe);
}

bool bring_down(const Home& home) {
  constexpr Seconds patience{30};
  const Descriptor lock(::open(home.pid_file().c_str(), O_RDONLY | O_CLOEXEC));
  const bool running = lock && !lock_file(lock, {});
  if (running) {
    if (::kill(std::stoi(read_file(home.pid_file())), SIGTERM) != 0 && errno != ESRCH) fail("cannot stop the server");
    if (!lock_file(lock, patience)) refuse("the server has not stopped after {} seconds", patience.count());
  }
  await_agent_exit(home, running ? patience : Seconds{2});
  return running;
}

int run_sandbox(const ServerOptions& options, const Names& command) {
  std::string folder = std::filesystem::temp_directory_path() / "oneq.XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) fail("cannot make a folder for the sandbox");
  if (::geteuid() == 0) std::filesystem::permissions(folder, static_cast<std::filesystem::perms>(0755));
  const Home home{std::filesystem::absolute(folder)};
  const auto clean_up = [&] {
    bring_down(home);
    end_all_attempts(home);
    std::error_code best_effort;
    std::filesystem::remove_all(home.path, best_effort);
  };
  try {
    start_server(home, options, true);
    const int status = run_to_the_end(home, options, command);
    clean_up();
    return status;
  } catch (const std::exception&) {
    clean_up();
    throw;
  }
}

}  // namespace oneq
