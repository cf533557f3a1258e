#include "daemon/agent/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "daemon/agent/attempt.hpp"
#include "daemon/agent/control_group.hpp"
#include "daemon/io/log.hpp"
#include "daemon/io/process.hpp"
#include "encoding/tokens.hpp"

namespace oneq {
namespace {

class Supervisor final : public Supervision {
 public:
  Supervisor(const Home& home, Descriptor agent, Descriptor listener, Descriptor record)
      : home_(home), agent_(std::move(agent)), listener_(std::move(listener)), record_(std::move(record)) {
    ::setsid();
    ::prctl(PR_SET_NAME, "oneq-supervisor");
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    ::umask(022);
    restore_open_file_limit();
    // Blocked rather than ignored, because a job would inherit what is ignored.
    sigset_t signals;
    ::sigfillset(&signals);
    ::sigprocmask(SIG_SETMASK, &signals, nullptr);
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGCHLD);
    children_ = Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  void run() {
    while (std::optional<Message> message = agent_ ? agent_.receive() : std::nullopt) {
      if (auto* launch = std::get_if<Launch>(&*message)) supervise(std::move(*launch));
    }
  }

  BlockingLink& agent() override { return agent_; }

  void note_progress(const Progress& progress) override {
    if (std::exchange(progress_, progress).session != progress.session) record_progress();
    agent_.send(progress);
  }

  void wait(std::vector<pollfd> descriptors, std::optional<Instant> deadline) override {
    if (pass_on_messages()) return;
    descriptors.push_back({children_.get(), POLLIN});
    descriptors.push_back({agent_ ? agent_.descriptor() : listener_.get(), POLLIN});
    std::int64_t timeout = -1;
    if (deadline) {
      const auto left = std::chrono::ceil<Milliseconds>(*deadline - std::chrono::steady_clock::now());
      timeout = std::clamp<std::int64_t>(left.count(), 0, std::numeric_limits<int>::max());
    }
    ::poll(descriptors.data(), descriptors.size(), static_cast<int>(timeout));
    signalfd_siginfo ignored{};
    if (::read(children_.get(), &ignored, sizeof ignored) < 0 && errno != EAGAIN) fail("cannot wait for the job");
    if (descriptors.back().revents == 0) return;
    if (!agent_) {
      agent_ = BlockingLink(Descriptor(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
      agent_.send(progress_);
    } else if (agent_.fill()) {
      pass_on_messages();
    } else {
      agent_ = {};
    }
  }

 private:
  void supervise(Launch launch) {
    progress_ = {launch.key};
    Report report{.key = launch.key, .ended = current_time()};
    const bool is_provisional = launch.is_provisional;
    attempt_.emplace(std::move(launch), home_, *this);
    if (is_provisional && !await_commit()) return attempt_.reset();
    if (record_progress()) {
      report = attempt_->run();
    } else {
      report.outcome = {.cause = Outcome::Cause::node_failed, .message = "the node's disk: " + error_text(errno)};
    }
    attempt_.reset();
    write_record(report);
    agent_.send(report);
  }

  /// If the agent goes first, no trace of the run is left, and a server that has committed it launches it again.
  bool await_commit() {
    std::optional<Message> word = agent_.receive();
    return word && std::holds_alternative<Proceed>(*word);
  }

  bool pass_on_messages() {
    bool any = false;
    while (std::optional<Message> message = agent_.buffered()) {
      attempt_->handle(std::move(*message));
      any = true;
    }
    return any;
  }

  bool record_progress() {
    Progress progress = progress_;
    progress.workspace = attempt_->workspace().paths();
    return write_record(progress);
  }

  /// Not synced: it only has to survive processes. After a reboot the run counts as lost.
  bool write_record(const Message& message) {
    const std::string bytes = frame(message);
    return ::pwrite(record_.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes);
  }

  const Home& home_;
  BlockingLink agent_;
  Descriptor listener_;
  Descriptor record_;
  Descriptor children_;
  Progress progress_;
  std::optional<Attempt> attempt_;
};

void close_all_but(const std::set<int>& kept) {
  unsigned first = STDERR_FILENO + 1;
  for (const int descriptor : kept) {
    if (static_cast<unsigned>(descriptor) > first) ::close_range(first, descriptor - 1, 0);
    first = descriptor + 1;
  }
  ::closefrom(static_cast<int>(first));
}

}  // namespace

SupervisorFiles::SupervisorFiles(const Home& home, std::uint32_t number)
    : socket(fmt::format("{}/{}.sock", home.agent_folder(), number)),
      record(fmt::format("{}/{}.run", home.agent_folder(), number)),
      group(fmt::format("{}/{}.cgroup", home.agent_folder(), number)) {}

std::vector<std::uint32_t> SupervisorFiles::all(const Home& home) {
  std::vector<std::uint32_t> numbers;
  std::error_code never_made;
  for (const auto& entry : std::filesystem::directory_iterator(home.agent_folder(), never_made)) {
    if (entry.path().extension() == ".run") numbers.push_back(std::stoul(entry.path().stem()));
  }
  return numbers;
}

std::optional<Message> SupervisorFiles::read_record() const {
  FrameReader reader;
  reader.append(read_file_if_present(record).value_or(""));
  try {
    return reader.next();
  } catch (const encoding::Malformed&) {
    return std::nullopt;  // torn by a power cut
  }
}

void SupervisorFiles::remove() const {
  ::unlink(socket.c_str());
  ::unlink(record.c_str());
  destroy_control_group(group);
}

Descriptor start_supervisor(const Home& home, const SupervisorFiles& files) {
  auto [near_end, far_end] = socket_pair();
  Descriptor record = open_file(files.record, O_WRONLY | O_CREAT | O_TRUNC);
  Descriptor listener = listen_on(files.socket, 0600);
  const pid_t child = ::fork();
  if (child < 0) fail("cannot start a supervisor");
  if (child > 0) return std::move(near_end);
  try {
    close_all_but({far_end.get(), listener.get(), record.get()});
    enter_own_control_group(files.group);
    Supervisor(home, std::move(far_end), std::move(listener), std::move(record)).run();
  } catch (const std::exception& error) {
    log_problem("a supervisor failed: {}", error.what());
  }
  ::_exit(0);
}

void end_all_attempts(const Home& home) {
  std::vector<BlockingLink> links;
  for (const std::uint32_t number : SupervisorFiles::all(home)) {
    BlockingLink& link = links.emplace_back(connect_to(SupervisorFiles(home, number).socket));
    link.send(StopRun{.termination = Termination{}});
  }
  for (BlockingLink& link : links) {
    constexpr int patience_ms = 5000;
    pollfd readable{link.descriptor(), POLLIN};
    bool ended = !link;
    while (!ended && ::poll(&readable, 1, patience_ms) > 0 && link.fill()) {
      while (const auto message = link.buffered()) ended = std::holds_alternative<Report>(*message);
    }
  }
}

}  // namespace oneq
