#include "compat/client/verifier.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "base/system.hpp"
#include "compat/client/helpers.hpp"
#include "compat/sge/job_parameters.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

/// A program that is spoken to in lines.
class Verifier {
 public:
  explicit Verifier(const std::string& path) {
    auto [near_end, far_end] = socket_pair();
    link_ = std::move(near_end);
    process_ = start_program({path}, far_end.get(), far_end.get());
  }
  Verifier(const Verifier&) = delete;
  Verifier& operator=(const Verifier&) = delete;
  ~Verifier() {
    constexpr int grace_ms = 1000;
    ::send(link_.get(), "QUIT\n", 5, MSG_NOSIGNAL | MSG_DONTWAIT);
    ::shutdown(link_.get(), SHUT_WR);
    pollfd hang_up{link_.get(), POLLRDHUP};
    if (::poll(&hang_up, 1, grace_ms) <= 0) ::kill(process_, SIGKILL);
  }

  void say(const std::string& line) { unsent_ += line + "\n"; }

  /// Sends what was said, and returns the next line.
  std::string hear() {
    while (!contains(heard_, '\n')) {
      pollfd ready{link_.get(), static_cast<short>(POLLIN | (unsent_.empty() ? 0 : POLLOUT))};
      if (::poll(&ready, 1, static_cast<int>(Milliseconds(patience_).count())) <= 0)
        refuse("it gave no answer in {} s; SGE_JSV_TIMEOUT sets that", patience_.count());
      if (ready.revents == POLLOUT) {
        const ssize_t sent = ::send(link_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent > 0) unsent_.erase(0, sent);
        continue;
      }
      std::array<char, 4096> block;
      const ssize_t got = ::read(link_.get(), block.data(), block.size());
      if (got <= 0) refuse("it ended without a result");
      received_ += got;
      if (received_ > max_file_size) refuse("it printed more than {} bytes", max_file_size);
      heard_.append(block.data(), got);
    }
    std::string line = heard_.substr(0, heard_.find('\n'));
    heard_.erase(0, line.size() + 1);
    return line;
  }

 private:
  const Seconds patience_{parse_count(setting_or(current_environment(), "SGE_JSV_TIMEOUT", "10"), 1)};
  Descriptor link_;
  pid_t process_ = 0;
  std::string unsent_;
  std::string heard_;
  std::size_t received_ = 0;
};

std::pair<std::string, std::string> first_word(std::string_view text) {
  const auto [word, rest] = cut(text, ' ');
  return {std::string(word), std::string(trim(rest))};
}

/// A value must not pass for further lines of the protocol.
std::string on_one_line(const std::string& value) { return replace_all(value, "\n", "\\n"); }

void describe(Verifier& verifier, const std::string& command, const Settings& parameters, const Settings& variables) {
  // This program is static, and so cannot load the directory services.
  const auto own = [](const char* flag) { return std::string(trim(run_filter({"id", flag}, "").value_or(""))); };

  verifier.say(fmt::format("PARAM VERSION 1.0\nPARAM CONTEXT client\nPARAM CLIENT {}\nPARAM USER {}\nPARAM GROUP {}",
                           command, own("-un"), own("-gn")));
  for (const auto& [name, value] : parameters) verifier.say(fmt::format("PARAM {} {}", name, on_one_line(value)));
  for (const auto& [name, value] : variables) verifier.say(on_one_line(fmt::format("ENV ADD {} {}", name, value)));
  verifier.say("BEGIN");
}

/// The reason, if the verifier rejects the job.
std::optional<std::string> verify(const std::string& path, Draft& draft, const std::string& command) {
  Settings parameters = sge::job_parameters(draft);
  Settings variables = draft.variables;
  bool wants_variables = false;
  Verifier verifier(path);
  verifier.say("START");
  for (;;) {
    const auto [verb, rest] = first_word(verifier.hear());
    const auto [subject, text] = first_word(rest);
    const auto [name, value] = first_word(text);
    if (verb == "SEND" && subject == "ENV") {
      wants_variables = true;
    } else if (verb == "STARTED") {
      describe(verifier, command, parameters, wants_variables ? variables : Settings{});
    } else if (verb == "LOG") {
      write_all(STDOUT_FILENO, text + "\n");
    } else if (verb == "PARAM") {
      parameters[subject] = text;
    } else if (verb == "ENV") {
      variables.erase(name);
      if (subject != "DEL") variables[name] = value;
    } else if (verb == "RESULT" && name.starts_with("REJECT")) {
      return value.empty() ? "the job was rejected by " + path : value;
    } else if (verb == "RESULT" && name == "CORRECT") {
      sge::set_job_parameters(draft, parameters);
      draft.variables = std::move(variables);
      return std::nullopt;
    } else if (verb == "RESULT" && name == "ACCEPT") {
      return std::nullopt;
    } else {
      refuse("it said \"{} {}\"", verb, rest);
    }
  }
}

}  // namespace

void run_verifiers(Draft& draft, const std::string& command) {
  // The command line's is first, and the site's has the last word.
  const Names paths(draft.verifiers.rbegin(), draft.verifiers.rend());
  for (const std::string& path : paths) {
    if (const auto reason = at_place("the verifier " + path, [&] { return verify(path, draft, command); }))
      refuse("Unable to run job: {}", *reason);
  }
}

}  // namespace oneq
