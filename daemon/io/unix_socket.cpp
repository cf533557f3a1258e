#include <sys/socket.h>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>

#include "daemon/io/connection.hpp"
#include "daemon/io/engine.hpp"

namespace oneq {

namespace asio = boost::asio;
using boost::system::error_code;

namespace {

class UnixTransport final : public Transport {
 public:
  UnixTransport(Loop& loop, Descriptor connected)
      : socket_(loop.engine().context, asio::local::stream_protocol(), connected.release()) {}

  void open(Done done) override { done({}, 0); }
  void read(std::span<char> block, Done done) override {
    socket_.async_read_some(asio::buffer(block.data(), block.size()), Telling{std::move(done)});
  }
  void write(std::string_view bytes, Done done) override {
    asio::async_write(socket_, asio::buffer(bytes), Telling{std::move(done)});
  }
  void close() override {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  struct Telling {
    void operator()(const error_code& error, std::size_t size) const { done(error ? error.message() : "", size); }
    Done done;
  };

  asio::local::stream_protocol::socket socket_;
};

}  // namespace

std::unique_ptr<Transport> unix_transport(Loop& loop, Descriptor socket) {
  return std::make_unique<UnixTransport>(loop, std::move(socket));
}

std::unique_ptr<Watch> accept_users(Loop& loop, Descriptor listener, std::function<void(Descriptor, uid_t)> action) {
  return std::make_unique<Watch>(loop, std::move(listener), [action = std::move(action)](int listening) {
    // Only so many at a time, so that a flood of them holds up nothing else.
    for (int taken = 0; taken < 64; ++taken) {
      Descriptor socket(::accept4(listening, nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket) return;
      ucred peer{};
      socklen_t size = sizeof peer;
      if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) action(std::move(socket), peer.uid);
    }
  });
}

}  // namespace oneq
