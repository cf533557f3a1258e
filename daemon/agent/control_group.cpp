#include "daemon/agent/control_group.hpp"

#include <fcntl.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <thread>

#include "base/system.hpp"
#include "daemon/io/log.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

std::optional<std::string> mount_point() {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent("/proc/self/mounts", "re"), ::endmntent);
  while (const mntent* entry = table ? ::getmntent(table.get()) : nullptr) {
    if (std::string_view(entry->mnt_type) == "cgroup2") return entry->mnt_dir;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> delegated_control_group() {
  const std::optional<std::string> top = mount_point();
  for (const std::string& line : split(top ? read_file("/proc/self/cgroup") : "", "\n")) {
    if (!line.starts_with("0::")) continue;
    const std::string own = *top + line.substr(3);
    char mark = 0;
    if (::getxattr(own.c_str(), "user.delegate", &mark, 1) == 1 && mark == '1' && ::access(own.c_str(), W_OK) == 0)
      return own;
  }
  return std::nullopt;
}

void enter_own_control_group(const std::string& note) {
  const std::optional<std::string> parent = delegated_control_group();
  if (!parent) return;
  const std::string group = *parent + "/oneq-" + random_hex(8);
  try {
    write_file(note, group, 0600);
    make_folder(group, 0755);
    write_file(group + "/cgroup.procs", "0", 0644);
  } catch (const std::system_error& error) {
    log("a supervisor runs without a cgroup: {}", error.what());
  }
}

void destroy_control_group(const std::string& note) {
  const std::optional<std::string> group = read_file_if_present(note);
  if (!group) return;
  write_all(Descriptor(::open((*group + "/cgroup.kill").c_str(), O_WRONLY | O_CLOEXEC)).get(), "1");
  for (int tries = 0; ::rmdir(group->c_str()) != 0 && errno == EBUSY && tries < 200; ++tries)
    std::this_thread::sleep_for(Milliseconds{1});
  ::unlink(note.c_str());
}

}  // namespace oneq
