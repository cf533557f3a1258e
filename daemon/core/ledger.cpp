#include "daemon/core/ledger.hpp"

#include <fmt/format.h>

#include "daemon/core/parties.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

using Kind = Meter::Kind;
using Per = Charge::Per;

constexpr Amount no_ceiling = std::numeric_limits<Amount>::infinity();
/// An exclusive job takes all of a node's sharing meter, and any other job one unit of it.
constexpr Amount whole_node = 1e9;

template <class Matches>
bool passes(const RuleFilter& filter, const Matches& matching) {
  bool wants_some = false;
  bool wanted = false;
  for (const std::string& pattern : filter.patterns) {
    if (pattern.starts_with('!') && matching(pattern.substr(1))) return false;
    if (pattern.starts_with('!')) continue;
    wants_some = true;
    wanted = wanted || matching(pattern);
  }
  return wanted || !wants_some;
}

class Charger {
 public:
  Charger(const Layout& layout, const Use& use)
      : layout_(layout), use_(use), host_(layout.host(use.instance)), slots_(use.chunk.slots) {}

  std::vector<Charge> all() && {
    charges_.reserve(8);
    charge_node();
    if (use_.instance.queue != nullptr) {
      add(queue_meter(layout_, use_.instance, Kind::queue_slots), slots_, use_.instance.slots);
    }
    if (use_.environment != nullptr) {
      add({.kind = Kind::environment_slots, .name = use_.environment->name}, slots_, use_.environment->slots);
    }
    charge_resource(std::string(counted::slots), slots_, Per::piece);
    for (const auto& [name, amount] : use_.chunk.consumes) charge_resource(name, amount, Per::piece);
    if (use_.first) {
      for (const auto& [name, amount] : use_.demand.request.job_wide) charge_resource(name, amount, Per::run);
    }
    for (std::uint32_t set = 0; set < layout_.limits.size(); ++set) charge_rules(set);
    return std::move(charges_);
  }

 private:
  void add(Meter meter, Amount amount, Amount ceiling, Per per = Per::piece) {
    if (amount > 0) charges_.push_back({std::move(meter), amount, ceiling, per});
  }

  void charge_node() {
    const Node& node = host_.node();
    const std::uint32_t index = use_.instance.host;
    const Sharing sharing = sharing_of(layout_, host_, use_.demand.request);
    add({Kind::node_slots, index, use_.instance.layer}, slots_, node.declared.slots);
    const bool is_firm = layout_.has_preemption && !is_preemptible(ranking_of(layout_.site()), use_.demand);
    if (is_firm) add({Kind::node_firm_slots, index, use_.instance.layer}, slots_, node.declared.slots);
    add({Kind::node_memory, index}, use_.chunk.memory, node.total_memory().value_or(no_ceiling));
    add({Kind::node_gpus, index}, use_.chunk.gpus, node.gpus());
    const Amount part = sharing == Sharing::exclusive ? whole_node : 1;
    add({Kind::node_sharing, index}, part, whole_node, Per::host);
    if (is_firm) add({Kind::node_firm_sharing, index}, part, whole_node, Per::host);
    if (sharing == Sharing::own_user) add({Kind::node_kept_for_user, index}, 1, no_ceiling, Per::host);
  }

  void charge_resource(const std::string& name, Amount amount, Per per) {
    const auto at_level = [&](Meter meter, const Values& stated, const Values& tuned, const Values& readings) {
      const Value* capacity = find_in(stated.contains(name) ? stated : tuned, name);
      const Value* sensed = find_in(readings, name);
      if (amount <= 0 || (capacity == nullptr && sensed == nullptr)) return;
      charges_.push_back({std::move(meter), amount, capacity != nullptr ? capacity->amount : no_ceiling, per,
                          sensed != nullptr ? std::optional(sensed->amount) : std::nullopt});
      charges_.back().is_everywhere = charges_.back().meter.kind == Kind::global_resource;
    };
    const Site& site = layout_.site();
    at_level({.kind = Kind::global_resource, .name = name}, site.global_resources, site.policy.global_consumables,
             layout_.sensed_globally());
    at_level({Kind::node_resource, use_.instance.host, 0, name}, host_.node().resources, host_.tuning.consumables,
             host_.machine->sensed);
    if (use_.instance.queue == nullptr) return;
    if (const Value* capacity = find_in(host_.setting(use_.instance.queue->resources), name)) {
      add(queue_meter(layout_, use_.instance, Kind::queue_resource, name), amount, capacity->amount, per);
    }
  }

