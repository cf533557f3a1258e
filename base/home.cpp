#include "base/home.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/system.hpp"

namespace oneq {
namespace {

constexpr const char* machine_home = "/var/lib/oneq";

}  // namespace

Home Home::for_server() {
  if (const std::string given = variable("ONEQ_HOME"); !given.empty()) {
    return {given.starts_with('/') ? given : std::filesystem::absolute(given).string()};
  }
  return {::geteuid() == 0 ? machine_home : variable("HOME") + "/.local/state/oneq"};
}

void Home::make() const {
  // Jobs of other users reach their files through root's.
  make_folder(path, ::geteuid() == 0 ? 0755 : 0700);
}

Home Home::for_commands() {
  Home own = for_server();
  if (!variable("ONEQ_HOME").empty() || ::access(own.socket().c_str(), F_OK) == 0) return own;
  return {machine_home};
}

std::string installed_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

std::string drmaa_library() {
  return std::filesystem::path(installed_program("../lib/libdrmaa.so.1")).lexically_normal();
}

}  // namespace oneq
