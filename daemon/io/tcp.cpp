#include "daemon/io/tcp.hpp"

#include <fcntl.h>

#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

Endpoints resolve(asio::io_context& context, const std::string& address) {
  const auto [host, port] = host_and_port(address);
  error_code error;
  const auto found = tcp::resolver(context).resolve(host, port, tcp::resolver::numeric_service, error);
  if (error) refuse("{}: {}", address, error.message());
  return {found.begin(), found.end()};
}

std::string address_text(asio::ip::address address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    address = make_address_v4(asio::ip::v4_mapped, address.to_v6());
  return address.to_string();
}

struct TcpListener::Engine : std::enable_shared_from_this<Engine> {
  Engine(Loop& loop, OnAccept action)
      : acceptor(loop.engine().context), on_accept(std::move(action)), retry(loop, [this] { accept(); }) {}

  void accept() {
    acceptor.async_accept([self = shared_from_this()](const error_code& error, tcp::socket socket) {
      if (!self->acceptor.is_open()) return;
      if (error) return self->retry.fire_in(Milliseconds{100});  // such as too many open files
      self->on_accept(std::move(socket));
      self->accept();
    });
  }

  tcp::acceptor acceptor;
  OnAccept on_accept;
  Timer retry;
};

TcpListener::TcpListener(Loop& loop, const std::string& address, OnAccept on_accept)
    : engine_(std::make_shared<Engine>(loop, std::move(on_accept))) {
  try {
    engine_->acceptor = tcp::acceptor(loop.engine().context, resolve(loop.engine().context, address).front());
  } catch (const boost::system::system_error& error) {
    refuse("cannot listen on {}: {}", address, error.code().message());
  }
  ::fcntl(engine_->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  engine_->accept();
}

TcpListener::~TcpListener() {
  error_code ignored;
  engine_->acceptor.close(ignored);
}

std::string TcpListener::address() const {
  const tcp::endpoint own = engine_->acceptor.local_endpoint();
  return fmt::format(fmt::runtime(own.address().is_v6() ? "[{}]:{}" : "{}:{}"), own.address().to_string(), own.port());
}

}  // namespace oneq
