#include "daemon/providers/keeper.hpp"

#include "compat/hosts.hpp"
#include "daemon/io/log.hpp"
#include "db/providers.hpp"
#include "model/token_text.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

using namespace std::chrono_literals;
using Phase = Lease::Phase;
using Stage = Listing::Entry::Stage;

constexpr std::uint32_t most_failures = 8;
constexpr std::size_t most_releases_at_once = 16;
constexpr Seconds longest_list_interval = 60s;
/// Long enough for an agent to find a server that has restarted.
constexpr Seconds time_to_reconnect = 5s;

/// A site's script may well echo its input, and what is kept of that may end in the middle of a token.
std::string without_tokens(std::string text) {
  for (std::size_t at = 0; (at = text.find("oneq.", at)) != std::string::npos; ++at) {
    const std::size_t size = std::min(text.find_first_not_of("0123456789abcdef.", at + 5), text.size()) - at;
    if (size > 14) text.replace(at, size, "(token)");
  }
  return text;
}

void note_error(Provider& provider, const std::string& why, Time now) {
  const std::string error = without_tokens(why);
  if (std::exchange(provider.error, error) != error) log_problem("provider {}: {}", provider.name, error);
  provider.error_at = now;
}

/// Machines that were ordered together and fail together count once.
void count_failure(Provider& provider, Time ordered, const std::string& why, Time now) {
  note_error(provider, why, now);
  if (provider.failures > 0 && ordered < provider.failed_at) return;
  provider.failed_at = now;
  if (++provider.failures < most_failures || std::exchange(provider.paused, true)) return;
  log_problem("provider {} is paused after {} failures in a row", provider.name, provider.failures);
}

std::string server_address(const Provider& provider, const Site& site) {
  if (!provider.server.empty()) return provider.server;
  const auto [host, port] = host_and_port(site.listen);
  return host == "0.0.0.0" || host == "::" ? host_name() + ":" + port : site.listen;
}

Settings context_for(const Provider& provider, const Site& site, const std::string& node, std::string token) {
  const NodeShape& shape = provider.shape;
  Settings context{{"ONEQ_SERVER", server_address(provider, site)},
                   {"ONEQ_TOKEN", std::move(token)},
                   {"ONEQ_NAME", node},
                   {"ONEQ_CORES", std::to_string(shape.cores)},
                   {"ONEQ_TRANSIENT", "YES"}};
  if (shape.memory) context["ONEQ_MEMORY"] = print_size(*shape.memory, Notation::pbs);
  if (shape.lifetime) context["ONEQ_LIFETIME"] = std::to_string(shape.lifetime->count());
  if (!shape.properties.empty()) context["ONEQ_PROPERTIES"] = join(shape.properties, ",");
  if (!shape.groups.empty()) context["ONEQ_HOSTGROUPS"] = join(shape.groups, ",");
  return context;
}

Lease* lease_of(Provider& provider, const std::string& node) {
  const auto found = std::ranges::find(provider.leases, node, &Lease::node);
  return found != provider.leases.end() ? &*found : nullptr;
}

std::uint32_t orders_wanted(const Provider& provider, const Survey& survey) {
  const Wish* wish = find_in(survey.wishes, provider.name);
  if (wish == nullptr || !provider.takes_orders()) return 0;
  // After a failure, one machine at a time shows whether it is over.
  const std::uint32_t backlog = provider.failures > 0 ? 1 : provider.terms.backlog;
  return std::min(wish->more, backlog - std::min(backlog, provider.count(Phase::coming)));
}

}  // namespace

Keeper::Keeper(Loop& loop, Backend& backend, const Provider& provider, Turn turn)
    : backend_(backend),
      source_(source_of(provider.kind)),
      name_(provider.name),
      calls_(loop, backend.store(), provider, std::move(turn)) {}

const Machine* Keeper::machine_of(const Lease& lease) const {
  const std::optional<NodeId> id = backend_.state().node_names.find_exact(lease.node);
  return id ? &backend_.state().machines.at(*id) : nullptr;
}