  [[nodiscard]] std::string queue_name() const {
    return use_.instance.queue != nullptr ? use_.instance.queue->name : use_.demand.queue;
  }
  [[nodiscard]] std::string environment_name() const {
    return use_.environment != nullptr ? use_.environment->name : "";
  }

  [[nodiscard]] std::string service() const { return service_of(ranking_of(layout_.site()), use_.demand); }

  [[nodiscard]] bool applies(const Rule& rule) const {
    const Demand& who = use_.demand;
    const auto named = [](std::string name) {
      return [name = std::move(name)](const std::string& pattern) { return !name.empty() && matches(pattern, name); };
    };
    const auto is_owner = [&](const std::string& pattern) {
      return pattern.starts_with('@') ? in_user_set(layout_.site(), pattern.substr(1), who)
                                      : matches(pattern, who.owner);
    };
    return passes(rule.queues, named(queue_name())) &&
           passes(rule.hosts, [&](const std::string& pattern) { return host_.is(pattern); }) &&
           passes(rule.users, is_owner) && passes(rule.groups, named(who.group)) &&
           passes(rule.projects, named(who.project)) && passes(rule.environments, named(environment_name())) &&
           passes(rule.accounts, named(who.account)) &&
           (rule.services.patterns.empty() || passes(rule.services, named(service())));
  }

  [[nodiscard]] std::string subject(const Rule& rule) const {
    Names parts;
    if (rule.users.each) parts.push_back("users " + use_.demand.owner);
    if (rule.groups.each) parts.push_back("groups " + use_.demand.group);
    if (rule.projects.each) parts.push_back("projects " + use_.demand.project);
    if (rule.accounts.each) parts.push_back("accounts " + use_.demand.account);
    if (rule.services.each) parts.push_back("qos " + service());
    if (rule.environments.each) parts.push_back("pes " + environment_name());
    if (rule.queues.each) parts.push_back("queues " + queue_name());
    if (rule.hosts.each) parts.push_back("hosts " + host_.node().name);
    return join(parts, " ");
  }

  [[nodiscard]] std::pair<Amount, Per> counted_amount(std::string_view name) const {
    if (name == counted::slots) return {slots_, Per::piece};
    if (name == counted::jobs) return {1, Per::run};
    if (name == counted::nodes) return {1, Per::host};
    if (name == counted::memory) return {use_.chunk.memory, Per::piece};
    if (name == counted::gpus) return {use_.chunk.gpus, Per::piece};
    if (const Amount* amount = find_in(use_.chunk.consumes, name)) return {*amount, Per::piece};
    const Amount* amount = use_.first ? find_in(use_.demand.request.job_wide, name) : nullptr;
    return {amount != nullptr ? *amount : 0, Per::run};
  }

  /// A ceiling written as `$name*factor` is that multiple of the host's value.
  [[nodiscard]] Amount ceiling_of(const Value& ceiling) const {
    if (!ceiling.text.starts_with('$')) return ceiling.amount;
    const auto value = layout_.value(use_.instance, cut(std::string_view(ceiling.text).substr(1), '*').first);
    return value ? value->amount * ceiling.amount : 0;
  }

