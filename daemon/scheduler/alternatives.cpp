#include "daemon/scheduler/alternatives.hpp"

#include <cmath>
#include <functional>

#include "model/names.hpp"

namespace oneq {
namespace {

using By = SetChoice::By;
using Filter = std::function<bool(const Instance&)>;

/// A job that names its queue passed that queue's lists of users when it entered.
bool is_listed(const Site& site, const Queue& queue, const Demand& who) {
  return !who.queue.empty() ||
         (queue.users.admits(who.owner, site.server_name, site.server_name) && queue.groups.admits(who.group));
}

bool has_access(const Layout& layout, const Demand& who, const Instance& instance) {
  const Queue& queue = *instance.queue;
  const Host& host = layout.host(instance);
  const Access in_queue{host.setting(queue.allowed_sets), host.setting(queue.denied_sets), host.setting(queue.projects),
                        host.setting(queue.denied_projects)};
  return is_listed(layout.site(), queue, who) && admits(layout.site(), in_queue, who) &&
         admits(layout.site(), host.node().access, who) && admits(layout.site(), layout.site().global_access, who);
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

/// How many of a job's preferences each place meets.
class Preferences {
 public:
  Preferences(PlaceFinder& finder, const Request& request) {
    for (const Condition& wish : request.preferences) meeting_.push_back(finder.meeting(wish));
  }

  [[nodiscard]] int met_at(std::uint32_t place) const {
    return static_cast<int>(std::ranges::count_if(meeting_, [&](const Bitmap& places) { return places[place]; }));
  }

  [[nodiscard]] Places in_order(const Bitmap& suitable) const {
    Places places;
    for (std::size_t place = suitable.find_first(); place < suitable.size(); place = suitable.find_next(place))
      places.push_back(static_cast<std::uint32_t>(place));
    if (!meeting_.empty())
      std::ranges::stable_sort(places, std::greater(), [&](std::uint32_t place) { return met_at(place); });
    return places;
  }

 private:
  std::vector<Bitmap> meeting_;
};

bool names_hosts(const State& state, const Request& request) {
  return std::ranges::any_of(request.chunks, [&](const Chunk& chunk) {
    return std::ranges::any_of(chunk.where.operands, [&](const Condition& part) {
      return (part.kind == Condition::Kind::label || part.kind == Condition::Kind::host) &&
             state.node_names.find(part.name);
    });
  });
}

SetChoice choice_in_force(const State& state, const Request& request) {
  const SetChoice& usual = state.site.policy.sets;
  SetChoice choice = request.sets;
  if (choice.by == By::nothing) return usual.by == By::nothing || names_hosts(state, request) ? choice : usual;
  if (choice.on_site_terms) {
    choice.lapses_after = usual.lapses_after;
    choice.tolerance = usual.tolerance;
    if (choice.rank != SetChoice::Rank::as_listed) choice.rank = usual.rank;
  }
  return choice;
}

class SetFinder {
 public:
  SetFinder(const Layout& layout, const Demand& demand, const Preferences& preferences, Alternative whole)
      : layout_(layout), demand_(demand), preferences_(preferences), whole_(std::move(whole)) {}

  Alternatives find(const SetChoice& in_force) {
    Alternatives found{.choice = in_force};
    const SetChoice& choice = found.choice;
    if (choice.by == By::environment) add_environments(choice);
    if (choice.by == By::label) add_labels(choice);
    for (const std::string& resource : split(choice.by == By::value ? choice.resource : "", ","))
      add_values(choice, resource);
    if (choice.merged && !sets_.empty()) merge();
    rank(choice);
    for (const Alternative& set : sets_) split_by_partition(set, found.sets);
    if (choice.by == By::nothing || choice.lapses_after) split_by_partition(whole_, found.unconfined);
    return found;
  }

 private:
  [[nodiscard]] Alternative narrowed(const Alternative& from, const Filter& keep) const {
    Alternative part{from.name, from.environment, from.spread, from.pieces_per_host, {}, from.first_places};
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
    // A label that is a plain property is looked up from the hosts, since there may be hundreds.
    const std::size_t first = sets_.size();
    ByName<std::size_t> plain;
    for (const std::string& label : labels) {
      if (layout_.is_plain_label(label) && layout_.hosts_named(label).empty() &&
          plain.emplace(label, sets_.size()).second) {
        sets_.push_back(
            {label, nullptr, whole_.spread, 1, std::vector<Places>(whole_.places.size()), whole_.first_places});
      } else {
        add(label, [&](const Instance& instance) { return layout_.host(instance).has_label(label); });
      }
    }
    for (std::size_t chunk = 0; chunk < whole_.places.size() && sets_.size() > first; ++chunk) {
      for (const std::uint32_t place : whole_.places[chunk]) {
        for (const std::string& property : layout_.host(layout_.instances[place]).properties) {
          if (const std::size_t* set = find_in(plain, property)) sets_[*set].places[chunk].push_back(place);
        }
      }
    }
  }

  void add_values(const SetChoice& choice, const std::string& resource) {
    // Memory is told apart in whole megabytes, as it is listed.
    ByName<std::vector<bool>> holders;
    for (const Instance& instance : layout_.instances) {
      const std::optional<Value> value = layout_.value(instance, resource);
      const std::string text = !value ? ""
                               : resource == fact::memory
                                   ? std::to_string(std::llround(std::floor(value->amount / mebibyte)))
                                   : value->text;
      for (const std::string& each : split(text, ","))
        holders.try_emplace(each, layout_.instances.size()).first->second[layout_.index_of(instance)] = true;
    }
    Names wanted = choice.values;
    if (wanted.empty())
      std::ranges::transform(holders, std::back_inserter(wanted), [](auto& entry) { return entry.first; });
    for (const std::string& text : wanted) {
      const Amount least = std::strtod(text.c_str(), nullptr);
      std::vector<const std::vector<bool>*> members;
      for (const auto& [own, places] : holders) {
        const Amount amount = choice.tolerance > 0 ? std::strtod(own.c_str(), nullptr) : 0;
        if (own == text || (least > 0 && amount >= least && amount <= least * (1 + choice.tolerance)))
          members.push_back(&places);
      }
      add(text, [&](const Instance& instance) {
        return std::ranges::any_of(
            members, [&](const std::vector<bool>* places) { return (*places)[layout_.index_of(instance)]; });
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
    return {-preferences_.met_at(places.front()), layout_.instances[places.front()].sequence, own};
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
    if (partitions.size() <= 1 && set.places.size() == 1) return parts.push_back(set);
    if (partitions.empty()) parts.push_back(set);
    for (const auto& partition : partitions) {
      parts.push_back(narrowed(
          set, [&](const Instance& instance) { return layout_.host(instance).tuning.partition == partition; }));
    }
  }

  const Layout& layout_;
  const Demand& demand_;
  const Preferences& preferences_;
  Alternative whole_;
  std::vector<Alternative> sets_;
};

}  // namespace

Exclusion exclusion(const Layout& layout, const Demand& demand, const Chunk& chunk, const Instance& instance) {
  const Queue& queue = *instance.queue;
  if (!demand.queue.empty() && demand.queue != queue.name) return Exclusion::other_queue;
  const bool is_reserved = std::ranges::count(layout.site().reservations, queue.name, &Reservation::queue) > 0;
  if (demand.queue.empty() &&
      (is_reserved || !queue.enabled.value_or(false) || queue.from_route_only.value_or(false))) {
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

HabitatFinder::HabitatFinder(const State& state) : state_(state), layout_(state.layout()), places_(layout_) {}

std::vector<bool> HabitatFinder::rights_of(const Demand& demand) const {
  const Site& site = state_.site;
  std::vector<bool> rights;
  rights.reserve(site.user_sets.size() + site.projects.size());
  for (const UserSet& set : site.user_sets) rights.push_back(in_user_set(site, set.name, demand));
  for (const Project& project : site.projects) rights.push_back(project.name == demand.project);
  for (const Queue& queue : site.queues) rights.push_back(is_listed(site, queue, demand));
  return rights;
}

const Bitmap& HabitatFinder::admitting(const Demand& demand, const Chunk& chunk, const std::vector<bool>& rights) {
  // Only what `exclusion` reads.
  const Request& request = demand.request;
  Demand key{.queue = demand.queue,
             .request = {.chunks = {{.consumes = chunk.consumes}},
                         .job_wide = request.job_wide,
                         .sets = {request.sets.by},
                         .immediate = request.immediate},
             .reservation = demand.reservation};
  const auto is_forced = [](const Resource& resource) { return resource.requestable == Resource::Requestable::forced; };
  if (std::ranges::any_of(state_.site.resources, is_forced)) key.request.chunks[0].where = chunk.where;
  const auto [entry, is_new] = admissions_.try_emplace({std::move(key), rights}, layout_.instances.size());
  if (!is_new) return entry->second;
  for (const Instance& instance : layout_.instances)
    entry->second[layout_.index_of(instance)] = exclusion(layout_, demand, chunk, instance) == Exclusion::none;
  if (demand.reservation.empty()) return entry->second;
  Bitmap reserved(layout_.instances.size());
  const Reservation* reservation = find_named(state_.reservations(), demand.reservation);
  for (const Share& share : reservation != nullptr ? reservation->allocation.shares : std::vector<Share>{}) {
    for (const std::uint32_t place : layout_.host(share.node).instances) {
      if (share.queue.empty() || share.queue == layout_.instances[place].queue->name) reserved.set(place);
    }
  }
  return entry->second &= reserved;
}

std::shared_ptr<Habitat> HabitatFinder::habitat_of(const Demand& demand, const std::vector<bool>& rights) {
  const Request& request = demand.request;
  std::vector<Bitmap> suitable;
  suitable.reserve(request.chunks.size());
  for (const Chunk& chunk : request.chunks)
    suitable.push_back(places_.meeting(chunk.where) & admitting(demand, chunk, rights));
  const Spread spread = request.spread_is_default && !state_.site.policy.exact_nodes ? Spread::fill : request.spread;
  const auto [entry, is_new] = habitats_.try_emplace({std::move(suitable), choice_in_force(state_, request), spread,
                                                      request.preferences, request.first_piece, rights});
  if (!is_new) return entry->second;
  Alternative whole{.spread = spread};
  if (!request.first_piece.always())
    whole.first_places = std::make_shared<Bitmap>(places_.meeting(request.first_piece));
  const Preferences preferences(places_, request);
  for (const Bitmap& places : std::get<0>(entry->first)) whole.places.push_back(preferences.in_order(places));
  return entry->second = std::make_shared<Habitat>(Habitat{
             SetFinder(layout_, demand, preferences, std::move(whole)).find(std::get<SetChoice>(entry->first))});
}

void HabitatFinder::sweep() {
  constexpr std::size_t most_kept = 1000;
  if (habitats_.size() > most_kept / 10)
    std::erase_if(habitats_, [](const auto& entry) { return entry.second.use_count() == 1; });
  if (admissions_.size() > most_kept) admissions_.clear();
  places_.sweep(state_.measured);
}

}  // namespace oneq