void Keeper::note_work(const std::string& node) {
  if (node.starts_with(name_)) worked_.insert(node);
}

void Keeper::follow(Provider& provider, Time now) {
  const std::set<std::string> worked = std::exchange(worked_, {});
  for (Lease& lease : provider.leases) {
    if (lease.phase == Phase::leaving) continue;
    const Machine* machine = machine_of(lease);
    const bool is_busy = machine != nullptr && !machine->runs.empty();
    if (is_busy || worked.contains(lease.node)) {
      idle_since_.erase(lease.node);
      if (!std::exchange(lease.has_run_a_job, true)) provider.failures = 0;
    }
    if (lease.phase == Phase::coming && machine != nullptr && (machine->up() || is_busy))
      welcome(provider, lease, *machine, now);
    if ((provider.removed && !is_busy) || (lease.phase == Phase::working && machine == nullptr)) {
      retire(lease, provider.removed ? "its provider is being removed" : "its node has left");
    } else if (provider.removed && !machine->node.leaving) {
      remove_host(backend_, lease.node, std::nullopt);
    }
  }
}

void Keeper::welcome(Provider& provider, Lease& lease, const Machine& machine, Time now) {
  lease.phase = Phase::working;
  Registry(backend_.store()).revoke_token(std::exchange(lease.token, {}));
  idle_since_.erase(lease.node);
  hurry();
  if (!machine.up()) return;
  // The best that has been seen, so that one poor machine does not rule out jobs which the next could run.
  if (!provider.seen_hardware || provider.seen_hardware->memory <= machine.agent->hardware.memory)
    provider.seen_hardware = machine.agent->hardware;
  if (const std::optional<Time> expires = machine.agent->expires)
    provider.seen_lifetime = std::max(std::chrono::ceil<Seconds>(*expires - now), provider.seen_lifetime.value_or(0s));
}

void Keeper::retire(Lease& lease, const std::string& why) {
  log("provider {} gives back {}: {}", name_, lease.node, why);
  lease.phase = Phase::leaving;
  Registry registry(backend_.store());
  if (machine_of(lease) != nullptr || registry.member(lease.node)) remove_host(backend_, lease.node, why);
  registry.revoke_token(std::exchange(lease.token, {}));
  // With a token that it shares with others, it could otherwise join and take a job just before it is switched off.
  registry.put({.name = lease.node});
  idle_since_.erase(lease.node);
  hurry();
}

void Keeper::retire_idle(Provider& provider, const Survey& survey, Time now) {
  const Wish* wish = find_in(survey.wishes, name_);
  for (Lease& lease : provider.leases) {
    const Machine* machine = machine_of(lease);
    if (lease.phase == Phase::leaving || (machine != nullptr && !machine->runs.empty())) continue;
    if (wish != nullptr && wish->machines.contains(lease.node)) {
      idle_since_.erase(lease.node);
      continue;
    }
    const Time deadline = idle_since_.try_emplace(lease.node, now).first->second + provider.terms.idle_timeout;
    if (now < deadline) wake_by(deadline);
    if (now < deadline || !survey.is_complete) continue;
    // Without this, nodes that are not what the provider promised would be ordered for ever.
    if (lease.phase == Phase::working && !lease.has_run_a_job && wish != nullptr && wish->more > 0)
      count_failure(provider, lease.ordered, lease.node + " came, but the waiting jobs could not use it", now);
    retire(lease, "no job needs it");
  }
}