  void charge_rules(std::uint32_t set) {
    // Quotas, which alone have names, leave what has been reserved alone.
    if (!use_.demand.reservation.empty() && !layout_.limits[set].name.empty()) return;
    const std::vector<Rule>& rules = layout_.limits[set].rules;
    const auto rule = std::ranges::find_if(rules, [&](const Rule& each) { return applies(each); });
    if (rule == rules.end()) return;
    const auto tells_apart = [](const RuleFilter& filter) { return filter.each || !filter.patterns.empty(); };
    const bool is_everywhere = std::none_of(rules.begin(), std::next(rule), [&](const Rule& each) {
      return tells_apart(each.hosts) || tells_apart(each.environments) ||
             (tells_apart(each.queues) && use_.demand.queue.empty());
    });
    for (const auto& [name, ceiling] : rule->ceilings) {
      const auto [amount, per] = counted_amount(name);
      add({Kind::rule, set, static_cast<std::uint32_t>(rule - rules.begin()), name, subject(*rule)}, amount,
          ceiling_of(ceiling), per);
      if (amount > 0) charges_.back().is_everywhere = is_everywhere && !ceiling.text.starts_with('$');
    }
  }

  const Layout& layout_;
  const Use& use_;
  const Host& host_;
  Amount slots_;
  std::vector<Charge> charges_;
};

}  // namespace

std::vector<Charge> charges_for(const Layout& layout, const Use& use) { return Charger(layout, use).all(); }

Sharing sharing_of(const Layout& layout, const Host& host, const Request& request) {
  return std::max(request.sharing.value_or(Sharing::shared),
                  host.tuning.sharing.value_or(layout.site().policy.sharing));
}

Meter queue_meter(const Layout& layout, const Instance& instance, Meter::Kind kind, std::string resource) {
  return {kind, instance.host, static_cast<std::uint32_t>(instance.queue - layout.site().queues.data()),
          std::move(resource)};
}

Tab::Tab(const Layout& layout, const Demand& demand, const Allocation& allocation) {
  const ParallelEnvironment* environment = find_environment(layout.site(), allocation.environment);
  for (const Share& share : allocation.shares) {
    const Instance instance = layout.instance_of(share);
    const Use use{demand, demand.request.chunks.at(share.chunk), instance, environment,
                  &share == allocation.shares.data()};
    for (const Charge& charge : charges_for(layout, use)) add(charge, instance.host, share.pieces);
  }
}

bool Tab::has_paid(const Charge& charge, std::uint32_t host) const {
  return charge.per != Per::piece && paid_.contains({charge.meter, charge.per == Per::host ? host : 0});
}

void Tab::add(const Charge& charge, std::uint32_t host, std::uint32_t pieces) {
  if (charge.per == Per::piece) {
    amounts[charge.meter] += charge.amount * pieces;
  } else if (paid_.emplace(charge.meter, charge.per == Per::host ? host : 0).second) {
    amounts[charge.meter] += charge.amount;
  }
}

void Gauge::add(Amount amount, Time due) {
  auto release = std::ranges::lower_bound(releases, due, {}, &std::pair<Time, Amount>::first);
  if (release == releases.end() || release->first != due) release = releases.emplace(release, due, 0);
  release->second += amount;
  if (release->second < rounding_slack) releases.erase(release);
  used = releases.empty() ? 0 : used + amount;
}

const Gauge& Ledger::gauge(const Meter& meter) const {
  static const Gauge idle;
  if (meter.is_top_slots() && !slots_.empty()) return slots_[meter.index];
  if (meter.kind == Kind::node_memory && !memory_.empty()) return memory_[meter.index];
  const Gauge* found = find_in(others_, meter);
  return found != nullptr ? *found : idle;
}

Gauge& Ledger::open_gauge(const Meter& meter) {
  if (meter.is_top_slots() && !slots_.empty()) return slots_[meter.index];
  return meter.kind == Kind::node_memory && !memory_.empty() ? memory_[meter.index] : others_[meter];
}

std::map<Meter, Amount> Ledger::rules_in_use() const {
  std::map<Meter, Amount> found;
  for (const auto& [meter, gauge] : others_) {
    if (meter.kind == Kind::rule && gauge.used > 0) found[meter] = gauge.used;
  }
  return found;
}

void Ledger::add(const Tab& tab, Time due) {
  for (const auto& [meter, amount] : tab.amounts) open_gauge(meter).add(amount, due);
}

void Ledger::remove(const Tab& tab, Time due) {
  for (const auto& [meter, amount] : tab.amounts) open_gauge(meter).add(-amount, due);
}

}  // namespace oneq
