#include "daemon/io/user_quota.hpp"

#include <sys/socket.h>

#include "daemon/io/process.hpp"

namespace oneq {
namespace {

constexpr std::size_t most_bytes = 8 * max_frame_size;

}  // namespace

void turn_away(const Descriptor& socket, const Dismissed& reason) {
  const std::string bytes = frame(reason);
  ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

UserQuota::Ticket::~Ticket() {
  if (!use_) return;
  --use_->connections;
  use_->bytes -= held_;
}

bool UserQuota::Ticket::hold(std::size_t bytes) {
  use_->bytes = use_->bytes - held_ + bytes;
  held_ = bytes;
  return use_->bytes <= most_bytes;
}

UserQuota::UserQuota() : most_connections_(std::min<std::size_t>(10'000, open_file_limit() / 4)) {}

std::optional<UserQuota::Ticket> UserQuota::admit(const std::string& user) {
  std::shared_ptr<Use>& use = uses_[user];
  if (!use) use = std::make_shared<Use>();
  if (use->connections >= most_connections_) return std::nullopt;
  return Ticket(use);
}

std::optional<UserQuota::Ticket> UserQuota::admit(const std::string& user, const Descriptor& socket) {
  std::optional<Ticket> ticket = admit(user);
  if (!ticket) turn_away(socket, refusal());
  return ticket;
}

Dismissed UserQuota::refusal() const {
  return {fmt::format("you have {} commands connected already, which is the most for one user", most_connections_)};
}

}  // namespace oneq