std::optional<Time> Keeper::act(Provider& provider, const Survey& survey, Time now) {
  due_.reset();
  retire_idle(provider, survey, now);
  if (is_listing_ && is_calling()) return due_;
  is_listing_ = false;

  std::uint32_t wanted = orders_wanted(provider, survey);
  if (wanted > 0 && now < provider.retry_at()) {
    wake_by(provider.retry_at());
    wanted = 0;
  }
  if (fresh_count_ && wanted > 0 && provider.obstacle.empty()) {
    provider.awaits_list = true;
    if (source_.grow != nullptr) {
      plan_growth(wanted, now);
    } else {
      for (std::uint32_t ordered = 0; ordered < wanted; ++ordered) plan_request(provider, now);
    }
    wanted = 0;
  }
  fresh_count_.reset();

  const bool is_unsettled = std::ranges::any_of(provider.leases, [&](const Lease& lease) {
    const Machine* machine = machine_of(lease);
    return lease.phase != Phase::working || !lease.started || machine == nullptr || !machine->up();
  });
  // The first list shows that the provider answers at all, and what it has that the database does not know of.
  const bool needs_list = wanted > 0 || is_unsettled || provider.awaits_list || listed_at_ == Time{};
  const bool can_order = wanted > 0 && last_list_worked_ && provider.obstacle.empty();
  listed_at_ = std::min(listed_at_, now);  // the clock may have been set back
  const Time list_at = listed_at_ + (can_order ? 1s : list_interval_);
  if (needs_list && now >= list_at) {
    // A list that overlapped a request could not be believed, and each call that ends brings a review.
    if (!is_calling()) plan_list();
    return due_;
  }
  plan_releases(provider, now);
  if (needs_list) {
    wake_by(list_at);
  } else {
    hurry();
  }
  return due_;
}

void Keeper::plan_list() {
  const auto note = [this](bool worked, Time now) {
    listed_at_ = now;
    last_list_worked_ = worked;
    list_interval_ = std::min(list_interval_ + std::max(list_interval_ / 2, 1s), longest_list_interval);
  };
  is_listing_ = true;
  calls_.plan({source_.list,
               [this, note](Provider& current, const std::string& output, Time now) {
                 const Listing listing = source_.read_list(current, output);
                 note(true, now);
                 take_list(current, listing, now);
               },
               [note](Provider& current, const std::string& why, Time now) {
                 note(false, now);
                 note_error(current, "cannot list the machines: " + why, now);
               }});
}

void Keeper::take_list(Provider& provider, const Listing& listing, Time now) {
  ByName<const Listing::Entry*> entries;
  for (const Listing::Entry& entry : listing.machines) {
    if (entries.emplace(entry.node, &entry).first->second->stage == Stage::over) entries[entry.node] = &entry;
  }
  std::vector<Lease> leases;
  for (Lease& lease : provider.leases) {
    const auto entry = entries.extract(lease.node);
    if (take_entry(provider, lease, entry ? entry.mapped() : nullptr, now)) {
      leases.push_back(std::move(lease));
      continue;
    }
    ProviderBook(backend_.store()).close(lease);
    release_at_.erase(lease.node);
  }
  std::erase_if(entries, [](const auto& entry) { return entry.second->stage == Stage::over; });
  for (const auto& [node, entry] : entries) {
    Lease& lease = leases.emplace_back(Lease{.node = node, .ordered = grown_at_.value_or(now)});
    take_entry(provider, lease, entry, now);
    // Unless it has a key or shares a token, nothing could let it join.
    if (source_.grow == nullptr && !Registry(backend_.store()).member(node)) retire(lease, "it was not expected");
  }
  if (const std::optional<Time> grown = std::exchange(grown_at_, {}); grown && entries.empty())
    count_failure(provider, *grown, "it agreed to grow, but lists no new machine", now);
  provider.leases = std::move(leases);
  provider.obstacle = listing.obstacle;
  provider.awaits_list = false;
  fresh_count_ = listing.machines.size();
}

