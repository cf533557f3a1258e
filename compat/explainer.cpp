#include "compat/explainer.hpp"

#include "compat/phrases.hpp"
#include "parsers/requests.hpp"

namespace oneq {
namespace {

using Kind = Meter::Kind;

std::string rough_size(Amount bytes) {
  return print_size(bytes >= mebibyte ? mebibyte * std::floor(bytes / mebibyte) : bytes, Notation::pbs);
}

class Explainer {
 public:
  Explainer(Backend& backend, const Demand& demand, Time since, Time now)
      : state_(backend.state()),
        layout_(state_.layout()),
        demand_(demand),
        now_(now),
        diagnosis_(backend.scheduler().diagnose(demand, since, now)) {}

  Explainer(Backend& backend, const Demand& demand, std::vector<Obstacle> obstacles, Time now)
      : state_(backend.state()),
        layout_(state_.layout()),
        demand_(demand),
        now_(now),
        diagnosis_{.possible = true, .obstacles = std::move(obstacles)} {}

  std::string conflicts(Time start) {
    Names lines = tally();
    std::set<JobId> jobs;
    for (const Obstacle& obstacle : diagnosis_.obstacles) {
      for (const RunKey& key : layout_.host(layout_.instances[obstacle.place]).machine->runs) {
        if (obstacle.booking == nullptr && state_.due(key) > start) jobs.insert(key.job);
      }
    }
    Names ids;
    for (const JobId id : jobs) ids.push_back(std::to_string(number(id)));
    if (!ids.empty())
      lines.push_back(fmt::format("{} {} may still run then", ids.size() == 1 ? "job" : "jobs", list_some(ids)));
    return fmt::format("it needs {}; {}", needs(), join(lines, "; "));
  }

  Names explain() {
    if (diagnosis_.behind)
      return {fmt::format("there is room for it, but job {} goes first, and the site allows no backfill",
                          number(*diagnosis_.behind))};
    if (diagnosis_.fits_now) return {"there is room for it, and it is about to start"};
    if (!diagnosis_.possible) return {"it can never start as the cluster is now: " + why_never()};
    Names reasons{
        "it needs " + needs() +
        (diagnosis_.is_held_by_rule() ? ", and a limit is in the way" : ", and there is no room for that now")};
    if (diagnosis_.sets.size() > 1 || diagnosis_.lapses ||
        (!diagnosis_.sets.empty() && demand_.request.sets.by != SetChoice::By::environment))
      reasons.push_back(confinement());
    std::ranges::move(tally(), std::back_inserter(reasons));
    std::ranges::move(unsuitable_hosts(), std::back_inserter(reasons));
    return reasons;
  }

  std::string why_never() {
    if (const auto reason = why_queue_is_empty()) return *reason;
    if (layout_.instances.empty()) return "no queue has any nodes";
    for (const Chunk& chunk : demand_.request.chunks) {
      if (const auto reason = why_nowhere(chunk)) return *reason;
    }
    const auto usable = [](const Alternative* set) { return std::ranges::none_of(set->places, &Places::empty); };
    if (std::ranges::none_of(diagnosis_.tried, usable)) {
      if (!demand_.reservation.empty())
        return fmt::format("reservation {} holds no node that suits it", demand_.reservation);
      return "no queue and host that suit it are in " +
             (diagnosis_.sets.empty() ? "a node set" : list_some(diagnosis_.sets));
    }
    const Alternative& roomiest = **std::ranges::max_element(
        diagnosis_.tried, {}, [&](const Alternative* set) { return usable(set) ? total_slots(*set) : 0; });
    if (const auto reason = why_too_large(roomiest)) return *reason;
    if (!demand_.reservation.empty())
      return fmt::format("it needs {}, which is more than reservation {} holds", needs(), demand_.reservation);
    std::string reason =
        fmt::format("it needs {}; the {} that suit it have {} in all", needs(),
                    counted_noun(hosts_of(roomiest).size(), "host"), counted_noun(total_slots(roomiest), "slot"));
    if (!diagnosis_.sets.empty()) reason += " in the largest of " + list_some(diagnosis_.sets);
    if (!demand_.request.first_piece.always())
      reason += "; its first piece needs " + describe(demand_.request.first_piece);
    std::erase_if(diagnosis_.obstacles, [](const Obstacle& obstacle) {
      return obstacle.charge.meter.kind == Kind::node_slots || obstacle.charge.meter.kind == Kind::queue_slots;
    });
    for (const std::string& line : tally()) reason += "; " + line;
    return reason;
  }

