#include "daemon/agent/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "encoding/tokens.hpp"

namespace oneq {
namespace {

/// Of each of its two files.
constexpr std::size_t full_size = 6U << 20U;

}  // namespace

Journal::Journal(const Home& home) : path_(home.agent_folder() + "/journal") {
  FrameReader reader;
  reader.append(read_file_if_present(path_).value_or(""));
  try {
    for (auto length = reader.announced(); const std::optional<Message> entry = reader.next();
         length = reader.announced()) {
      size_ += sizeof(std::uint32_t) + *length;
      if (const auto* launch = std::get_if<Launch>(&*entry)) open_[launch->key] = frame(*entry);
      if (const auto* report = std::get_if<Report>(&*entry)) open_.erase(report->key);
    }
  } catch (const encoding::Malformed&) {
    // Torn by a power cut, and cut off below.
  }
  file_ = open_file(path_, O_WRONLY | O_CREAT | O_APPEND);
  if (::ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) fail("cannot write " + path_);
}

void Journal::note_launch(const RunKey& key, std::string dossier) {
  if (dossier.empty() || open_.contains(key)) return;
  const std::string entry = frame(Launch{.key = key, .dossier = std::move(dossier)});
  append(entry);
  open_[key] = entry;
}

void Journal::note_end(const Report& report) {
  if (!open_.contains(report.key)) return;
  append(frame(report));
  open_.erase(report.key);
}

void Journal::append(const std::string& frames) {
  std::string text;
  if (size_ > full_size && ::rename(path_.c_str(), (path_ + ".1").c_str()) == 0) {
    file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    size_ = 0;
    for (const auto& [key, entry] : open_) text += entry;
  }
  text += frames;
  // A full disk must leave no part of an entry behind.
  if (write_all(file_.get(), text) || ::ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) size_ += text.size();
}

std::string Journal::contents() const {
  return read_file_if_present(path_ + ".1").value_or("") + read_file_if_present(path_).value_or("");
}

}  // namespace oneq
