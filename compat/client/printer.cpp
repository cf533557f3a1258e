#include "compat/client/printer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/links.hpp"
#include "protocol/framing.hpp"

namespace oneq {

void Printer::print(int stream, std::string_view text) {
  if (!write_all(stream, text) && stream == STDOUT_FILENO) fail("cannot write the output");
}

void Printer::print_once(const Data& data) {
  if (std::exchange(sequences_[data.channel], data.sequence) == data.sequence) return;
  print(data.stream, data.bytes);
  sizes_[data.stream] += std::ssize(data.bytes);
}

void Printer::print_rest(const ShowFile& show) {
  std::filesystem::path path = show.file.path;
  std::error_code unreadable;
  if (std::filesystem::is_directory(path, unreadable)) path /= show.file.name_in_folder;
  const Descriptor file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat facts {};
  if (::fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode)) return;
  if (is_same_file(std::exchange(last_file_, facts), facts)) return;
  if (facts.st_size < sizes_[show.stream]) sizes_[show.stream] = 0;  // a later run has begun it afresh
  std::array<char, max_block_size> block;
  for (off_t& offset = sizes_[show.stream];;) {
    const ssize_t got = ::pread(file.get(), block.data(), block.size(), offset);
    if (got < 0) fail("cannot read " + path.string());
    if (got == 0) return;
    print(show.stream, {block.data(), static_cast<std::size_t>(got)});
    offset += got;
  }
}

}  // namespace oneq
