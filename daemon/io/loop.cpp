#include "daemon/io/loop.hpp"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include "encoding/tokens.hpp"

namespace oneq {

namespace asio = boost::asio;
using boost::system::error_code;

struct Loop::Engine {
  asio::io_context context{1};
  std::optional<asio::signal_set> signals;
};

Loop::Loop() : engine_(std::make_unique<Engine>()) {}
Loop::~Loop() = default;
void Loop::run() { engine_->context.run(); }
void Loop::stop() { engine_->context.stop(); }
void Loop::post(std::function<void()> action) { asio::post(engine_->context, std::move(action)); }

void Loop::on_termination(std::function<void()> action) {
  engine_->signals.emplace(engine_->context, SIGTERM, SIGINT)
      .async_wait([action = std::move(action)](const error_code& error, int /*signal*/) {
        if (!error) action();
      });
}

struct Timer::Engine {
  asio::steady_timer timer;
  std::function<void()> action;
  /// A wait that has already expired cannot be cancelled, so each setting has a number.
  std::uint64_t setting = 0;
};

Timer::Timer(Loop& loop, std::function<void()> action)
    : engine_(std::make_shared<Engine>(Engine{asio::steady_timer(loop.engine().context), std::move(action)})) {}

Timer::~Timer() { ++engine_->setting; }

void Timer::fire_in(Milliseconds delay) {
  engine_->timer.expires_after(delay);
  engine_->timer.async_wait([weak = std::weak_ptr(engine_), setting = ++engine_->setting](const error_code& /*error*/) {
    if (const auto engine = weak.lock(); engine && engine->setting == setting) engine->action();
  });
}

void Timer::cancel() {
  ++engine_->setting;
  engine_->timer.cancel();
}

struct Watch::Engine : std::enable_shared_from_this<Engine> {
  Engine(Loop& loop, Descriptor watched, std::function<void(int)> on_readable)
      : descriptor(loop.engine().context, watched.release()), action(std::move(on_readable)) {
    descriptor.non_blocking(true);
  }

  void wait() {
    descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                          [self = shared_from_this()](const error_code& error) {
                            if (!error && self->descriptor.is_open()) self->action(self->descriptor.native_handle());
                            if (!error && self->descriptor.is_open()) self->wait();
                          });
  }

  asio::posix::stream_descriptor descriptor;
  std::function<void(int)> action;
};

Watch::Watch(Loop& loop, Descriptor descriptor, std::function<void(int)> action)
    : engine_(std::make_shared<Engine>(loop, std::move(descriptor), std::move(action))) {
  engine_->wait();
}

Watch::~Watch() {
  error_code ignored;
  engine_->descriptor.close(ignored);
}

struct Connection::Engine : std::enable_shared_from_this<Engine> {
  Engine(Loop& loop, Descriptor connected, Handlers callbacks)
      : socket(loop.engine().context, asio::local::stream_protocol(), connected.release()),
        handlers(std::move(callbacks)) {}

  void read() {
    socket.async_read_some(asio::buffer(block), [self = shared_from_this()](const error_code& error, std::size_t size) {
      const bool healthy = !error && self->deliver(size);
      if (self->socket.is_open()) healthy ? self->read() : self->handlers.closed();
    });
  }

  bool deliver(std::size_t size) {
    reader.append({block.data(), size});
    while (socket.is_open()) {
      std::optional<Message> message;
      try {
        message = reader.next();
      } catch (const encoding::Malformed&) {
        return false;
      }
      if (!message) break;
      handlers.message(std::move(*message));
    }
    return true;
  }

  void write() {
    writing = std::exchange(queued, {});
    asio::async_write(socket, asio::buffer(writing), [self = shared_from_this()](const error_code& error, std::size_t) {
      if (error || !self->socket.is_open()) return;  // the reader notices a closed socket
      self->writing.clear();
      if (!self->queued.empty()) return self->write();
      if (self->handlers.drained) self->handlers.drained();
    });
  }

  asio::local::stream_protocol::socket socket;
  Handlers handlers;
  FrameReader reader;
  std::array<char, 8192> block;
  std::string writing;
  std::string queued;
};

Connection::Connection(Loop& loop, Descriptor socket, Handlers handlers)
    : engine_(std::make_shared<Engine>(loop, std::move(socket), std::move(handlers))) {
  engine_->read();
}

Connection::~Connection() {
  error_code ignored;
  engine_->socket.close(ignored);
}

void Connection::send_frames(std::string_view frames) {
  engine_->queued += frames;
  if (engine_->writing.empty() && !engine_->queued.empty()) engine_->write();
}

}  // namespace oneq
