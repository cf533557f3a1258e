#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace oneq::encoding {

class Malformed : public std::runtime_error {
 public:
  Malformed() : std::runtime_error("malformed message") {}
};

/// Writes MessagePack, item by item.
class Writer {
 public:
  void nil();
  void boolean(bool value);
  void natural(std::uint64_t value);
  void real(double value);
  void bytes(std::string_view value);
  void array(std::size_t items);
  void map(std::size_t pairs);

  std::string text;
};

/// Reads MessagePack, item by item. No count that it returns exceeds the bytes that are left.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text), allowance_((64U << 20U) + 4 * text.size()) {}

  /// Takes the next item only if it is nil.
  bool nil();
  bool boolean();
  std::uint64_t natural();
  /// Takes a natural number too.
  double real();
  std::string_view bytes();
  std::size_t array();
  std::size_t map();
  void skip();
  /// Bounds the memory that a message can cause to be allocated, since an item of one byte may stand for a struct.
  std::size_t afford(std::size_t count, std::size_t size) {
    if (count * size > allowance_) throw Malformed();
    allowance_ -= count * size;
    return count;
  }

  /// Bounds the recursion that a message can cause.
  class Nesting {
   public:
    explicit Nesting(Reader& reader);
    Nesting(const Nesting&) = delete;
    ~Nesting() { --reader_.depth_; }

   private:
    Reader& reader_;
  };

 private:
  std::string_view rest_;
  std::size_t allowance_;
  int depth_ = 0;
};

}  // namespace oneq::encoding
