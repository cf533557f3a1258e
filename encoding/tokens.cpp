#include "encoding/tokens.hpp"

#include <array>

extern "C" {
#include <mpack.h>
}
#undef bool  // mpack.h defines it for C89

namespace oneq::encoding {
namespace {

constexpr int max_depth = 200;

void put(std::string& text, const mpack_token_t& token) {
  mpack_tokbuf_t state;
  mpack_tokbuf_init(&state);
  std::array<char, MPACK_MAX_TOKEN_LEN> block;
  char* end = block.data();
  std::size_t room = block.size();
  mpack_write(&state, &end, &room, &token);
  text.append(block.data(), block.size() - room);
}

mpack_token_t take(std::string_view& rest) {
  mpack_tokbuf_t state;
  mpack_tokbuf_init(&state);
  mpack_token_t token{};
  const char* next = rest.data();
  std::size_t left = rest.size();
  if (left == 0 || mpack_read(&state, &next, &left, &token) != MPACK_OK) throw Malformed();
  if (token.type >= MPACK_TOKEN_ARRAY && token.length > left) throw Malformed();
  rest = {next, left};
  return token;
}

mpack_token_t take(std::string_view& rest, mpack_token_type_t type) {
  const mpack_token_t token = take(rest);
  if (token.type != type) throw Malformed();
  return token;
}

mpack_uint32_t length(std::size_t size) { return static_cast<mpack_uint32_t>(size); }

}  // namespace

void Writer::nil() { put(text, mpack_pack_nil()); }
void Writer::boolean(bool value) { put(text, mpack_pack_boolean(value ? 1 : 0)); }
void Writer::natural(std::uint64_t value) { put(text, mpack_pack_uint(value)); }
void Writer::real(double value) { put(text, mpack_pack_float_fast(value)); }
void Writer::array(std::size_t items) { put(text, mpack_pack_array(length(items))); }
void Writer::map(std::size_t pairs) { put(text, mpack_pack_map(length(pairs))); }

void Writer::bytes(std::string_view value) {
  put(text, mpack_pack_bin(length(value.size())));
  text += value;
}

bool Reader::nil() {
  std::string_view after = rest_;
  if (take(after).type != MPACK_TOKEN_NIL) return false;
  rest_ = after;
  return true;
}

bool Reader::boolean() { return take(rest_, MPACK_TOKEN_BOOLEAN).data.value.lo != 0; }
std::uint64_t Reader::natural() { return mpack_unpack_uint(take(rest_, MPACK_TOKEN_UINT)); }
std::size_t Reader::array() { return take(rest_, MPACK_TOKEN_ARRAY).length; }
std::size_t Reader::map() { return take(rest_, MPACK_TOKEN_MAP).length; }

double Reader::real() {
  const mpack_token_t token = take(rest_);
  if (token.type == MPACK_TOKEN_UINT) return static_cast<double>(mpack_unpack_uint(token));
  if (token.type != MPACK_TOKEN_FLOAT) throw Malformed();
  return mpack_unpack_float_fast(token);
}

std::string_view Reader::bytes() {
  const std::size_t size = take(rest_, MPACK_TOKEN_BIN).length;
  const std::string_view value = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return value;
}

void Reader::skip() {
  for (std::uint64_t pending = 1; pending > 0; --pending) {
    const mpack_token_t token = take(rest_);
    if (token.type == MPACK_TOKEN_ARRAY) pending += token.length;
    if (token.type == MPACK_TOKEN_MAP) pending += 2 * std::uint64_t{token.length};
    if (token.type > MPACK_TOKEN_MAP) rest_.remove_prefix(token.length);
  }
}

Reader::Nesting::Nesting(Reader& reader) : reader_(reader) {
  if (++reader_.depth_ > max_depth) throw Malformed();
}

}  // namespace oneq::encoding
