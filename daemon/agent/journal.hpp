#pragma once

#include "base/home.hpp"
#include "protocol/framing.hpp"

namespace oneq {

/// The latest launches and ends on this machine, for a server that has been restored from a backup older than they.
class Journal {
 public:
  explicit Journal(const Home& home);

  void note_launch(const RunKey& key, std::string dossier);
  void note_end(const Report& report);
  /// The frames, oldest first.
  [[nodiscard]] std::string contents() const;

 private:
  void append(const std::string& frames);

  std::string path_;
  Descriptor file_;
  std::size_t size_ = 0;
  /// The frames of runs that have not ended, which are never dropped.
  std::map<RunKey, std::string> open_;
};

}  // namespace oneq