bool Keeper::take_entry(Provider& provider, Lease& lease, const Listing::Entry* entry, Time now) {
  const Machine* machine = machine_of(lease);
  const auto fail = [&](const std::string& what) {
    const std::string remark = lease.remark.empty() ? "" : " (" + lease.remark + ")";
    count_failure(provider, lease.ordered, lease.node + what + remark, now);
  };
  if (entry != nullptr) {
    lease.handle = entry->handle;
    lease.remark = without_tokens(entry->remark);
    lease.expected = {};
    if (entry->stage != Stage::queued && !lease.started) lease.started = now;
  }
  if (entry != nullptr && entry->stage != Stage::over) {
    const bool is_late = lease.started && now >= *lease.started + provider.terms.boot_timeout;
    if (lease.phase == Phase::coming && is_late && machine == nullptr) {
      fail(fmt::format(" has not joined in {} s", provider.terms.boot_timeout.count()));
      retire(lease, "it has not joined");
    }
    if (entry->stage == Stage::ending) release_at_[lease.node] = now + longest_list_interval;
    return true;
  }
  if (now < lease.expected) return true;
  if (machine != nullptr && machine->up()) {
    note_error(provider, lease.node + " is connected, but the list does not have it", now);
    return true;
  }
  if (machine != nullptr && entry == nullptr && backend_.absence_of(lease.node) < time_to_reconnect) return true;
  if (lease.phase == Phase::coming && machine == nullptr && !worked_.contains(lease.node))
    fail(" ended without joining");
  if (lease.phase != Phase::leaving) retire(lease, "its provider says that the machine is gone");
  return false;
}

void Keeper::plan_growth(std::uint32_t count, Time now) {
  log("provider {} orders {} more", name_, count);
  hurry();
  calls_.plan({[this, total = *fresh_count_ + count](const Provider& current) { return source_.grow(current, total); },
               [this, now](Provider& /*current*/, const std::string& /*output*/, Time /*end*/) { grown_at_ = now; },
               [now](Provider& current, const std::string& why, Time end) {
                 count_failure(current, now, "cannot order machines: " + why, end);
               }});
}

void Keeper::plan_request(Provider& provider, Time now) {
  Registry registry(backend_.store());
  Lease lease{.ordered = now, .expected = now + 2 * calls_.patience()};
  do {
    lease.node = provider.node_name(std::to_string(provider.next_number++));
  } while (lease_of(provider, lease.node) != nullptr || machine_of(lease) != nullptr || registry.member(lease.node));
  std::string token = registry.issue({.made_by = "provider " + name_, .made = now, .only_name = lease.node});
  lease.token = TokenText::parse(token).id;
  log("provider {} orders {}", name_, lease.node);
  hurry();
  calls_.plan({[this, node = lease.node, token = std::move(token)](const Provider& current) {
                 return source_.request(current, backend_.home(),
                                        context_for(current, backend_.state().site, node, token));
               },
               {},
               [this, node = lease.node](Provider& current, const std::string& why, Time end) {
                 Lease* failed = lease_of(current, node);
                 if (failed == nullptr || failed->phase != Phase::coming || machine_of(*failed) != nullptr) return;
                 count_failure(current, failed->ordered, "cannot order a machine: " + why, end);
                 // It may exist all the same, which the next list shows.
                 failed->expected = {};
                 retire(*failed, "its order failed");
               }});
  provider.leases.push_back(std::move(lease));
}

void Keeper::plan_releases(const Provider& provider, Time now) {
  for (const Lease& lease : provider.leases) {
    if (lease.phase != Phase::leaving || lease.handle.empty()) continue;
    if (calls_.count() >= most_releases_at_once) return;
    Time& due = release_at_[lease.node];
    if (now < due) continue;
    // For as long as it is listed, it is released again now and then.
    due = now + calls_.patience() + 5min;
    calls_.plan({[this, lease](const Provider& current) { return source_.release(current, lease); },
                 [this](Provider& /*current*/, const std::string& output, Time /*end*/) {
                   if (source_.read_release != nullptr) source_.read_release(output);
                 },
                 [this, node = lease.node](Provider& current, const std::string& why, Time end) {
                   note_error(current, fmt::format("cannot release {}: {}", node, why), end);
                   release_at_[node] = end + list_interval_;
                 }});
  }
}

}  // namespace oneq
