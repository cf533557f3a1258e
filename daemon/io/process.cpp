#include "daemon/io/process.hpp"

#include <spawn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace oneq {
namespace {

const rlimit& original_open_file_limit() {
  static const rlimit original = [] {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return limit;
  }();
  return original;
}

void raise_open_file_limit() {
  const rlimit most{original_open_file_limit().rlim_max, original_open_file_limit().rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &most);
}

}  // namespace

void become_daemon() {
  for (const int signal : {SIGCHLD, SIGPIPE, SIGHUP, SIGXFSZ}) std::signal(signal, SIG_IGN);
  raise_open_file_limit();
}

std::size_t open_file_limit() { return original_open_file_limit().rlim_max; }

void restore_open_file_limit() { ::setrlimit(RLIMIT_NOFILE, &original_open_file_limit()); }

pid_t start_process(const Names& words, const std::vector<int>& streams) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < std::ssize(streams); ++target) {
    if (streams[target] >= 0) ::posix_spawn_file_actions_adddup2(&actions, streams[target], target);
  }
  ::posix_spawn_file_actions_addclosefrom_np(&actions, std::max(3, static_cast<int>(streams.size())));
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

  pid_t child = 0;
  const int error = ::posix_spawnp(&child, words[0].c_str(), &actions, &attributes, pointers_to(words).data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  errno = error;
  if (error != 0) fail("cannot run " + words[0]);
  ::prlimit(child, RLIMIT_NOFILE, &original_open_file_limit(), nullptr);
  return child;
}

}  // namespace oneq
