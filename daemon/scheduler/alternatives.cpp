#include "daemon/scheduler/alternatives.hpp"

#include <cmath>
#include <functional>

#include "model/names.hpp"

namespace oneq {
namespace {

using By = SetChoice::By;
using Filter = std::function<bool(const Instance&)>;

bool has_access(const Layout& layout, const Demand& who, const Instance& instance) {
  const Queue& queue = *instance.queue;
  const Host& host = layout.host(instance);
  const Access in_queue{host.setting(queue.allowed_sets), host.setting(queue.denied_sets), host.setting(queue.projects),
                        host.setting(queue.denied_projects)};
  // A job that names its queue passed that queue's lists of users when it entered.
  const bool listed = !who.queue.empty() ||
                      (queue.users.admits(who.owner, layout.site().server_name) && queue.groups.admits(who.group, {}));
  return listed && admits(layout.site(), in_queue, who) && admits(layout.site(), host.node().access, who) &&
         admits(layout.site(), layout.site().global_access, who);
}

bool lacks(const Layout& layout, const Instance& instance, const Amounts& wanted) {
  return std::ranges::any_of(wanted, [&](const auto& entry) {
    const Resource* resource = find_named(layout.site().resources, entry.first);
    const bool by_default = resource != nullptr && resource->default_request.amount == entry.second;
    return entry.second > 0 && !by_default && !(resource != nullptr && resource->open_where_unstated) &&
           !layout.value(instance, entry.first);
  });
}

bool mentions(const Demand& demand, const Chunk& chunk, const std::string& resource) {
  bool found = chunk.consumes.contains(resource) || demand.request.job_wide.contains(resource);
  chunk.where.for_each_leaf([&](const Condition& leaf) { found = found || leaf.name == resource; });
  return found;
}

int preferences_met(const Layout& layout, const Request& request, std::uint32_t place) {
  return static_cast<int>(std::ranges::count_if(
      request.preferences, [&](const Condition& wish) { return layout.holds(wish, layout.instances[place]); }));
}

Places suitable_places(const Layout& layout, const Demand& demand, const Chunk& chunk) {
  Places places;
  for (const Instance& instance : layout.instances) {
    if (layout.holds(chunk.where, instance) && exclusion(layout, demand, chunk, instance) == Exclusion::none) {
      places.push_back(layout.index_of(instance));
    }
  }
  if (!demand.request.preferences.empty()) {
    std::ranges::stable_sort(places, std::greater(),
                             [&](std::uint32_t place) { return preferences_met(layout, demand.request, place); });
  }
  return places;
}

bool names_hosts(const Layout& layout, const Request& request) {
  return std::ranges::any_of(request.chunks, [&](const Chunk& chunk) {
    return std::ranges::any_of(chunk.where.operands, [&](const Condition& part) {
      return (part.kind == Condition::Kind::label || part.kind == Condition::Kind::host) && !is_pattern(part.name) &&
             std::ranges::any_of(layout.hosts,
                                 [&](const Host& host) { return same_host(part.name, host.node().name); });
    });
  });
}

SetChoice choice_in_force(const Layout& layout, const Request& request) {
  const SetChoice& usual = layout.site().policy.sets;
  SetChoice choice = request.sets;
  if (choice.by == By::nothing) return usual.by == By::nothing || names_hosts(layout, request) ? choice : usual;
  if (choice.on_site_terms) {
    choice.lapses_after = usual.lapses_after;
    choice.tolerance = usual.tolerance;
    if (choice.rank != SetChoice::Rank::as_listed) choice.rank = usual.rank;
  }
  return choice;
}

class SetFinder {
 public:
  SetFinder(const Layout& layout, const Demand& demand) : layout_(layout), demand_(demand) {
    const Request& request = demand.request;
    whole_.spread = request.spread_is_default && !layout.site().policy.exact_nodes ? Spread::fill : request.spread;
    for (const Chunk& chunk : request.chunks) whole_.places.push_back(suitable_places(layout, demand, chunk));
  }

