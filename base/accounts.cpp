#include "base/accounts.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "base/system.hpp"

namespace oneq {
namespace {

std::string group_name(gid_t gid) {
  const group* entry = ::getgrgid(gid);
  return entry != nullptr ? entry->gr_name : std::to_string(gid);
}

std::optional<Account> account_of(const passwd* entry) {
  if (entry == nullptr) return std::nullopt;
  Account account{entry->pw_name, entry->pw_uid, entry->pw_gid, entry->pw_dir,
                  *entry->pw_shell != '\0' ? entry->pw_shell : "/bin/sh"};
  std::vector<gid_t> groups(32);
  int count = static_cast<int>(groups.size());
  while (::getgrouplist(account.name.c_str(), account.gid, groups.data(), &count) < 0) groups.resize(count);
  groups.resize(count);
  for (const gid_t gid : groups) account.groups[group_name(gid)] = gid;
  return account;
}

/// Containers often run under a number that has no entry; its own server still serves it.
Account nameless_self() {
  const std::string home = variable("HOME");
  return {std::to_string(::geteuid()), ::geteuid(), ::getegid(),
          home.empty() ? "/" : home,   "/bin/sh",   {{group_name(::getegid()), ::getegid()}}};
}

template <class Key, class LookUp>
std::optional<Account> remembered(const Key& key, const Key& own_key, const LookUp& look_up) {
  using Clock = std::chrono::steady_clock;
  static std::map<Key, std::pair<Clock::time_point, std::optional<Account>>> known;
  auto& [expiry, account] = known[key];
  if (!account || Clock::now() >= expiry) {
    account = account_of(look_up());
    if (!account && key == own_key) account = nameless_self();
    expiry = Clock::now() + Seconds{5};
  }
  return account;
}

}  // namespace

std::string Account::primary_group() const {
  for (const auto& [group, number] : groups) {
    if (number == gid) return group;
  }
  return std::to_string(gid);
}

std::optional<Account> find_account(uid_t uid) {
  return remembered(uid, ::geteuid(), [&] { return ::getpwuid(uid); });
}

std::optional<Account> find_account(const std::string& name) {
  return remembered(name, std::to_string(::geteuid()), [&] { return ::getpwnam(name.c_str()); });
}

}  // namespace oneq
