#pragma once

#include <string>
#include <string_view>

namespace oneq {

/// SHA-256, in hexadecimal.
std::string digest(std::string_view bytes);
/// Takes the same time wherever they differ.
bool same_secret(std::string_view left, std::string_view right);

/// `bytes` with a proof, which only the holder of `key` can make or check, that they have not been changed.
std::string seal(std::string_view key, std::string_view bytes);
/// Empty if the proof is wrong.
std::string unseal(std::string_view key, std::string_view sealed);

/// A new private key with a certificate for it, as PEM.
std::string make_identity();
/// The digest of an identity's certificate, by which agents know their server.
std::string fingerprint_of(std::string_view identity);

}  // namespace oneq
