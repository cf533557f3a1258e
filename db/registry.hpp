#pragma once

#include "db/store.hpp"
#include "model/membership.hpp"

namespace oneq {

/// The cluster's own key, its tokens and its members, as the store has them.
class Registry {
 public:
  explicit Registry(Store& store) : store_(store) {}

  /// Made when it is first needed.
  std::string identity();

  /// Advanced by each restored backup.
  std::uint64_t epoch();
  void advance_epoch();

  /// Gives the token its id and secret, and returns the text for a machine to join with.
  std::string issue(Token token);
  /// Refuses a text that is not that of a valid token.
  Token check_token(std::string_view text, Time now);
  std::vector<Token> tokens();
  /// False if there is no such token.
  bool revoke_token(const std::string& id);

  std::optional<Member> member(std::string_view name);
  std::vector<Member> members();
  /// Whether a member has the same short name, by which the lists of trusted hosts could mean either.
  bool has_member_like(std::string_view name);
  void put(const Member& member);
  void erase_member(std::string_view name);

 private:
  Store& store_;
};

}  // namespace oneq
