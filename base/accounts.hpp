#pragma once

#include <sys/types.h>

#include <optional>

#include "model/units.hpp"

namespace oneq {

/// A user of this machine.
struct Account {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home;
  std::string shell;
  /// By name, with the primary group among them.
  ByName<gid_t> groups;

  [[nodiscard]] std::string primary_group() const;
};

/// Answers are remembered for a few seconds, because a directory service may be slow.
std::optional<Account> find_account(uid_t uid);
std::optional<Account> find_account(const std::string& name);

}  // namespace oneq
