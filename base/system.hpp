#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "model/units.hpp"

namespace oneq {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

struct Pipe {
  Pipe();
  Descriptor read_end;
  Descriptor write_end;
};

/// Throws the current `errno`, with what was being tried.
[[noreturn]] void fail(const std::string& action);
std::string error_text(int code);

Time current_time();
/// Of this process's time zone.
Seconds utc_offset_at(Time time);
std::string variable(const char* name);
Settings current_environment();
std::string host_name();
/// As the shell has it, symbolic links and all.
std::string current_folder();
std::string random_hex(std::size_t bytes);

/// Files and scripts larger than this are refused.
inline constexpr std::size_t max_file_size = 16U << 20U;
inline constexpr std::size_t max_excerpt_size = 1U << 20U;

Descriptor open_file(const std::string& path, int flags, mode_t mode = 0600);
std::string read_all(int descriptor, const std::string& name);
/// Up to `max_excerpt_size` of it, wherever it has been read or written up to.
std::string start_of_file(const Descriptor& file);
std::string read_file(const std::string& path);
std::optional<std::string> read_file_if_present(const std::string& path);
/// False, with `errno` set, if not everything could be written.
bool write_all(int descriptor, std::string_view bytes);
void write_file(const std::string& path, std::string_view bytes, mode_t mode);
/// Readers see the old text or the new, also after a power cut.
void replace_file(const std::string& path, std::string_view bytes);
void make_folder(const std::string& path, mode_t mode);
/// A file in memory that holds `bytes`, open at its start.
Descriptor memory_file(std::string_view bytes);
/// Takes the file's exclusive lock, waiting up to `patience` for its holder to go.
bool lock_file(const Descriptor& file, Milliseconds patience);

/// The null-terminated pointers that `exec` takes.
std::vector<char*> pointers_to(const Names& words);

/// Paths may be longer than a socket address. The descriptor is invalid, with `errno` set, if nobody listens.
Descriptor connect_to(const std::string& path);
Descriptor listen_on(const std::string& path, mode_t mode);

std::pair<Descriptor, Descriptor> socket_pair();

}  // namespace oneq
