#include "base/folders.hpp"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/system.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

constexpr std::string_view on_network = "net";

/// Any other kind is taken to come from a server.
constexpr std::array<long, 9> local_file_systems{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                                                 TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                                 RAMFS_MAGIC,      SQUASHFS_MAGIC,        0x2fc12fc1 /* ZFS */};

}  // namespace

std::optional<std::string> folder_signature(const std::string& path) {
  struct stat folder {};
  struct statfs system {};
  if (::stat((path + "/").c_str(), &folder) != 0 || ::statfs(path.c_str(), &system) != 0) return std::nullopt;
  if (!contains(local_file_systems, system.f_type)) return fmt::format("{:x} {}", folder.st_ino, on_network);
  return fmt::format("{:x} {:.8}{:x}", folder.st_ino, boot_id(), folder.st_dev);
}

bool is_same_folder(const std::string& signature, const std::string& other) {
  const auto [inode, place] = cut(signature, ' ');
  const auto [other_inode, other_place] = cut(other, ' ');
  if (place == on_network && other_place == on_network) return true;
  // One of the two hosts may be the other's file server.
  return inode == other_inode && (place == other_place || place == on_network || other_place == on_network);
}

const std::string& boot_id() {
  static const std::string id(trim(read_file("/proc/sys/kernel/random/boot_id")));
  return id;
}

}  // namespace oneq
