#include "base/system.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>
#include <thread>

#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

/// Calls `bind` or `connect`, reaching a long path through its folder's descriptor.
int at_address(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket, std::string path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Descriptor folder;
  if (path.size() >= sizeof address.sun_path) {
    const std::size_t slash = path.rfind('/');
    folder = Descriptor(::open(path.substr(0, slash).c_str(), O_PATH | O_CLOEXEC));
    if (!folder) return -1;
    path = fmt::format("/proc/self/fd/{}{}", folder.get(), path.substr(slash));
  }
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

Descriptor new_socket() {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) fail("cannot make a socket");
  return socket;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ < 0) return;
  const int pending = errno;
  ::close(number_);
  errno = pending;
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot make a pipe");
  read_end = Descriptor(ends[0]);
  write_end = Descriptor(ends[1]);
}

void fail(const std::string& action) { throw std::system_error(errno, std::generic_category(), action); }

std::string error_text(int code) { return std::generic_category().message(code); }

Time current_time() { return std::chrono::floor<Milliseconds>(std::chrono::system_clock::now()); }

Seconds utc_offset_at(Time time) {
  const std::time_t seconds = unix_time(time);
  std::tm local{};
  return Seconds{::localtime_r(&seconds, &local)->tm_gmtoff};
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Settings current_environment() {
  Settings all;
  for (char** entry = environ; *entry != nullptr; ++entry) all.emplace(cut(*entry, '='));
  return all;
}

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

std::string current_folder() {
  const std::unique_ptr<char, decltype(&std::free)> folder(::get_current_dir_name(), &std::free);
  if (!folder) fail("cannot tell the current folder");
  return folder.get();
}

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (::getrandom(random.data(), bytes, 0) < 0) fail("cannot get random bytes");
  return fmt::format("{:02x}", fmt::join(random, ""));
}

Descriptor open_file(const std::string& path, int flags, mode_t mode) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) fail("cannot open " + path);
  return file;
}

std::string read_all(int descriptor, const std::string& name) {
  std::string text;
  std::array<char, 8192> block;
  while (const ssize_t got = ::read(descriptor, block.data(), block.size())) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail("cannot read " + name);
    text.append(block.data(), static_cast<std::size_t>(got));
    if (text.size() > max_file_size) refuse("{} is larger than the limit of {} MB", name, max_file_size >> 20U);
  }
  return text;
}

std::string start_of_file(const Descriptor& file) {
  std::string text(std::clamp<off_t>(::lseek(file.get(), 0, SEEK_END), 0, max_excerpt_size), '\0');
  text.resize(std::max<ssize_t>(::pread(file.get(), text.data(), text.size(), 0), 0));
  return text;
}

std::string read_file(const std::string& path) { return read_all(open_file(path, O_RDONLY).get(), path); }

std::optional<std::string> read_file_if_present(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file) return read_all(file.get(), path);
  if (errno != ENOENT && errno != ENOTDIR) fail("cannot open " + path);
  return std::nullopt;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

void write_file(const std::string& path, std::string_view bytes, mode_t mode) {
  if (!write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode).get(), bytes)) fail("cannot write " + path);
}

void replace_file(const std::string& path, std::string_view bytes) {
  const std::filesystem::path target = std::filesystem::weakly_canonical(path);
  const std::string draft = target.string() + ".oneq-new";
  struct stat before {};
  const mode_t mode = ::stat(target.c_str(), &before) == 0 ? before.st_mode & ALLPERMS : 0644;
  const Descriptor file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC, mode);
  if (::fchmod(file.get(), mode) != 0 || !write_all(file.get(), bytes) || ::fsync(file.get()) != 0 ||
      ::rename(draft.c_str(), target.c_str()) != 0 || ::fsync(open_file(target.parent_path(), O_RDONLY).get()) != 0) {
    fail("cannot write " + path);
  }
}

void make_folder(const std::string& path, mode_t mode) {
  if (std::filesystem::create_directories(path) && ::chmod(path.c_str(), mode) != 0) fail("cannot set up " + path);
}

Descriptor memory_file(std::string_view bytes) {
  Descriptor file(::memfd_create("oneq", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), bytes) || ::lseek(file.get(), 0, SEEK_SET) != 0) fail("cannot hold a text");
  return file;
}

bool lock_file(const Descriptor& file, Milliseconds patience) {
  constexpr Milliseconds pause{5};
  for (; ::flock(file.get(), LOCK_EX | LOCK_NB) != 0; patience -= pause) {
    if (patience <= Milliseconds{0}) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

std::vector<char*> pointers_to(const Names& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Descriptor connect_to(const std::string& path) {
  Descriptor socket = new_socket();
  return at_address(::connect, socket, path) == 0 ? std::move(socket) : Descriptor();
}

Descriptor listen_on(const std::string& path, mode_t mode) {
  Descriptor socket = new_socket();
  ::unlink(path.c_str());
  if (at_address(::bind, socket, path) != 0 || ::chmod(path.c_str(), mode) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    fail("cannot listen on " + path);
  }
  return socket;
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail("cannot make a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace oneq