 private:
  [[nodiscard]] std::string needs() const {
    Names parts;
    for (const Chunk& chunk : demand_.request.chunks) {
      const bool loose = chunk.slots == 1 && demand_.request.spread != Spread::scatter;
      std::string part = counted_noun(loose ? chunk.least : chunk.slots, "slot");
      if (chunk.memory > 0)
        part += fmt::format(" and {} of memory{}", rough_size(chunk.memory), loose && chunk.least > 1 ? " each" : "");
      if (chunk.gpus > 0) part += " and " + counted_noun(chunk.gpus, "GPU");
      if (!loose && chunk.least > 1) {
        part += demand_.request.spread == Spread::scatter ? fmt::format(" on each of {} hosts", chunk.least)
                                                          : fmt::format(", {} times", chunk.least);
      }
      if (const std::string place = describe_place(chunk); !place.empty()) part += " with " + place;
      parts.push_back(std::move(part));
    }
    return parts.size() > 4 ? counted_noun(demand_.request.least_slots(), "slot") : join(parts, ", plus ");
  }

  [[nodiscard]] std::string confinement() const {
    std::string text = "it must fit within one of " + list_some(diagnosis_.sets);
    if (diagnosis_.lapses) {
      const auto left = std::chrono::ceil<Seconds>(*diagnosis_.lapses - now_);
      text += fmt::format("; in {} it may span them", print_duration(in_seconds(left)));
    }
    return text;
  }

  [[nodiscard]] std::string unmatched(const Condition& part) const {
    if (part.kind == Condition::Kind::within_limit)
      return fmt::format("no queue allows {}={}", part.name, part.value.text);
    if (part.kind != Condition::Kind::label) return "no place has " + describe(part);
    Names known = layout_.properties();
    const std::string properties = list_some(known);
    for (const Host& host : layout_.hosts) known.push_back(host.node().name);
    return fmt::format("no node has the property or name \"{}\"{}; the properties are: {}", part.name,
                       suggestion(part.name, known), properties);
  }

  [[nodiscard]] std::optional<std::string> why_queue_is_empty() const {
    const Queue* queue = find_named(state_.site.queues, demand_.queue);
    if (queue == nullptr || std::ranges::count(layout_.instances, queue, &Instance::queue) > 0) return std::nullopt;
    std::vector<Instance> everywhere;
    for (std::uint32_t host = 0; host < layout_.hosts.size(); ++host) everywhere.push_back({queue, host});
    for (const Condition& part : queue->needs.operands) {
      if (std::ranges::none_of(everywhere, [&](const Instance& each) { return layout_.holds(part, each); }))
        return fmt::format("queue {} needs {}, but {}", queue->name, describe(queue->needs), unmatched(part));
    }
    return fmt::format("queue {} has no nodes", queue->name);
  }

  [[nodiscard]] std::optional<std::string> why_nowhere(const Chunk& chunk) const {
    for (const Condition& part : chunk.where.operands) {
      if (places_.meeting(part).none()) return unmatched(part);
    }
    Exclusion nearest = Exclusion::other_queue;
    const Bitmap suiting = places_.meeting(chunk.where);
    for (std::size_t place = suiting.find_first(); place < suiting.size(); place = suiting.find_next(place)) {
      const Exclusion found = exclusion(layout_, demand_, chunk, layout_.instances[place]);
      if (found == Exclusion::none) return std::nullopt;
      nearest = std::max(nearest, found);
    }
    Names consumed;
    for (const Amounts* amounts : {&chunk.consumes, &demand_.request.job_wide}) {
      for (const auto& [name, amount] : *amounts) consumed.push_back(name);
    }
    const std::map<Exclusion, std::string> wording{
        {Exclusion::other_queue,
         fmt::format("no node{} has {}", demand_.queue.empty() ? "" : " of queue " + demand_.queue,
                     describe(chunk.where))},
        {Exclusion::queue_closed, "the queues that suit it take no jobs of its kind"},
        {Exclusion::no_access,
         fmt::format("user {}{} has no access to the queues and hosts that suit it", demand_.owner,
                     demand_.project.empty() ? ", with no project," : " in project " + demand_.project)},
        {Exclusion::lacks_consumable, "no host that suits it offers " + join(consumed, " and ")},
        {Exclusion::forced_resource, "the hosts that suit it take only jobs that ask for their forced resource"}};
    return wording.at(nearest);
  }

