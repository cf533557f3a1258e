#include "daemon/io/tls.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

#include "crypto/crypto.hpp"
#include "daemon/io/tcp.hpp"

namespace oneq {
namespace {

namespace asio = boost::asio;
namespace ssl = asio::ssl;
using asio::ip::tcp;
using boost::system::error_code;

/// The kernel finds out within 15 seconds that the other end is dead or cut off, without waking either process.
void tune(tcp::socket& socket) {
  const int descriptor = socket.native_handle();
  ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  for (const auto& [level, option, value] : {std::tuple<int, int, int>(SOL_SOCKET, SO_KEEPALIVE, 1),
                                             {IPPROTO_TCP, TCP_NODELAY, 1},
                                             {IPPROTO_TCP, TCP_KEEPIDLE, 5},
                                             {IPPROTO_TCP, TCP_KEEPINTVL, 2},
                                             {IPPROTO_TCP, TCP_KEEPCNT, 5}}) {
    ::setsockopt(descriptor, level, option, &value, sizeof value);
  }
}

std::string failure_of(const error_code& error) {
  if (error == asio::error::eof || error == ssl::error::stream_truncated) return "the other end closed the connection";
  if (error.category() == asio::error::get_ssl_category() &&
      ERR_GET_REASON(error.value()) == SSL_R_CERTIFICATE_VERIFY_FAILED)
    return "that is not the server which made the token";
  return error ? error.message() : "";
}

class TlsTransport final : public Transport {
 public:
  using OnConnect = std::function<void(const tcp::endpoint&)>;

  /// With no `destinations`, the socket has been accepted.
  TlsTransport(tcp::socket socket, ssl::context& settings, Endpoints destinations = {}, OnConnect on_connect = {})
      : stream_(std::move(socket), settings),
        destinations_(std::move(destinations)),
        on_connect_(std::move(on_connect)) {}

  void open(Done done) override {
    if (destinations_.empty()) return shake_hands(ssl::stream_base::server, std::move(done));
    asio::async_connect(stream_.next_layer(), destinations_,
                        [this, done = std::move(done)](const error_code& error, const tcp::endpoint& reached) {
                          if (error) return done(failure_of(error), 0);
                          if (on_connect_) on_connect_(reached);
                          shake_hands(ssl::stream_base::client, done);
                        });
  }

  void read(std::span<char> block, Done done) override {
    stream_.async_read_some(asio::buffer(block.data(), block.size()), telling(std::move(done)));
  }

  void write(std::string_view bytes, Done done) override {
    asio::async_write(stream_, asio::buffer(bytes), telling(std::move(done)));
  }

  void close() override {
    error_code ignored;
    stream_.next_layer().close(ignored);
  }

  /// The probes of `tune` are not sent while data is unacknowledged.
  void expect_eager_reader() override {
    const unsigned milliseconds = 15'000;
    ::setsockopt(stream_.next_layer().native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds,
                 sizeof milliseconds);
  }

 private:
  static std::function<void(const error_code&, std::size_t)> telling(Done done) {
    return [done = std::move(done)](const error_code& error, std::size_t size) { done(failure_of(error), size); };
  }

  void shake_hands(ssl::stream_base::handshake_type side, Done done) {
    tune(stream_.next_layer());
    stream_.async_handshake(side, [done = std::move(done)](const error_code& error) { done(failure_of(error), 0); });
  }

  ssl::stream<tcp::socket> stream_;
  Endpoints destinations_;
  OnConnect on_connect_;
};

}  // namespace

struct TlsListener::Engine {
  ssl::context settings{ssl::context::tlsv13_server};
  std::optional<TcpListener> listener;
};

TlsListener::TlsListener(Loop& loop, const std::string& address, const std::string& identity, OnAccept on_accept)
    : engine_(std::make_shared<Engine>()) {
  engine_->settings.use_certificate(asio::buffer(identity), ssl::context::pem);
  engine_->settings.use_private_key(asio::buffer(identity), ssl::context::pem);
  ::SSL_CTX_set_num_tickets(engine_->settings.native_handle(), 0);
  engine_->listener.emplace(loop, address, [this, on_accept = std::move(on_accept)](tcp::socket socket) {
    error_code error;
    const std::string peer = address_text(socket.remote_endpoint(error).address());
    if (!error) on_accept(std::make_unique<TlsTransport>(std::move(socket), engine_->settings), peer);
  });
}

TlsListener::~TlsListener() = default;

std::string TlsListener::address() const { return engine_->listener->address(); }

struct TlsDialer::Engine {
  explicit Engine(Loop& loop) : context(loop.engine().context) {}

  asio::io_context& context;
  ssl::context settings{ssl::context::tlsv13_client};
  tcp::endpoint reached;
};

TlsDialer::TlsDialer(Loop& loop, const std::string& fingerprint) : engine_(std::make_shared<Engine>(loop)) {
  engine_->settings.set_verify_mode(ssl::verify_peer);
  engine_->settings.set_verify_callback([fingerprint](bool /*by_authority*/, ssl::verify_context& peer) {
    unsigned char* bytes = nullptr;
    const int size = ::i2d_X509(::X509_STORE_CTX_get0_cert(peer.native_handle()), &bytes);
    const bool expected =
        size > 0 && digest({reinterpret_cast<char*>(bytes), static_cast<std::size_t>(size)}) == fingerprint;
    OPENSSL_free(bytes);
    return expected;
  });
}

TlsDialer::~TlsDialer() = default;

std::unique_ptr<Transport> TlsDialer::dial(const std::string& address) {
  return std::make_unique<TlsTransport>(
      tcp::socket(engine_->context), engine_->settings, resolve(engine_->context, address),
      [engine = engine_](const tcp::endpoint& reached) { engine->reached = reached; });
}

std::unique_ptr<Transport> TlsDialer::dial_again() {
  return std::make_unique<TlsTransport>(tcp::socket(engine_->context), engine_->settings, Endpoints{engine_->reached});
}

}  // namespace oneq
