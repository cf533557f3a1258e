// For the few files that use Asio's sockets directly.
#pragma once

#include <boost/asio/ip/tcp.hpp>

#include "daemon/io/engine.hpp"

namespace oneq {

using Endpoints = std::vector<boost::asio::ip::tcp::endpoint>;

/// Of `HOST:PORT`. Refuses a host that is unknown.
Endpoints resolve(boost::asio::io_context& context, const std::string& address);
/// An IPv4 address in its own form, also where it came through an IPv6 socket.
std::string address_text(boost::asio::ip::address address);

class TcpListener {
 public:
  using OnAccept = std::function<void(boost::asio::ip::tcp::socket)>;

  TcpListener(Loop& loop, const std::string& address, OnAccept on_accept);
  ~TcpListener();

  /// With the port that was chosen, if 0 was asked for.
  [[nodiscard]] std::string address() const;

 private:
  struct Engine;
  std::shared_ptr<Engine> engine_;
};

}  // namespace oneq