  Alternatives find() {
    Alternatives found{.choice = choice_in_force(layout_, demand_.request)};
    const SetChoice& choice = found.choice;
    if (choice.by == By::environment) add_environments(choice);
    if (choice.by == By::label) add_labels(choice);
    if (choice.by == By::value) add_values(choice);
    if (choice.merged && !sets_.empty()) merge();
    rank(choice);
    for (const Alternative& set : sets_) split_by_partition(set, found.sets);
    if (choice.by == By::nothing || choice.lapses_after) split_by_partition(whole_, found.unconfined);
    return found;
  }

 private:
  [[nodiscard]] Alternative narrowed(const Alternative& from, const Filter& keep) const {
    Alternative part{from.name, from.environment, from.spread, from.pieces_per_host};
    for (const Places& places : from.places) {
      std::ranges::copy_if(places, std::back_inserter(part.places.emplace_back()),
                           [&](std::uint32_t place) { return keep(layout_.instances[place]); });
    }
    return part;
  }

  Alternative& add(std::string name, const Filter& member) {
    Alternative& set = sets_.emplace_back(narrowed(whole_, member));
    set.name = std::move(name);
    return set;
  }

  void add_environments(const SetChoice& choice) {
    const auto consider = [&](const ParallelEnvironment& environment) {
      Alternative& set = add(environment.name, [&](const Instance& instance) {
        return offers(layout_, instance, environment) && admits(layout_.site(), environment.access, demand_);
      });
      set.environment = &environment;
      set.spread = environment.spread;
      set.pieces_per_host = environment.slots_per_host;
    };
    for (const ParallelEnvironment* environment : matching_environments(layout_.site(), choice.values)) {
      consider(*environment);
    }
  }

  void add_labels(const SetChoice& choice) {
    Names labels = choice.values;
    if (labels.empty()) {
      // What nodes report of themselves, such as CPU features, would make one set of the whole cluster.
      std::set<std::string> configured;
      for (const Host& host : layout_.hosts) {
        configured.insert(host.node().declared.properties.begin(), host.node().declared.properties.end());
        configured.insert(host.tuning.properties.begin(), host.tuning.properties.end());
      }
      labels.assign(configured.begin(), configured.end());
    }
    for (const std::string& label : labels) {
      add(label, [&](const Instance& instance) { return layout_.host(instance).has_label(label); });
    }
  }

  void add_values(const SetChoice& choice) {
    // Memory is told apart in whole megabytes, as it is listed.
    const Amount unit = choice.resource == fact::memory ? mebibyte : 1;
    std::vector<std::optional<Value>> values;
    Values distinct;
    for (const Instance& instance : layout_.instances) {
      std::optional<Value>& value = values.emplace_back(layout_.value(instance, choice.resource));
      if (value && unit != 1)
        value = {std::floor(value->amount / unit), std::to_string(std::llround(std::floor(value->amount / unit)))};
      if (value) distinct.emplace(value->text, *value);
    }
    Names wanted = choice.values;
    if (wanted.empty())
      std::ranges::transform(distinct, std::back_inserter(wanted), [](auto& entry) { return entry.first; });
    for (const std::string& text : wanted) {
      const Amount least = std::strtod(text.c_str(), nullptr);
      add(text, [&](const Instance& instance) {
        const std::optional<Value>& value = values[layout_.index_of(instance)];
        return value && (value->text == text || (choice.tolerance > 0 && least > 0 && value->amount >= least &&
                                                 value->amount <= least * (1 + choice.tolerance)));
      });
    }
  }

  void merge() {
    std::vector<bool> member(layout_.instances.size());
    for (const Alternative& set : sets_) {
      for (const Places& places : set.places) {
        for (const std::uint32_t place : places) member[place] = true;
      }
    }
    const std::string name = join(names_of(std::exchange(sets_, {})), "+");
    add(name, [&](const Instance& instance) { return member[layout_.index_of(instance)]; });
  }

