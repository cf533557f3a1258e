#pragma once

// Several names for one file.

#include <sys/stat.h>

#include <filesystem>

namespace oneq {

/// Makes `path` a symbolic link to `target`, unless it is that already.
inline void keep_link(const std::filesystem::path& path, const std::filesystem::path& target) {
  std::error_code absent;
  if (std::filesystem::read_symlink(path, absent) == target) return;
  std::filesystem::remove(path);
  std::filesystem::create_symlink(target, path);
}

inline bool is_same_file(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

}  // namespace oneq
