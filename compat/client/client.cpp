#include "compat/client/client.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <ctime>
#include <thread>

#include "base/home.hpp"
#include "compat/client/helpers.hpp"
#include "compat/client/reading.hpp"
#include "compat/client/streams.hpp"
#include "compat/dialects.hpp"
#include "compat/pbs/extras.hpp"
#include "encoding/encoding.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

using namespace std::chrono_literals;

/// How long a submission whose reply was lost waits for the server to come back.
constexpr Seconds restart_patience = 60s;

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
  const bool asks_about_itself =
      !call.arguments.empty() && contains(std::array{"--help", "-help", "--version"}, call.arguments[0]);
  return contains(std::array{"qsub", "qrsh", "qlogin"}, call.command) && !asks_about_itself &&
         !(call.command == "qrsh" && contains(call.arguments, "-inherit"));
}

bool starts_tasks(const Invocation& call) {
  return contains(std::array{"pbsdsh", "pbs_tmrsh", "qrsh", "oneq deliver"}, call.command) && !call.submission;
}

class Conversation {
 public:
  explicit Conversation(Invocation call) : call_(std::move(call)), home_(Home::for_commands()) {}

  int run() {
    Seconds patience{0};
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
      link_ = BlockingLink(connect_to(home_.socket()));
      if (!link_ && errno != ENOENT && errno != ECONNREFUSED) fail("cannot reach the server at " + home_.socket());
      if (link_ && converse()) return *status_;
      // Of the other commands only a submission can be repeated safely: its key makes it count once.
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
    if (trouble_.empty())
      refuse("no oneq server is running in {}; start one with `oneq up`, or set ONEQ_HOME", home_.path);
    refuse("{}{}", trouble_, call_.submission ? "; when it is back, see with qstat whether the job exists" : "");
  }

  /// False if the server went away first.
  bool converse() {
    trouble_.clear();
    link_.send(call_);
    while (!status_ && trouble_.empty()) {
      if (const std::optional<Message> message = link_.buffered()) {
        handle(*message);
        continue;
      }
      if (sender_) sender_->serve_until_readable(link_);
      if (!link_.fill()) trouble_ = "the server went away";
    }
    return status_.has_value();
  }

  void handle(const Message& message) {
    std::visit(Overloaded{[&](const Output& output) { print(output.stream, output.text); },
                          [&](const Finished& finished) { status_ = finished.status; },
                          [&](const Need& need) {
                            call_.supplied[need.name] = fetch(need);
                            link_.send(call_);
                          },
                          [&](const Accepted& accepted) {
                            outlasts_server_ = true;
                            if (call_.submission) call_.submission->accepted = accepted.job;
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
                            if (std::exchange(printed_[data.channel], data.sequence) != data.sequence)
                              print(data.stream, data.bytes);
                            link_.send(Received{data.channel, data.sequence});
                          },
                          [&](const Received& receipt) {
                            if (sender_) sender_->take_receipt(link_, receipt.sequence);
                          },
                          [&](const Closed& /*closed*/) { sender_.reset(); }, [](const auto& /*not for a command*/) {}},
               message);
  }

  static void print(int stream, const std::string& text) {
    if (!write_all(stream, text) && stream == STDOUT_FILENO) fail("cannot write the output");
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
  BlockingLink link_;
  std::optional<StreamSender> sender_;
  std::optional<int> status_;
  /// Why the last try came to nothing.
  std::string trouble_;
  bool outlasts_server_ = false;
  /// The sequence number of each channel's last output.
  std::map<std::uint64_t, std::uint64_t> printed_;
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
  // A dash pasted from a web page.
  for (std::string& argument : call.arguments) {
    if (argument.starts_with("\u2013") || argument.starts_with("\u2212")) argument.replace(0, 3, "-");
  }
  if (!call.time_zone.empty()) call.utc_offset = utc_offset_at(current_time());
  return call;
}

int invoke(Invocation call) { return Conversation(std::move(call)).run(); }

}  // namespace oneq
