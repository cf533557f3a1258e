// TLS 1.3 between agents and their server. Addresses are `HOST:PORT`, with an IPv6 host in brackets.
#pragma once

#include "daemon/io/connection.hpp"

namespace oneq {

class TlsListener {
 public:
  using OnAccept = std::function<void(std::unique_ptr<Transport>, const std::string& peer_address)>;

  TlsListener(Loop& loop, const std::string& address, const std::string& identity, OnAccept on_accept);
  ~TlsListener();

  /// With the port that was chosen, if 0 was asked for.
  [[nodiscard]] std::string address() const;

 private:
  struct Engine;
  std::shared_ptr<Engine> engine_;
};

class TlsDialer {
 public:
  /// Its transports open only to the server whose certificate has this fingerprint.
  TlsDialer(Loop& loop, const std::string& fingerprint);
  ~TlsDialer();

  /// Throws if the host's name is unknown.
  std::unique_ptr<Transport> dial(const std::string& address);
  /// To where `dial` last got through, without another look-up.
  std::unique_ptr<Transport> dial_again();

 private:
  struct Engine;
  std::shared_ptr<Engine> engine_;
};

}  // namespace oneq
