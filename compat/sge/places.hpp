#pragma once

// Queue instances and hosts, as Grid Engine's listings show them.

#include "compat/command.hpp"

namespace oneq::sge {

/// By sequence number, queue and host.
std::vector<const Instance*> instances_by_name(const Layout& layout);
/// Those of them that a word such as `all.q`, `*@n1` or `all.q@@group` names.
std::vector<const Instance*> instances_matching(const State& state, const std::string& word);
/// Those that `-q`, `-l`, `-pe`, `-qs` and `-U` leave.
std::vector<const Instance*> chosen_instances(const Command& command, const Options& options);

std::string instance_name(const Layout& layout, const Instance& instance);
/// Empty for `NONE`.
std::string queue_option(const Layout& layout, const Instance& instance, std::string_view key);
/// `BIP`
std::string queue_type(const Layout& layout, const Instance& instance);
/// Letters such as `d` and `au`.
std::string instance_state(const State& state, const Instance& instance);
std::uint32_t slots_used(const State& state, const Instance& instance);
std::vector<std::pair<const Run*, const Share*>> runs_in(const State& state, const Instance& instance);

/// What a host reports or is detected to have, under the name of a stock resource. Empty while it is down.
std::optional<Amount> host_amount(const Layout& layout, const Host& host, std::string_view name);
std::string host_architecture(const Host& host);

struct ResourceLine {
  /// Where the value comes from, as in `hc` for a host's consumable.
  std::string origin;
  std::string name;
  std::string value;
};

/// What `-F` shows; `wanted` is empty for all. Without a queue, only the host's and the cluster's.
std::vector<ResourceLine> resource_lines(const State& state, const Instance& instance, const Names& wanted);

}  // namespace oneq::sge
