#include "db/registry.hpp"

#include "base/system.hpp"
#include "crypto/crypto.hpp"
#include "encoding/encoding.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "model/token_text.hpp"

namespace oneq {
namespace {

std::string token_fact(std::string_view id) { return "token " + std::string(id); }
std::string member_fact(std::string_view name) { return "member " + lower(name); }

}  // namespace

std::string Registry::identity() {
  std::optional<std::string> stored = store_.fact("identity");
  if (!stored) store_.put_fact("identity", stored.emplace(make_identity()));
  return *stored;
}

std::uint64_t Registry::epoch() { return std::stoull(store_.fact("epoch").value_or("1")); }

void Registry::advance_epoch() {
  // From the clock, so that restoring the same backup a second time gives a later epoch than the first time.
  const auto seconds =
      static_cast<std::uint64_t>(std::chrono::floor<Seconds>(current_time()).time_since_epoch().count());
  store_.put_fact("epoch", std::to_string(std::max(epoch() + 1, seconds)));
}

std::string Registry::issue(Token token) {
  const TokenText text{random_hex(4), random_hex(16), fingerprint_of(identity())};
  token.id = text.id;
  token.secret_digest = digest(text.secret);
  store_.put_fact(token_fact(token.id), encode(token));
  return text.print();
}

Token Registry::check_token(std::string_view text, Time now) {
  const TokenText given = TokenText::parse(text);
  const std::optional<Token> token = store_.record<Token>(token_fact(given.id));
  if (!token || !same_secret(token->secret_digest, digest(given.secret)))
    refuse("the token is unknown or has been revoked");
  if (token->expires && *token->expires <= now) refuse("the token has expired");
  return *token;
}

std::vector<Token> Registry::tokens() { return store_.records<Token>(token_fact("")); }

bool Registry::revoke_token(const std::string& id) {
  const bool known = store_.fact(token_fact(id)).has_value();
  if (known) store_.erase_fact(token_fact(id));
  return known;
}

std::optional<Member> Registry::member(std::string_view name) { return store_.record<Member>(member_fact(name)); }

std::vector<Member> Registry::members() { return store_.records<Member>(member_fact("")); }

bool Registry::has_member_like(std::string_view name) {
  const std::string_view stem = is_number(short_host(name)) ? name : short_host(name);
  return member(stem) || !store_.facts_under(member_fact(stem) + ".").empty();
}

void Registry::put(const Member& member) { store_.put_fact(member_fact(member.name), encode(member)); }

void Registry::erase_member(std::string_view name) { store_.erase_fact(member_fact(name)); }

}  // namespace oneq
