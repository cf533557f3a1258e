#include "daemon/io/loop.hpp"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "daemon/io/engine.hpp"

namespace oneq {

namespace asio = boost::asio;
using boost::system::error_code;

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
  bool pending = false;
};

Timer::Timer(Loop& loop, std::function<void()> action)
    : engine_(std::make_shared<Engine>(Engine{asio::steady_timer(loop.engine().context), std::move(action)})) {}

Timer::~Timer() { ++engine_->setting; }

void Timer::fire_in(Milliseconds delay) {
  engine_->pending = true;
  engine_->timer.expires_after(delay);
  engine_->timer.async_wait([weak = std::weak_ptr(engine_), setting = ++engine_->setting](const error_code& /*error*/) {
    const auto engine = weak.lock();
    if (!engine || engine->setting != setting) return;
    engine->pending = false;
    engine->action();
  });
}

void Timer::fire_within(Milliseconds delay) {
  if (!engine_->pending) fire_in(delay);
}

void Timer::cancel() {
  engine_->pending = false;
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

}  // namespace oneq