  /// The slots that an alternative's queues have on each host.
  [[nodiscard]] std::map<std::uint32_t, std::uint64_t> hosts_of(const Alternative& set) const {
    std::set<std::uint32_t> places;
    for (const Places& some : set.places) places.insert(some.begin(), some.end());
    std::map<std::uint32_t, std::uint64_t> slots;
    for (const std::uint32_t place : places) {
      const Instance& instance = layout_.instances[place];
      std::uint64_t& sum = slots[instance.host];
      sum = std::min<std::uint64_t>(sum + instance.slots, layout_.host(instance).node().declared.slots);
    }
    return slots;
  }

  [[nodiscard]] std::uint64_t total_slots(const Alternative& set) const {
    std::uint64_t total = 0;
    for (const auto& [host, slots] : hosts_of(set)) total += slots;
    return total;
  }

  [[nodiscard]] std::optional<std::string> why_too_large(const Alternative& set) const {
    const std::map<std::uint32_t, std::uint64_t> slots = hosts_of(set);
    for (std::size_t index = 0; index < set.places.size(); ++index) {
      const Chunk& chunk = demand_.request.chunks[index];
      const std::uint64_t together = set.spread == Spread::pack ? chunk.least : set.pieces_per_host;
      std::uint64_t most_slots = 0;
      std::uint64_t most_gpus = 0;
      Amount most_memory = 0;
      for (const std::uint32_t place : set.places[index]) {
        const Instance& instance = layout_.instances[place];
        const Node& node = layout_.host(instance).node();
        most_slots = std::max(most_slots, slots.at(instance.host));
        most_gpus = std::max<std::uint64_t>(most_gpus, node.gpus());
        most_memory = std::max(most_memory, node.total_memory().value_or(HUGE_VAL));
      }
      const auto too_large = [](const auto& needed, const auto& largest) {
        return fmt::format("it needs {} on one host; the largest has {}", needed, largest);
      };
      const Amount memory = static_cast<Amount>(together) * chunk.memory;
      if (together * chunk.slots > most_slots) return too_large(together * chunk.slots, most_slots) + " (slots)";
      if (together * chunk.gpus > most_gpus) return too_large(counted_noun(together * chunk.gpus, "GPU"), most_gpus);
      if (memory > most_memory) return too_large(rough_size(memory) + " of memory", rough_size(most_memory));
      if (chunk.least == chunk.most && chunk.least % set.pieces_per_host != 0) {
        return fmt::format("{} gives each host exactly {} slots, and {} is no multiple of that", set.name,
                           set.pieces_per_host, chunk.least);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string rule_name(const Meter& meter) const {
    const RuleSet& set = layout_.limits[meter.index];
    const std::string& own = set.rules[meter.part].name;
    if (set.name.empty()) return own;
    return fmt::format("quota {}/{}", set.name, own.empty() ? std::to_string(meter.part + 1) : own);
  }

  [[nodiscard]] std::string booking_text(const Booking& booking) const {
    const auto span_until = [&](Time time) {
      return print_duration(in_seconds(std::chrono::ceil<Seconds>(time - now_)));
    };
    if (booking.reservation != nullptr && booking.start <= now_)
      return fmt::format("held by reservation {}{}", booking.reservation->name,
                         booking.end < some_day ? " for another " + span_until(booking.end) : "");
    const std::string whose = booking.reservation != nullptr ? "reservation " + booking.reservation->name
                                                             : fmt::format("job {}", number(booking.job));
    if (booking.start >= some_day)
      return fmt::format("kept free for {}; only a job that states a walltime may go first", whose);
    return fmt::format("{} needs it in {}, before this would end", whose, span_until(std::max(booking.start, now_)));
  }

  /// Why a host is no place for the job whatever runs there; empty if it is one.
  [[nodiscard]] std::string unsuitability(const Host& host, const Bitmap& suiting,
                                          const std::vector<std::pair<Bitmap, std::string>>& wishes) const {
    const Chunk& chunk = demand_.request.chunks.front();
    const Queue* queue = find_named(state_.site.queues, demand_.queue);
    const Instance in_queue{queue, layout_.index_of(host.node().id)};
    std::string reason = queue == nullptr ? "in no queue" : "not in queue " + queue->name;
    if (queue != nullptr && !layout_.holds(queue->needs, in_queue)) {
      const auto holds = [&](const Condition& part) { return layout_.holds(part, in_queue); };
      const auto unmet = std::ranges::find_if_not(queue->needs.operands, holds);
      reason = fmt::format("without {}, which queue {} needs",
                           describe(unmet != queue->needs.operands.end() ? *unmet : queue->needs), queue->name);
    }
    for (const std::uint32_t place : host.instances) {
      const Instance& instance = layout_.instances[place];
      const Exclusion found = exclusion(layout_, demand_, chunk, instance);
      if (found == Exclusion::other_queue) continue;
      if (suiting[place] && found == Exclusion::none) return "";
      static constexpr std::array wordings{"",
                                           "",
                                           "in no queue that takes such jobs",
                                           "closed to this user or project",
                                           "without a consumable that it asks for",
                                           "only for jobs that ask for its forced resource"};
      const auto is_unmet = [&](const auto& wish) { return !wish.first[place]; };
      reason = found == Exclusion::none ? std::ranges::find_if(wishes, is_unmet)->second
                                        : wordings.at(static_cast<std::size_t>(found));
    }
    return reason;
  }

  [[nodiscard]] Names unsuitable_hosts() const {
    ByName<std::vector<std::uint32_t>> hosts;
    std::vector<bool> suits(layout_.hosts.size());
    for (const Obstacle& obstacle : diagnosis_.obstacles) suits[layout_.instances[obstacle.place].host] = true;
    if (!contains(suits, false)) return {};
    Bitmap suiting(layout_.instances.size());
    for (const Chunk& chunk : demand_.request.chunks) suiting |= places_.meeting(chunk.where);
    // The parts of the first chunk's condition, and then the whole of it.
    std::vector<std::pair<Bitmap, std::string>> wishes;
    const auto add = [&](const Condition& wish) {
      wishes.emplace_back(places_.meeting(wish), "without " + describe(wish));
    };
    std::ranges::for_each(demand_.request.chunks.front().where.operands, add);
    add(demand_.request.chunks.front().where);
    for (std::uint32_t index = 0; index < layout_.hosts.size(); ++index) {
      if (suits[index]) continue;
      if (const std::string reason = unsuitability(layout_.hosts[index], suiting, wishes); !reason.empty())
        hosts[reason].push_back(index);
    }
    return lines_for(hosts);
  }

  [[nodiscard]] std::string wording(const Obstacle& obstacle) const {
    const Instance& instance = layout_.instances[obstacle.place];
    const Charge& charge = obstacle.charge;
    const Meter& meter = charge.meter;
    const std::string& queue = instance.queue->name;
    const std::string lacking = diagnosis_.possible ? " free" : "";
    switch (obstacle.kind) {
      case Obstacle::Kind::node_down:
        return "down";
      case Obstacle::Kind::node_offline:
        return "offline";
      case Obstacle::Kind::node_leaving:
        return "being taken out";
      case Obstacle::Kind::queue_stopped:
        return fmt::format("queue {} is stopped or disabled", queue);
      case Obstacle::Kind::queue_suspended:
        return fmt::format("queue {} is suspended", queue);
      case Obstacle::Kind::queue_failed:
        return fmt::format("queue {} is in an error state after {}; qmod -cq clears that", queue,
                           instance.queue->failed_hosts.at(layout_.host(instance).node().name));
      case Obstacle::Kind::overloaded:
        return fmt::format("past queue {}'s threshold for {}", queue, state_.overload(instance).value_or(""));
      case Obstacle::Kind::other_user:
        return "not shared between users, and another's job is there";
      case Obstacle::Kind::node_expiring:
        return "it is only lent, and goes before the job would end";
      case Obstacle::Kind::outside_reservation:
        return fmt::format("reservation {} has not begun, or ends before the job would", demand_.reservation);
      case Obstacle::Kind::reservation_full:
        return fmt::format("reservation {} has no room left", demand_.reservation);
      case Obstacle::Kind::meter:
        break;
    }
    if (obstacle.booking != nullptr) {
      const std::string subject = meter.kind == Kind::rule ? rule_name(meter) : meter.name;
      return (subject.empty() ? "" : subject + ": ") + booking_text(*obstacle.booking);
    }
    const auto in_use = [&] { return fmt::format("{} of {} in use", state_.ledger().used(meter), charge.ceiling); };
    switch (meter.kind) {
      case Kind::node_slots:
      case Kind::node_firm_slots:
        return "too few slots" + lacking;
      case Kind::node_memory:
        return "too little memory" + lacking;
      case Kind::node_gpus:
        return "too few GPUs" + lacking;
      case Kind::node_sharing:
      case Kind::node_firm_sharing:
      case Kind::node_kept_for_user:
        return "in use, and it or the job there does not share nodes";
      case Kind::queue_slots:
        return fmt::format("too few slots{} in queue {}", lacking, queue);
      case Kind::node_resource:
      case Kind::queue_resource:
        return fmt::format("too little {}{}", meter.name, lacking);
      case Kind::global_resource:
        return fmt::format("the cluster has too little {} ({})", meter.name, in_use());
      case Kind::environment_slots:
        return fmt::format("parallel environment {} has too few slots ({})", meter.name, in_use());
      case Kind::rule:
        break;
    }
    if (state_.ledger().used(meter) == 0)
      return fmt::format("it alone asks for more than {} allows ({})", rule_name(meter), charge.ceiling);
    return fmt::format("held back by {} ({})", rule_name(meter), in_use());
  }

  /// One line for each kind of obstacle, with the hosts on which it was met.
  [[nodiscard]] Names tally() const {
    ByName<std::vector<std::uint32_t>> hosts;
    // Most hosts of a large cluster have one of a few obstacles, which are put into words once.
    std::map<std::tuple<Obstacle::Kind, Kind, const Queue*, const Booking*>, std::vector<std::uint32_t>*> worded;
    for (const Obstacle& obstacle : diagnosis_.obstacles) {
      const Instance& instance = layout_.instances[obstacle.place];
      const Meter& meter = obstacle.charge.meter;
      const bool is_particular = obstacle.kind == Obstacle::Kind::queue_failed ||
                                 obstacle.kind == Obstacle::Kind::overloaded || meter.kind == Kind::rule ||
                                 !meter.name.empty();
      auto*& alike = worded[{obstacle.kind, meter.kind, instance.queue, obstacle.booking}];
      if (alike == nullptr || is_particular) alike = &hosts[wording(obstacle)];
      alike->push_back(instance.host);
    }
    return lines_for(hosts);
  }

  [[nodiscard]] Names lines_for(ByName<std::vector<std::uint32_t>>& hosts) const {
    Names lines;
    for (auto& [text, indices] : hosts) {
      if (!std::ranges::is_sorted(indices)) std::ranges::sort(indices);
      indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
      Names names;
      names.reserve(indices.size());
      for (const std::uint32_t index : indices) names.push_back(layout_.hosts[index].node().name);
      lines.push_back(fmt::format("{}: {} ({} of {})", list_some(names), text, names.size(),
                                  counted_noun(layout_.hosts.size(), "node")));
    }
    return lines;
  }

  const State& state_;
  const Layout& layout_;
  const Demand& demand_;
  Time now_;
  Diagnosis diagnosis_;
  mutable PlaceFinder places_{layout_};
};

}  // namespace

std::string conflicts(Backend& backend, const Demand& demand, std::vector<Obstacle> obstacles, Time start, Time now) {
  if (!backend.scheduler().could_ever_start(demand)) return Explainer(backend, demand, Time{}, now).why_never();
  return Explainer(backend, demand, std::move(obstacles), now).conflicts(start);
}

Names demand_reasons(Backend& backend, const Demand& demand, Time since, Time now) {
  const std::optional<std::string> supply = backend.supply_for(demand);
  if (supply && !backend.scheduler().could_ever_start(demand)) return {*supply};
  Names reasons = Explainer(backend, demand, since, now).explain();
  if (supply) reasons.push_back(*supply);
  return reasons;
}

std::optional<std::string> impossibility(Backend& backend, const Demand& demand) {
  if (backend.scheduler().could_ever_start(demand) || backend.supply_for(demand)) return std::nullopt;
  return Explainer(backend, demand, Time{}, Time{}).why_never();
}

}  // namespace oneq
