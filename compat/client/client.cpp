#include "compat/client/client.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <unistd.h>

#include <ctime>
#include <thread>

#include "base/home.hpp"
#include "compat/client/helpers.hpp"
#include "compat/client/printer.hpp"
#include "compat/client/reading.hpp"
#include "compat/client/streams.hpp"
#include "compat/dialects.hpp"
#include "compat/mpi.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/sge/extras.hpp"
#include "encoding/encoding.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

using namespace std::chrono_literals;

std::optional<Dialect> dialect_asked_for() {
  // The kernel keeps the path that was executed, before links are followed.
  const std::string_view path =
      reinterpret_cast<const char*>(::getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  for (const DialectFacts& each : dialects) {
    if (path.find(fmt::format("/oneq/{}/bin/", each.name)) != std::string_view::npos) return each.dialect;
  }
  const std::string name = variable("ONEQ_DIALECT");
  if (name.empty()) return std::nullopt;
  return at_place("ONEQ_DIALECT", [&] { return parse_dialect(name); });
}

bool submits_a_job(const Invocation& call) {
  return contains(std::array{"qsub", "qrsh", "qlogin"}, call.command) &&
         !(call.command == "qrsh" && contains(call.arguments, "-inherit"));
}

bool starts_tasks(const Invocation& call) {
  return (call.command == remote_shell_name ||
          contains(std::array{"pbsdsh", "pbs_tmrsh", "qrsh", "oneq deliver", "oneq tm"}, call.command)) &&
         !call.submission;
}

/// Torque's `qdel -b`. The server reads all other flags, and refuses this one in other dialects.
Seconds patience_of_qdel(const Names& arguments) {
  const auto flag = std::ranges::find_if(arguments, [](const std::string& word) { return word.starts_with("-b"); });
  if (flag == arguments.end()) return 0s;
  const std::string value = *flag == "-b" && flag + 1 != arguments.end() ? flag[1] : flag->substr(2);
  return is_number(value) ? Seconds{parse_count(value)} : 0s;
}

/// Where the caller has closed one of them, the link would otherwise be taken for it.
Descriptor beyond_standard_streams(Descriptor socket) {
  if (!socket || socket.get() > STDERR_FILENO) return socket;
  return Descriptor(::fcntl(socket.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

class Conversation {
 public:
  Conversation(Invocation call, Home home, Listener listener)
      : call_(std::move(call)), home_(std::move(home)), listener_(std::move(listener)) {}

  int run() {
    Seconds patience = call_.command == "qdel" ? patience_of_qdel(call_.arguments) : 0s;
    if (submits_a_job(call_)) {
      ReadJob job = read_job(call_, home_);
      for (const std::string& line : call_.wants_advice ? job.advice : Names{}) {
        write_all(STDERR_FILENO, fmt::format("{}: {}\n", call_.command, line));
      }
      patience = Seconds{parse_count(setting_or(job.submission.description.extras, pbs::extra::wait_for_server, "0"))};
      if (job.submission.description.interactive) call_.terminal = own_terminal();
      call_.dialect = job.submission.description.dialect;
      call_.submission = std::move(job.submission);
    }
    // A parallel job must not fail because the server restarts.
    outlasts_server_ = starts_tasks(call_) && !variable(run_variable).empty();
    Clock::time_point deadline = Clock::now() + patience;
    for (Milliseconds pause = 5ms;; pause = std::min(2 * pause, 500ms)) {
      link_ = BlockingLink(beyond_standard_streams(connect_to(home_.socket())));
      if (!link_ && errno != ENOENT && errno != ECONNREFUSED)
        throw Unreachable(fmt::format("cannot reach the server at {}: {}", home_.socket(), error_text(errno)));
      if (link_ && converse()) return *status_;
      // Of the other commands only a submission can be repeated safely: its key makes it count once.
      if (link_ && !call_.submission)
        deadline = Clock::now() + (std::exchange(is_unsent_, false) ? restart_patience : 0s);
      if (link_ && call_.submission && !std::exchange(call_.submission->is_retry, true))
        deadline = Clock::now() + restart_patience;
      if ((!outlasts_server_ && Clock::now() >= deadline) ||
          (patience == 0s && ::access(home_.path.c_str(), F_OK) != 0))
        give_up();
      std::this_thread::sleep_for(pause);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[noreturn]] void give_up() const {
    if (trouble_.empty()) {
      throw Unreachable(
          fmt::format("no oneq server is running in {}; start one with `oneq up`, or set ONEQ_HOME", home_.path));
    }
    throw Unreachable(trouble_ + (call_.submission ? "; when it is back, see with qstat whether the job exists" : ""));
  }

  void await_within_patience() {
    std::array<pollfd, 2> watched{{{link_.descriptor(), POLLIN}, {listener_.interruption, POLLIN}}};
    const int limit = listener_.patience ? static_cast<int>(Milliseconds(*listener_.patience).count()) : -1;
    while (::poll(watched.data(), watched.size(), limit) < 0 && errno == EINTR) continue;
    if (watched[0].revents != 0 && watched[1].revents == 0) return;
    trouble_ = "the server does not answer";
    give_up();
  }

  /// False if the server went away first.
  bool converse() {
    trouble_.clear();
    if (const timeval limit{listener_.patience.value_or(0s).count()}; listener_.patience)
      ::setsockopt(link_.descriptor(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    link_.send(call_);
    while (!status_ && trouble_.empty()) {
      if (const std::optional<Message> message = link_.buffered()) {
        handle(*message);
        continue;
      }
      if (sender_) sender_->serve_until_readable(link_);
      if (listener_.hear) await_within_patience();
      if (!link_.fill()) trouble_ = "the server went away";
    }
    return status_.has_value();
  }

  void handle(const Message& message) {
    std::visit(Overloaded{[&](const Output& output) { print(output.stream, output.text); },
                          [&](const ShowFile& show) { printer_.print_rest(show); },
                          [&](const Finished& finished) { status_ = finished.status; },
                          [&](const Need& need) {
                            call_.supplied[need.name] = fetch(need);
                            // Nothing has been done yet, and somebody may have edited for an hour.
                            is_unsent_ = !link_.send(call_);
                          },
                          [&](const Accepted& accepted) {
                            outlasts_server_ = true;
                            if (call_.submission) note_job(accepted.job);
                          },
                          [&](const Dismissed& dismissed) {
                            if (!dismissed.for_now) refuse("{}", dismissed.reason);
                            trouble_ = dismissed.reason;
                          },
                          [&](const Attached& attached) {
                            if (!sender_) sender_.emplace(attached.raw_terminal);
                          },
                          [&](const Data& data) {
                            if (data.sequence == 0) return print(data.stream, data.bytes);
                            printer_.print_once(data);
                            link_.send(Received{data.channel, data.sequence});
                          },
                          [&](const Received& receipt) {
                            if (sender_) sender_->take_receipt(link_, receipt.sequence);
                          },
                          [&](const Closed& /*closed*/) { sender_.reset(); }, [](const auto& /*not for a command*/) {}},
               message);
  }

  void note_job(JobId id) {
    Submission& submission = call_.submission.value();
    const bool is_first_word = !std::exchange(submission.accepted, id);
    if (is_first_word && setting_or(submission.description.extras, sge::extra::synchronous) == "y")
      run_if_interrupted({installed_program("qdel"), std::to_string(number(id))});
  }

  void print(int stream, const std::string& text) const {
    if (listener_.hear) {
      listener_.hear(stream, text);
    } else {
      Printer::print(stream, text);
    }
  }

  static std::string fetch(const Need& need) {
    switch (need.kind) {
      case Need::Kind::file:
        return read_file(need.name);
      case Need::Kind::standard_input:
        return read_all(STDIN_FILENO, "the input");
      case Need::Kind::edited_text:
        return edit_text(need.text);
      case Need::Kind::environment:
        break;
    }
    return encode(current_environment());
  }

  Invocation call_;
  Home home_;
  Listener listener_;
  Printer printer_;
  BlockingLink link_;
  std::optional<StreamSender> sender_;
  std::optional<int> status_;
  /// Why the last try came to nothing.
  std::string trouble_;
  bool outlasts_server_ = false;
  /// The link had broken before the command, with what the server needed, was sent again.
  bool is_unsent_ = false;
};

}  // namespace

Invocation make_invocation(std::string command, Names arguments) {
  Invocation call{.version = protocol_version,
                  .command = std::move(command),
                  .arguments = std::move(arguments),
                  .dialect = dialect_asked_for(),
                  .sge_root_set = !variable("SGE_ROOT").empty(),
                  .wants_advice = ::isatty(STDERR_FILENO) != 0,
                  .time_zone = variable("TZ"),
                  .folder = current_folder(),
                  .key = random_hex(12)};
  call.wants_colour = call.command.starts_with("oneq ") && ::isatty(STDOUT_FILENO) != 0 &&
                      variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  // A dash pasted from a web page.
  for (std::string& argument : call.arguments) {
    if (call.command != "oneq tm" && (argument.starts_with("\u2013") || argument.starts_with("\u2212")))
      argument.replace(0, 3, "-");
  }
  if (!call.time_zone.empty()) call.utc_offset = utc_offset_at(current_time());
  return call;
}

int invoke(Invocation call) {
  // The TM library's tasks outlive the program that asked for them, and must not be among its children.
  if (call.command == "oneq tm" && ::daemon(1, 1) != 0) fail("cannot start a process");
  return invoke(std::move(call), Home::for_commands(), {});
}

int invoke(Invocation call, Home home, Listener listener) {
  return Conversation(std::move(call), std::move(home), std::move(listener)).run();
}

}  // namespace oneq
