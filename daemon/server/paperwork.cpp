#include "daemon/server/paperwork.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "daemon/io/log.hpp"
#include "daemon/io/process.hpp"

namespace oneq {
namespace {

void append(const std::string& path, std::string_view lines) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (!file || !write_all(file.get(), lines)) log("cannot write {}: {}", path, error_text(errno));
}

void send(const Mail& mail) {
  try {
    // Mail programs live in sbin, which a plain user's PATH lacks.
    Names words{"env", "PATH=" + variable("PATH") + ":/usr/sbin"};
    words.insert(words.end(), mail.command.begin(), mail.command.end());
    start_process(words, {memory_file(mail.text).get()});
  } catch (const std::system_error& error) {
    log("mail was not sent: {}", error.what());
  }
}

}  // namespace

void file_paperwork(const Paperwork& paperwork) {
  for (const auto& [path, lines] : paperwork.records) append(path, lines);
  std::ranges::for_each(paperwork.mail, send);
}

void complete_records(const Settings& records) {
  for (const auto& [path, lines] : records) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) continue;  // it has been rotated away
    const off_t size = ::lseek(file.get(), 0, SEEK_END);
    std::string tail(std::min<std::size_t>(lines.size(), size), '\0');
    if (::pread(file.get(), tail.data(), tail.size(), size - std::ssize(tail)) < 0) continue;
    if (tail != lines && !tail.empty()) append(path, lines);
  }
}

}  // namespace oneq
