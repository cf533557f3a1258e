#include "daemon/agent/virtual_names.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.hpp"
#include "model/names.hpp"

namespace oneq {

void enter_virtual_names(const Names& names, const std::string& own_name, const std::string& hosts_file) {
  std::string hosts = read_file("/etc/hosts") + "\n";
  const auto add = [&](std::string_view name) {
    hosts += fmt::format("127.0.0.1 {} {}\n", name, short_host(name) == name ? "" : short_host(name));
  };
  add(own_name);
  std::ranges::for_each(names, add);
  // Jobs from before a restart have this same file mounted, so it is rewritten rather than replaced.
  if (read_file_if_present(hosts_file) != hosts) write_file(hosts_file, hosts, 0644);

  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (::unshare(CLONE_NEWNS | CLONE_NEWUTS | (user != 0 ? CLONE_NEWUSER : 0)) != 0) fail("cannot make namespaces");
  if (user != 0) {
    write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", user), 0);
    write_file("/proc/self/setgroups", "deny", 0);
    write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", group), 0);
  }
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      ::mount(hosts_file.c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr) != 0 ||
      ::sethostname(own_name.data(), own_name.size()) != 0) {
    fail("cannot give virtual nodes their names");
  }
}

}  // namespace oneq
