#include "protocol/framing.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "encoding/encoding.hpp"
#include "encoding/tokens.hpp"

namespace oneq {

std::string frame(const Message& message) {
  std::string bytes = encode(message);
  const std::uint32_t length = htonl(static_cast<std::uint32_t>(bytes.size()));
  return bytes.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
}

bool FrameReader::read_from(int descriptor) {
  std::array<char, 1U << 16U> block;
  const ssize_t got = ::read(descriptor, block.data(), block.size());
  if (got > 0) append({block.data(), static_cast<std::size_t>(got)});
  return got > 0 || (got < 0 && (errno == EINTR || errno == EAGAIN));
}

void FrameReader::append(std::string_view bytes) {
  buffer_.erase(0, std::exchange(consumed_, 0));
  buffer_ += bytes;
}

std::optional<std::size_t> FrameReader::announced() const {
  std::uint32_t length = 0;
  if (buffer_.size() - consumed_ < sizeof length) return std::nullopt;
  std::memcpy(&length, buffer_.data() + consumed_, sizeof length);
  return ntohl(length);
}

std::optional<Message> FrameReader::next() {
  const std::optional<std::size_t> length = announced();
  if (length > max_frame_size) throw encoding::Malformed();
  const std::size_t start = consumed_ + sizeof(std::uint32_t);
  if (!length || buffer_.size() < start + *length) return std::nullopt;
  consumed_ = start + *length;
  Message message = decode<Message>(std::string_view(buffer_).substr(start, *length));
  // A command that goes on to wait should not keep the room that its script took.
  if (*length > 2 * max_block_size && consumed_ == buffer_.size()) {
    std::string().swap(buffer_);
    consumed_ = 0;
  }
  return message;
}

bool BlockingLink::send(const Message& message) {
  const std::string bytes = frame(message);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::optional<Message> BlockingLink::receive() {
  for (;;) {
    if (auto message = buffered()) return message;
    if (!fill()) return std::nullopt;
  }
}

}  // namespace oneq
