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

std::optional<Message> FrameReader::next() {
  const std::string_view rest = std::string_view(buffer_).substr(consumed_);
  std::uint32_t length = 0;
  if (rest.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, rest.data(), sizeof length);
  length = ntohl(length);
  if (length > max_frame_size) throw encoding::Malformed();
  if (rest.size() < sizeof length + length) return std::nullopt;
  consumed_ += sizeof length + length;
  return decode<Message>(rest.substr(sizeof length, length));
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
