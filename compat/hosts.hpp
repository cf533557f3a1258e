// Which hosts are trusted with what, and how a machine comes into the configuration and goes out of it.
#pragma once

#include "compat/command.hpp"
#include "db/registry.hpp"

namespace oneq {

/// The two lists of hosts. Each has the server's own machine until it is taken off.
inline constexpr std::string_view submit_hosts = "submit", admin_hosts = "admin";

bool is_listed_host(const State& state, std::string_view list, const std::string& host);
Names listed_hosts(const State& state, std::string_view list);
void set_listed_hosts(Site& site, std::string_view list, const Names& hosts, bool listed);

/// Whether the server takes an agent's word that a command on its machine is this user's.
bool may_vouch_for(const State& state, const std::string& agent, const Account& user);
bool root_may_submit_from(const Site& site, const std::string& host);

/// The member that a machine asking to join is, or now becomes. Refuses one that cannot prove its right.
Member authenticate(Backend& backend, const JoinRequest& join, const std::string& address, Time now);
/// The change that makes hosts nodes, in the default queue and in some host groups. `slots` is for those that are new.
event::Reconfigure welcome(const State& state, const Names& hosts, std::uint32_t slots, const Names& groups);
/// Gives a member that has reported for the first time its node.
void settle(Backend& backend, const Member& member, const Hello& hello);

/// Takes a host out, with every mention of it. If `gone_because` is given, its jobs are over; if not, it drains.
void remove_host(Backend& backend, const std::string& name, const std::optional<std::string>& gone_because);

}  // namespace oneq
