#pragma once

#include <sys/stat.h>

#include "protocol/messages.hpp"

namespace oneq {

/// Writes to a command's streams, each byte once however often the link breaks.
class Printer {
 public:
  static void print(int stream, std::string_view text);
  void print_once(const Data& data);
  void print_rest(const ShowFile& show);

 private:
  /// The sequence number of each channel's last output.
  std::map<std::uint64_t, std::uint64_t> sequences_;
  /// How much has come on channels, by stream.
  std::map<int, off_t> sizes_;
  struct stat last_file_ {};
};

}  // namespace oneq
