#include "daemon/agent/credentials.hpp"

#include <unistd.h>

#include "base/system.hpp"
#include "model/token_text.hpp"

namespace oneq {
namespace {

std::string key_path(const Home& home) { return home.agent_folder() + "/key"; }

std::optional<Credentials> stored_credentials(const Home& home) {
  const Names words = split(read_file_if_present(key_path(home)).value_or(""), " \n");
  if (words.size() != 4) return std::nullopt;
  return Credentials{words[0], words[1], words[2], std::stoull(words[3])};
}

}  // namespace

Credentials Credentials::of(const Home& home, const std::string& wanted_name, const std::string& token) {
  const std::optional<Credentials> stored = stored_credentials(home);
  const std::string cluster = token.empty() ? "" : TokenText::parse(token).fingerprint;
  if (stored && stored->epoch != 0) {
    if (!wanted_name.empty() && !same_host(wanted_name, stored->name))
      refuse("{} has joined as {}; give {} an ONEQ_HOME of its own", home.path, stored->name, wanted_name);
    if (!cluster.empty() && cluster != stored->fingerprint)
      refuse("this machine belongs to another cluster than the token does; to leave that, remove {}",
             home.agent_folder());
    return *stored;
  }
  if (cluster.empty()) refuse("this machine has not joined yet, so it needs --token-file");
  // The server may know the key of an earlier try whose answer was lost.
  Credentials made{wanted_name.empty() ? host_name() : wanted_name, stored ? stored->key : random_hex(32), cluster};
  made.save(home);
  return made;
}

void Credentials::forget(const Home& home) { ::unlink(key_path(home).c_str()); }

void Credentials::save(const Home& home) const {
  replace_file(key_path(home), fmt::format("{} {} {} {}\n", name, key, fingerprint, epoch));
}

}  // namespace oneq
