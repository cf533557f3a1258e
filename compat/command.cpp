#include "compat/command.hpp"

#include <unistd.h>

#include <ctime>

#include "base/system.hpp"
#include "compat/hosts.hpp"
#include "crypto/crypto.hpp"
#include "encoding/encoding.hpp"

namespace oneq {
namespace {

bool lists(const Names& entries, const Command& command) {
  return AccessList{true, entries}.admits(command.caller.name, command.host(), command.site().server_name);
}

}  // namespace

void Command::change_site(const std::function<void(Site&)>& change) {
  Site changed = site();
  change(changed);
  backend.apply(event::Reconfigure{.site = std::move(changed)});
}

void Command::write(int stream, fmt::string_view format, fmt::format_args arguments) {
  fmt::memory_buffer text;
  fmt::vformat_to(fmt::appender(text), format, arguments);
  print({text.data(), text.size()}, stream);
}

void Command::print(std::string_view text, int stream) {
  auto* last = replies.empty() ? nullptr : std::get_if<Output>(&replies.back());
  if (last == nullptr || last->stream != stream || last->text.size() > max_file_size) {
    last = &std::get<Output>(replies.emplace_back(Output{stream}));
  }
  last->text.append(text);
}

void Command::advise(std::string_view text) {
  if (call.wants_advice) err("{}: {}\n", call.command, text);
}

bool Command::has_done_a_slice() const {
  constexpr std::size_t slice = 1U << 16U;
  const auto* last = replies.empty() ? nullptr : std::get_if<Output>(&replies.back());
  return (last != nullptr && last->text.size() >= slice) || thought > Milliseconds{2};
}

std::string Command::time_text(Time time, const char* format) const {
  // A zone's name is a path that a user chose, so the server never loads one; it shifts by the caller's offset.
  static const std::string own_zone = variable("TZ");
  const bool shifted = call.utc_offset && call.time_zone != own_zone;
  const std::time_t seconds = unix_time(time + (shifted ? *call.utc_offset : Seconds{0}));
  // Listings print the same second over and over.
  thread_local std::tuple<std::time_t, bool, const char*, std::string> last;
  auto& [last_seconds, last_shifted, last_format, text] = last;
  if (std::tie(last_seconds, last_shifted, last_format) != std::tie(seconds, shifted, format)) {
    std::tm parts{};
    std::array<char, 64> buffer{};
    std::strftime(buffer.data(), buffer.size(), format,
                  shifted ? ::gmtime_r(&seconds, &parts) : ::localtime_r(&seconds, &parts));
    last = {seconds, shifted, format, buffer.data()};
  }
  return text;
}

const std::string& Command::supplied(Need need) {
  const std::string* text = find_in(call.supplied, need.name);
  if (text == nullptr) throw std::move(need);
  return *text;
}

Settings Command::environment() {
  return decode<Settings>(supplied({Need::Kind::environment, std::string(supplied_environment)}));
}

bool Command::is_on_admin_host() const {
  return remote_host.empty() || is_listed_host(state(), admin_hosts, remote_host);
}

bool Command::is_manager() const {
  return (caller.uid == 0 || caller.uid == ::geteuid() || lists(site().managers, *this)) && is_on_admin_host();
}

bool Command::is_operator() const {
  return is_manager() ||
         ((lists(site().operators, *this) || lists(site().policy.operators, *this)) && is_on_admin_host());
}

void Command::refuse_without(std::string_view role) const {
  refuse(Refusal::Kind::forbidden, "{} must be {} for this{}", caller.name, role,
         is_on_admin_host() ? "" : fmt::format(", and {} is no admin host", remote_host));
}

bool Command::may_see(const Job& job) const {
  if (job.demand->owner == caller.name) return true;
  return setting_or(site().options, "query_other_jobs") != "False" || is_operator();
}

void Command::require_manager() const {
  if (!is_manager()) refuse_without("a manager");
}

void Command::require_operator() const {
  if (!is_operator()) refuse_without("an operator or a manager");
}

void Command::require_right_to(Hold hold) const {
  if (hold == Hold::system) require_manager();
  if (hold == Hold::operators) require_operator();
}

void Command::require_control_of(const Job& job) const {
  if (job.demand->owner == caller.name || is_operator()) return;
  refuse(Refusal::Kind::forbidden, "job {} belongs to {}", number(job.id), job.demand->owner);
}

void Command::afterwards(std::function<void(Command&)> action) {
  then([action = std::move(action)](Command& command) {
    action(command);
    return Next::done;
  });
}

void Command::await_channels() {
  then([](Command& command) { return command.channels.empty() ? Next::done : Next::wait; });
}

std::uint64_t Command::channel_of_task(std::uint64_t ordinal) const {
  // The same when the command is repeated, and not for anybody else to guess. An interactive job's is its id.
  const std::string sum = digest(fmt::format("{} {} {}", caller.name, call.key, ordinal));
  return std::stoull(sum.substr(0, 15), nullptr, 16) | (1ULL << 62U);
}

void Command::signal_task(const RunKey& key, const std::string& agent, int signal) {
  orders.emplace_back(agent, SignalTask{key, channel_of_task(1), signal});
}

void Command::start_task(StartTask task, const std::string& agent, OnClosed on_closed) {
  const std::uint64_t channel = channel_of_task(++tasks_started_);
  if (tasks_started_ == 1) replies.emplace_back(Accepted{task.key.job});
  watched = task.key.job;
  task.program.channel = channel;
  channels[channel] = std::move(on_closed);
  openings.push_back({channel, task.key, agent, std::move(task)});
}

void Command::examine(const std::string& agent, Names users, OnClosed on_closed) {
  const std::uint64_t channel = channel_of_task(++tasks_started_);
  channels[channel] = std::move(on_closed);
  openings.push_back({channel, {}, agent, Examination{channel, now, std::move(users)}});
}

void Command::close_channel(const Closed& closed) {
  const auto entry = channels.extract(closed.channel);
  if (channels.empty()) replies.emplace_back(closed);
  entry.mapped()(*this, closed.outcome);
}

}  // namespace oneq
