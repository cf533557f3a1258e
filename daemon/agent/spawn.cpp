#include "daemon/agent/spawn.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/passing.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

using Stage = SpawnFailure::Stage;
using Via = Program::Via;

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_c_shell(const std::string& shell) { return shell.ends_with("csh"); }

std::string quoted(const std::string& word, const std::string& shell) {
  std::string text = replace_all(word, "'", R"('\'')");
  if (is_c_shell(shell)) text = replace_all(replace_all(text, "!", "\\!"), "\n", "\\\n");
  return "'" + text + "'";
}

/// Each word after a blank, to follow a command.
std::string quoted_words(const Names& words, const std::string& shell) {
  std::string text;
  for (const std::string& word : words) text += " " + quoted(word, shell);
  return text;
}

/// Everything that the child needs, worked out beforehand: it shares its parent's memory, and must not allocate.
class Child {
 public:
  explicit Child(const Spawn& request)
      : request_(request), program_(request.program), environment_(request.environment) {
    folder_ = at_home(request.folder.empty() ? "~" : request.folder);
    choose_words();
    plan_streams();
    assignments_ = assignments_of(environment_);
    environment_pointers_ = pointers_to(assignments_);
    for (const auto& [name, gid] : request.account.groups) groups_.push_back(gid);
    for (const Index thread : program_.threads.elements()) {
      if (thread < CPU_SETSIZE * threads_.size()) CPU_SET_S(thread, sizeof threads_, threads_.data());
    }
  }

  pid_t start() {
    Pipe news;
    news_ = news.write_end.get();
    // Another user must never share this process's memory, even for a moment.
    const bool changes_user = ::geteuid() == 0 && request_.account.uid != 0;
    alignas(16) static std::array<char, 1U << 16U> stack;
    const pid_t child =
        ::clone([](void* self) -> int { static_cast<Child*>(self)->run(); }, stack.data() + stack.size(),
                SIGCHLD | (changes_user ? 0 : CLONE_VM | CLONE_VFORK), this);
    if (child < 0) throw SpawnFailure(Stage::exec, "can't start a process: " + error_text(errno));
    news.write_end = {};
    Failure failure;
    if (::read(news.read_end.get(), &failure, sizeof failure) > 0) throw explain(failure);
    return child;
  }

 private:
  struct Failure {
    Stage stage = Stage::exec;
    int error = 0;
  };

  struct Stream {
    int given = -1;
    std::string path = "/dev/null";
    std::string path_in_folder;
    int flags = O_RDONLY;
  };

  [[nodiscard]] std::string at_home(const std::string& path) const {
    return path == "~" || path.starts_with("~/") ? request_.account.home + path.substr(1) : path;
  }

  /// A profile may reset PATH, so oneq's folder, which stands first in it, is put back afterwards.
  void log_in_through(const std::string& shell) {
    const std::string commands = quoted(std::string(cut(environment_["PATH"], ':').first), shell);
    if (program_.words.empty()) {
      environment_["PROMPT_COMMAND"] = fmt::format("[[ $PATH == {0}:* ]] || PATH={0}:$PATH", commands);
      return;
    }
    std::string line = is_c_shell(shell) ? fmt::format("setenv PATH {}:\"$PATH\"\nexec", commands)
                                         : fmt::format("export PATH={}:\"$PATH\"\nexec", commands);
    line += quoted_words(program_.words, shell);
    const std::string input = program_.input.empty() ? "/dev/null" : quoted(at_home(program_.input), shell);
    login_input_ = memory_file(fmt::format("{} <{}\n", line, program_.terminal ? "/dev/tty" : input));
  }

  /// script(1) makes a terminal, and copies what appears on it to the output file. Warnings are for the job alone.
  void wrap_in_terminal(const std::string& shell) {
    const std::string line =
        "exec /usr/bin/env --default-signal SHELL=" + quoted(shell, "sh") + quoted_words(words_, "sh");
    words_ = {"/usr/bin/env", "--ignore-signal=USR2,XCPU", "SHELL=/bin/sh", "/usr/bin/script", "-qefc", line,
              "/dev/null"};
  }

  void choose_words() {
    const std::string shell = program_.shell.empty() ? request_.account.shell : program_.shell;
    environment_["SHELL"] = shell;
    words_ = program_.words;
    if (program_.via == Via::shell) words_ = {shell, "-c", join(program_.words, " ")};
    if (program_.via == Via::login_shell) {
      words_ = {shell};
      log_in_through(shell);
    }
    if (words_.empty()) words_ = {shell};
    if (program_.terminal && !program_.channel) wrap_in_terminal(shell);
    if (words_[0].find('/') != std::string::npos) {
      files_ = {words_[0]};
    } else {
      for (const std::string& folder : split(environment_["PATH"], ":")) files_.push_back(folder + "/" + words_[0]);
    }
    if (program_.via == Via::login_shell || program_.via == Via::exec_as_login) words_[0] = "-" + base_name(words_[0]);
    word_pointers_ = pointers_to(words_);
  }