  /// Lower is better.
  [[nodiscard]] std::tuple<int, std::uint32_t, double> merit(const Alternative& set, SetChoice::Rank rank) const {
    const Places& places = set.places.front();
    if (places.empty()) return {1, 0, 0};
    const auto speed = [&](std::uint32_t place) {
      const Host& host = layout_.host(layout_.instances[place]);
      return host.speed() * std::max(host.mhz(), 1U);
    };
    const auto [slowest, fastest] = std::ranges::minmax(places, {}, speed);
    double own = 0;
    if (rank == SetChoice::Rank::fastest) own = -speed(slowest);
    if (rank == SetChoice::Rank::most_even) own = (speed(fastest) - speed(slowest)) / speed(fastest);
    return {-preferences_met(layout_, demand_.request, places.front()), layout_.instances[places.front()].sequence,
            own};
  }

  void rank(const SetChoice& choice) {
    // Among equally even sets, the last one listed wins.
    if (choice.rank == SetChoice::Rank::most_even) std::ranges::reverse(sets_);
    std::multimap<std::tuple<int, std::uint32_t, double>, Alternative> ranked;
    for (Alternative& set : sets_) {
      const auto key = merit(set, choice.rank);
      ranked.emplace(key, std::move(set));
    }
    sets_.clear();
    for (auto& [key, set] : ranked) sets_.push_back(std::move(set));
  }

  /// A job's nodes all come from one partition.
  void split_by_partition(const Alternative& set, std::vector<Alternative>& parts) const {
    std::vector<std::optional<std::string>> partitions;
    for (const std::uint32_t place : set.places.front()) {
      const auto& partition = layout_.host(layout_.instances[place]).tuning.partition;
      if (!contains(partitions, partition)) partitions.push_back(partition);
    }
    if (partitions.empty()) parts.push_back(set);
    for (const auto& partition : partitions) {
      parts.push_back(narrowed(
          set, [&](const Instance& instance) { return layout_.host(instance).tuning.partition == partition; }));
    }
  }

  const Layout& layout_;
  const Demand& demand_;
  Alternative whole_;
  std::vector<Alternative> sets_;
};

}  // namespace

Exclusion exclusion(const Layout& layout, const Demand& demand, const Chunk& chunk, const Instance& instance) {
  const Queue& queue = *instance.queue;
  if (!demand.queue.empty() && demand.queue != queue.name) return Exclusion::other_queue;
  if (demand.queue.empty() && (!queue.enabled.value_or(false) || queue.from_route_only.value_or(false))) {
    return Exclusion::queue_closed;
  }
  const Request& request = demand.request;
  const bool serial_batch = !request.immediate && request.sets.by != By::environment;
  const Host& host = layout.host(instance);
  if ((request.immediate && host.setting(queue.refuses_immediate)) ||
      (serial_batch && host.setting(queue.refuses_batch))) {
    return Exclusion::queue_closed;
  }
  if (!has_access(layout, demand, instance)) return Exclusion::no_access;
  if (lacks(layout, instance, chunk.consumes) || lacks(layout, instance, demand.request.job_wide)) {
    return Exclusion::lacks_consumable;
  }
  for (const Resource& resource : layout.site().resources) {
    if (resource.requestable != Resource::Requestable::forced) continue;
    if (layout.value(instance, resource.name) && !mentions(demand, chunk, resource.name)) {
      return Exclusion::forced_resource;
    }
  }
  return Exclusion::none;
}

bool offers(const Layout& layout, const Instance& instance, const ParallelEnvironment& environment) {
  return contains(layout.host(instance).setting(instance.queue->environments), environment.name) ||
         find_named(layout.site().environments, environment.name) == nullptr;
}

Alternatives find_alternatives(const Layout& layout, const Demand& demand) { return SetFinder(layout, demand).find(); }

}  // namespace oneq
