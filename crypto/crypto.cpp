#include "crypto/crypto.hpp"

#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/sha.h>

#include <array>
#include <memory>
#include <stdexcept>

namespace oneq {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;
template <class T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;

const unsigned char* start_of(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }

std::string in_hexadecimal(const Digest& sum) { return fmt::format("{:02x}", fmt::join(sum, "")); }

std::string proof_of(std::string_view key, std::string_view bytes) {
  Digest sum{};
  ::HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), start_of(bytes), bytes.size(), sum.data(), nullptr);
  return {sum.begin(), sum.end()};
}

}  // namespace

std::string digest(std::string_view bytes) {
  Digest sum{};
  ::SHA256(start_of(bytes), bytes.size(), sum.data());
  return in_hexadecimal(sum);
}

bool same_secret(std::string_view left, std::string_view right) {
  return left.size() == right.size() && ::CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

std::string seal(std::string_view key, std::string_view bytes) { return proof_of(key, bytes).append(bytes); }

std::string unseal(std::string_view key, std::string_view sealed) {
  const std::string_view bytes = sealed.substr(std::min(sealed.size(), Digest().size()));
  return same_secret(sealed.substr(0, Digest().size()), proof_of(key, bytes)) ? std::string(bytes) : "";
}

std::string make_identity() {
  const Owned<EVP_PKEY, EVP_PKEY_free> key(EVP_EC_gen("P-256"));
  const Owned<X509, X509_free> certificate(::X509_new());
  const Owned<BIO, BIO_free> text(::BIO_new(::BIO_s_mem()));
  // Agents compare the fingerprint and nothing else, so neither a name nor a machine's clock matters.
  if (!key || !certificate || !text || ::X509_gmtime_adj(::X509_getm_notBefore(certificate.get()), 0) == nullptr ||
      ::ASN1_TIME_set_string(::X509_getm_notAfter(certificate.get()), "99991231235959Z") != 1 ||
      ::X509_NAME_add_entry_by_txt(::X509_get_subject_name(certificate.get()), "CN", MBSTRING_ASC, start_of("oneq"), -1,
                                   -1, 0) != 1 ||
      ::X509_set_issuer_name(certificate.get(), ::X509_get_subject_name(certificate.get())) != 1 ||
      ::X509_set_pubkey(certificate.get(), key.get()) != 1 ||
      ::X509_sign(certificate.get(), key.get(), EVP_sha256()) == 0 ||
      ::PEM_write_bio_X509(text.get(), certificate.get()) != 1 ||
      ::PEM_write_bio_PrivateKey(text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    throw std::runtime_error("cannot make the server's key");
  }
  char* start = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(text.get(), &start));
  return {start, size};
}

std::string fingerprint_of(std::string_view identity) {
  const Owned<BIO, BIO_free> text(::BIO_new_mem_buf(identity.data(), static_cast<int>(identity.size())));
  const Owned<X509, X509_free> certificate(::PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr));
  Digest sum{};
  if (!certificate || ::X509_digest(certificate.get(), EVP_sha256(), sum.data(), nullptr) != 1)
    throw std::runtime_error("the server's certificate is damaged");
  return in_hexadecimal(sum);
}

}  // namespace oneq
