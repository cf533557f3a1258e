#include "compat/client/helpers.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/system.hpp"
#include "model/refusal.hpp"

namespace oneq {

int start_program(const Names& words, int input, int output) {
  const pid_t child = ::fork();
  if (child < 0) fail("cannot run " + words[0]);
  if (child > 0) return child;
  ::dup2(input, STDIN_FILENO);
  ::dup2(output, STDOUT_FILENO);
  ::execvp(words[0].c_str(), pointers_to(words).data());
  write_all(STDERR_FILENO, fmt::format("cannot run {}: {}\n", words[0], error_text(errno)));
  ::_exit(127);
}

int wait_for_child(int child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail("cannot wait for a program");
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

std::optional<std::string> run_filter(const Names& words, std::string_view input) {
  const Descriptor output = memory_file("");
  if (wait_for_child(start_program(words, memory_file(input).get(), output.get())) != 0) return std::nullopt;
  ::lseek(output.get(), 0, SEEK_SET);
  return read_all(output.get(), "the output of " + words[0]);
}

void run_if_interrupted(Names words) {
  static Names kept;
  static std::vector<char*> pointers;
  kept = std::move(words);
  pointers = pointers_to(kept);
  struct sigaction action {};
  action.sa_flags = SA_RESETHAND | SA_NODEFER;
  action.sa_handler = [](int signal) {
    const pid_t child = ::fork();
    if (child == 0) {
      ::dup2(STDERR_FILENO, STDOUT_FILENO);
      ::execv(pointers[0], pointers.data());
      ::_exit(127);
    }
    ::waitpid(child, nullptr, 0);
    ::raise(signal);
  };
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction before {};
    if (::sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
      ::sigaction(signal, &action, nullptr);
  }
}

std::string edit_text(std::string_view text) {
  std::string path = std::filesystem::temp_directory_path() / "oneq.XXXXXX";
  if (!write_all(Descriptor(::mkstemp(path.data())).get(), text)) fail("cannot write " + path);
  const int status = wait_for_child(
      start_program({"/bin/sh", "-c", R"(eval "${EDITOR:-vi}" '"$0"')", path}, STDIN_FILENO, STDOUT_FILENO));
  std::string edited = read_file(path);
  ::unlink(path.c_str());
  if (status != 0) refuse("the editor ended with status {}; nothing was changed", status);
  return edited;
}

}  // namespace oneq
