#pragma once

#include <fmt/format.h>

#include <memory>

#include "protocol/framing.hpp"

namespace oneq {

/// Says why to a command that is not going to be served, without waiting for it.
void turn_away(const Descriptor& socket, const Dismissed& reason);

/// Bounds what one user's commands can hold of a daemon, so that there is always room for the others'.
class UserQuota {
  struct Use {
    std::size_t connections = 0;
    std::size_t bytes = 0;
  };

 public:
  /// One connection's part.
  class Ticket {
   public:
    explicit Ticket(std::shared_ptr<Use> use) : use_(std::move(use)) { ++use_->connections; }
    Ticket(Ticket&& other) noexcept = default;
    ~Ticket();
    /// It is gathering a message of this size, in place of any earlier one. False if that is too much.
    bool hold(std::size_t bytes);

   private:
    std::shared_ptr<Use> use_;
    std::size_t held_ = 0;
  };

  UserQuota();

  /// Empty if the user has too many connections.
  std::optional<Ticket> admit(const std::string& user);
  /// Also says so on the socket.
  std::optional<Ticket> admit(const std::string& user, const Descriptor& socket);
  [[nodiscard]] Dismissed refusal() const;

 private:
  std::size_t most_connections_;
  ByName<std::shared_ptr<Use>> uses_;
};

}  // namespace oneq
