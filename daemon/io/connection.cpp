#include "daemon/io/connection.hpp"

#include <array>

#include "encoding/tokens.hpp"

namespace oneq {

struct Connection::Engine : std::enable_shared_from_this<Engine> {
  void open() {
    transport->open([self = shared_from_this()](const std::string& error, std::size_t /*size*/) {
      if (!self->alive) return;
      if (!error.empty()) return self->end(error);
      self->opened = true;
      self->read();
      self->write();
    });
  }

  void read() {
    if (!alive || !opened || paused || std::exchange(reading, true)) return;
    transport->read(block, [self = shared_from_this()](const std::string& error, std::size_t size) {
      if (!self->alive) return;
      if (!error.empty()) return self->end(error);
      self->reader.append({self->block.data(), size});
      self->deliver();
      self->reading = false;
      self->read();
    });
  }

  void deliver() {
    while (alive) {
      // A handler may replace the handlers.
      const std::shared_ptr<const Handlers> current = handlers;
      const std::optional<std::size_t> size = reader.announced();
      if (size && current->admits && !current->admits(*size)) return end("it sent more than it may");
      std::optional<Message> message;
      try {
        message = reader.next();
      } catch (const encoding::Malformed& error) {
        return end(error.what());
      }
      if (!message) return;
      current->message(std::move(*message));
    }
  }

  void write() {
    if (!alive || !opened || !writing.empty() || queued.empty()) return;
    writing = std::exchange(queued, {});
    transport->write(writing, [self = shared_from_this()](const std::string& error, std::size_t /*size*/) {
      if (!self->alive) return;
      // The reader notices a closed socket, once it has taken the last words from it.
      if (!error.empty()) return self->pause(false);
      self->writing.clear();
      if (!self->queued.empty()) return self->write();
      if (const auto current = self->handlers; current->drained) current->drained();
    });
  }

  void pause(bool on) {
    paused = on;
    read();
  }

  void end(const std::string& error) {
    failure = error;
    alive = false;
    transport->close();
    const std::shared_ptr<const Handlers> current = handlers;
    current->closed();
  }

  std::unique_ptr<Transport> transport;
  std::shared_ptr<const Handlers> handlers;
  FrameReader reader;
  std::array<char, 16384> block;
  std::string writing;
  std::string queued;
  std::string failure;
  bool alive = true;
  bool opened = false;
  bool reading = false;
  bool paused = false;
};

Connection::Connection(std::unique_ptr<Transport> transport, Handlers handlers) : engine_(std::make_shared<Engine>()) {
  engine_->transport = std::move(transport);
  hand_over(std::move(handlers));
  engine_->open();
}

Connection::~Connection() {
  engine_->alive = false;
  engine_->transport->close();
}

void Connection::send_frames(std::string frames) {
  engine_->queued = std::move(engine_->queued) + std::move(frames);
  engine_->write();
}

void Connection::hand_over(Handlers handlers) {
  engine_->handlers = std::make_shared<const Handlers>(std::move(handlers));
}

void Connection::pause(bool paused) { engine_->pause(paused); }

void Connection::expect_eager_reader() { engine_->transport->expect_eager_reader(); }

std::size_t Connection::unsent() const { return engine_->writing.size() + engine_->queued.size(); }

const std::string& Connection::failure() const { return engine_->failure; }

}  // namespace oneq