  void plan_streams() {
    if (!program_.input.empty()) streams_[0].path = at_home(program_.input);
    const auto plan = [&](Stream& stream, const Destination& to) {
      if (!to.path.empty()) stream.path = at_home(to.path);
      stream.path_in_folder = stream.path + "/" + to.name_in_folder;
      stream.flags = O_WRONLY | O_CREAT | O_APPEND | (to.truncate ? O_TRUNC : 0);
      if (request_.output_reader >= 0) stream.flags = O_RDONLY;
    };
    plan(streams_[1], program_.output);
    if (program_.error) plan(streams_[2], *program_.error);
    for (std::size_t number = 0; number < streams_.size(); ++number)
      streams_.at(number).given = request_.streams.at(number);
    if (!program_.error && streams_[2].given < 0) streams_[2].given = STDOUT_FILENO;
    if (login_input_) streams_[0].given = login_input_.get();
  }

  [[noreturn]] void give_up(Stage stage) const {
    const Failure failure{stage, errno};
    write_all(news_, {reinterpret_cast<const char*>(&failure), sizeof failure});
    ::_exit(127);
  }

  void confine() const {
    ::setsid();
    if (program_.terminal && program_.channel) ::ioctl(request_.streams[0], TIOCSCTTY, 0);
    if (!program_.host.empty() && ::unshare(CLONE_NEWUTS) == 0)
      ::sethostname(program_.host.data(), program_.host.size());
    if (!program_.threads.empty()) ::sched_setaffinity(0, sizeof threads_, threads_.data());
    if (request_.limits_from == nullptr) return;
    ::umask(request_.limits_from->umask);
    if (request_.limits_from->niceness != 0) ::setpriority(PRIO_PROCESS, 0, request_.limits_from->niceness);
    for (const auto& [resource, wanted] : request_.limits_from->process_limits) {
      rlimit limit{};
      ::getrlimit(static_cast<__rlimit_resource_t>(resource), &limit);
      if (wanted.hard) limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, static_cast<rlim_t>(*wanted.hard));
      if (wanted.soft) limit.rlim_cur = std::min(limit.rlim_max, static_cast<rlim_t>(*wanted.soft));
      ::setrlimit(static_cast<__rlimit_resource_t>(resource), &limit);
    }
  }

  void open_stream(int number) const {
    const Stream& stream = streams_.at(number);
    int descriptor = stream.given;
    if (descriptor < 0) {
      // Without O_NONBLOCK, a named pipe with nobody at its other end would stall the supervisor.
      const int flags = stream.flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
      descriptor = ::open(stream.path.c_str(), flags, 0666);
      if (descriptor < 0 && errno == EISDIR) descriptor = ::open(stream.path_in_folder.c_str(), flags, 0666);
      if (descriptor >= 0) ::fcntl(descriptor, F_SETFL, stream.flags);
    }
    if (descriptor < 0 || ::dup2(descriptor, number) < 0) give_up(static_cast<Stage>(number));
  }

  [[noreturn]] void run() const {
    confine();
    if (::geteuid() == 0 && (request_.account.uid != 0 || request_.group != ::getegid()) &&
        (::setgroups(groups_.size(), groups_.data()) != 0 || ::setgid(request_.group) != 0 ||
         ::setuid(request_.account.uid) != 0)) {
      give_up(Stage::identity);
    }
    // Like login, start at the root where the home is missing.
    if (::chdir(folder_.c_str()) != 0 && (!request_.folder.empty() || ::chdir("/") != 0)) give_up(Stage::folder);
    for (int number = 0; number < 3; ++number) open_stream(number);
    if (request_.notice) ::_exit(write_all(request_.notice->first, request_.notice->second) ? 0 : 1);
    if (const int reader = request_.output_reader; reader >= 0)
      ::_exit(send_descriptor(reader, STDOUT_FILENO) && send_descriptor(reader, STDERR_FILENO) ? 0 : 1);
    if (request_.limits_from != nullptr && request_.limits_from->program_umask)
      ::umask(*request_.limits_from->program_umask);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    for (const std::string& file : files_) ::execve(file.c_str(), word_pointers_.data(), environment_pointers_.data());
    give_up(Stage::exec);
  }

  [[nodiscard]] SpawnFailure explain(const Failure& failure) const {
    const std::array attempts{fmt::format("open input file \"{}\"", streams_[0].path),
                              fmt::format("open output file \"{}\"", streams_[1].path),
                              fmt::format("open output file \"{}\"", streams_[2].path),
                              "become user " + request_.account.name,
                              "chdir to " + folder_,
                              "run " + (files_.size() == 1 ? files_[0] : words_[0])};
    return {failure.stage, fmt::format("can't {}: {}", attempts.at(static_cast<std::size_t>(failure.stage)),
                                       error_text(failure.error))};
  }

  const Spawn& request_;
  const Program& program_;
  Settings environment_;
  std::string folder_;
  Names words_;
  /// Where the program may be, in order.
  Names files_;
  Names assignments_;
  std::vector<char*> word_pointers_;
  std::vector<char*> environment_pointers_;
  std::vector<gid_t> groups_;
  std::array<cpu_set_t, 8> threads_{};
  std::array<Stream, 3> streams_;
  Descriptor login_input_;
  int news_ = -1;
};

}  // namespace

pid_t spawn(const Spawn& request) { return Child(request).start(); }

}  // namespace oneq
