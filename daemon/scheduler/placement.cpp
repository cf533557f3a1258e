#include "daemon/scheduler/placement.hpp"

#include <cmath>
#include <numeric>
#include <span>
#include <unordered_set>

#include "model/names.hpp"

namespace oneq {
namespace {

/// An allocation in the making.
class Draft {
 public:
  Draft(Trial& given, const Alternative& alternative)
      : given_(given), alternative_(alternative), layout_(given.state.layout()) {}

  /// How many more pieces of a chunk a place could take, up to `wanted`.
  [[nodiscard]] std::uint32_t room(std::uint32_t chunk, std::uint32_t place, std::uint32_t wanted) {
    const Instance& instance = layout_.instances[place];
    if (given_.obstacles == nullptr && (chunk == exhausted_chunk_ || is_plainly_full(chunk, instance))) return 0;
    if (const auto kind = given_.conditions != Conditions::ideal ? unavailability(instance) : std::nullopt) {
      given_.was_personal = given_.was_personal || kind == Obstacle::Kind::other_user;
      note({.kind = *kind, .place = place});
      return 0;
    }
    // Only a limit would be named before the slots.
    if (given_.obstacles != nullptr && layout_.limits.empty() && is_plainly_full(chunk, instance)) {
      const auto slots = static_cast<Amount>(given_.demand.request.chunks[chunk].slots);
      note_shortage({{Meter::Kind::node_slots, instance.host}, slots, static_cast<Amount>(instance.host_slots)}, chunk,
                    place, 0);
      return 0;
    }
    std::uint32_t pieces = wanted;
    const Charge* tightest = nullptr;
    const std::vector<Charge> charges = charges_at(chunk, instance);
    for (const Charge& charge : charges) {
      const Amount fitting = pieces_within(charge, instance, use_of(charge));
      // Of the meters that are full, a limit is the one to name: freeing the others would not help.
      const bool stopped_by_rule = fitting == 0 && charge.meter.kind == Meter::Kind::rule;
      if (fitting >= pieces && !stopped_by_rule) continue;
      pieces = static_cast<std::uint32_t>(fitting);
      tightest = &charge;
    }
    if (tightest != nullptr) note_shortage(*tightest, chunk, place, pieces);
    return pieces;
  }

  void take(std::uint32_t chunk, std::uint32_t place, std::uint32_t pieces) {
    if (pieces == 0) return;
    const Instance& instance = layout_.instances[place];
    for (const Charge& charge : charges_at(chunk, instance)) tab_.add(charge, instance.host, pieces);
    const auto [entry, is_new] = positions_.try_emplace({chunk, place}, shares_.size());
    const Node& node = layout_.host(instance).node();
    if (is_new) shares_.push_back({node.id, node.name, instance.queue->name, chunk});
    shares_[entry->second].pieces += pieces;
  }

  /// Takes as many pieces as fit, in one place after another.
  std::uint32_t fill(std::uint32_t chunk, std::span<const std::uint32_t> places, std::uint32_t wanted) {
    std::uint32_t taken = 0;
    for (const std::uint32_t place : places) {
      if (taken == wanted) break;
      if (!may_come_next(chunk, place)) continue;
      const std::uint32_t pieces = room(chunk, place, wanted - taken);
      take(chunk, place, pieces);
      taken += pieces;
    }
    return taken;
  }

  [[nodiscard]] bool may_come_next(std::uint32_t chunk, std::uint32_t place) const {
    return chunk != 0 || has_first_piece() || !alternative_.first_places || alternative_.first_places->test(place);
  }

  [[nodiscard]] const Gauge* exhausted() const { return exhausted_; }

  Allocation finish() && {
    std::ranges::stable_sort(shares_, {}, &Share::chunk);
    const ParallelEnvironment* environment = alternative_.environment;
    return {std::move(shares_), environment != nullptr ? environment->name : ""};
  }

 private:
  [[nodiscard]] bool has_first_piece() const { return !positions_.empty() && positions_.begin()->first.first == 0; }

  void note(Obstacle obstacle) const {
    if (given_.obstacles != nullptr) given_.obstacles->push_back(std::move(obstacle));
  }

  [[nodiscard]] std::vector<Charge> charges_at(std::uint32_t chunk, const Instance& instance) const {
    return charges_for(layout_, {given_.demand, given_.demand.request.chunks[chunk], instance, alternative_.environment,
                                 chunk == 0 && !has_first_piece()});
  }

  [[nodiscard]] bool is_plainly_full(std::uint32_t chunk, const Instance& instance) const {
    return given_.timeline != nullptr && given_.conditions != Conditions::ideal && !given_.preempts &&
           instance.layer == 0 &&
           instance.host_slots - given_.timeline->peak_slots(instance.host, given_.window) <
               given_.demand.request.chunks[chunk].slots;
  }

  /// What others use of a meter while the job would run. A job in a reservation has only that to draw on.
  [[nodiscard]] Amount use_of(const Charge& charge) const {
    const bool is_ideal = given_.conditions == Conditions::ideal;
    if (given_.timeline == nullptr) return is_ideal ? 0 : given_.state.ledger().used(charge.meter);
    const Amount use = is_ideal ? 0 : given_.timeline->peak(charge.meter, given_.window);
    const Meter::Kind kind = charge.meter.kind;
    if (given_.demand.reservation.empty() || kind == Meter::Kind::node_sharing ||
        kind == Meter::Kind::node_firm_sharing)
      return use;
    const std::optional<Amount> left =
        given_.timeline->left_in(given_.demand.reservation, charge.meter, is_ideal ? nullptr : &given_.window);
    return left && std::isfinite(charge.ceiling) ? std::max(use, charge.ceiling - *left) : use;
  }

  [[nodiscard]] Amount pieces_within(const Charge& charge, const Instance& instance, Amount others) const {
    const Meter::Kind kind = charge.meter.kind;
    const bool waived = (kind == Meter::Kind::rule && given_.conditions != Conditions::present) ||
                        (given_.preempts && (kind == Meter::Kind::node_slots || kind == Meter::Kind::queue_slots ||
                                             kind == Meter::Kind::node_sharing));
    if (waived || tab_.has_paid(charge, instance.host)) return unbounded;
    const Amount* own = find_in(tab_.amounts, charge.meter);
    const bool is_measured = given_.conditions != Conditions::ideal && given_.window.is_now;
    const Amount sensed = is_measured ? charge.sensed.value_or(HUGE_VAL) : HUGE_VAL;
    const Amount left = std::min(charge.ceiling - others, sensed) + rounding_slack - (own != nullptr ? *own : 0);
    if (left < charge.amount) return 0;
    return charge.per == Charge::Per::piece ? std::min<Amount>(std::floor(left / charge.amount), unbounded) : unbounded;
  }

  void note_shortage(const Charge& charge, std::uint32_t chunk, std::uint32_t place, std::uint32_t pieces) {
    const Instance& instance = layout_.instances[place];
    const Gauge& gauge = given_.state.ledger().gauge(charge.meter);
    const bool runs_alone_leave_room =
        pieces_within(charge, instance, given_.window.is_now ? gauge.used : gauge.held_at(given_.window.from)) > pieces;
    given_.was_personal = given_.was_personal || charge.meter.kind == Meter::Kind::rule;
    if (charge.is_everywhere) {
      if (pieces == 0) exhausted_chunk_ = chunk;
      if (!runs_alone_leave_room && !charge.sensed && charge.per != Charge::Per::host && given_.window.is_now &&
          gauge.used > 0)
        exhausted_ = &gauge;
    }
    if (given_.obstacles == nullptr) return;
    const bool is_booked = runs_alone_leave_room && given_.timeline != nullptr;
    const Booking* booking = is_booked ? given_.timeline->holder(charge.meter, given_.window) : nullptr;
    note({is_booked && booking == nullptr ? Obstacle::Kind::reservation_full : Obstacle::Kind::meter, charge, place,
          booking});
  }

  [[nodiscard]] std::optional<Obstacle::Kind> unavailability(const Instance& instance) const {
    using Kind = Obstacle::Kind;
    const State& state = given_.state;
    const Machine& machine = *layout_.host(instance).machine;
    if (!machine.up()) return Kind::node_down;
    if (machine.node.leaving) return Kind::node_leaving;
    if (machine.node.offline) return Kind::node_offline;
    const Window& window = given_.window;
    if (const auto& expires = machine.agent->expires;
        expires && (window.until != never ? window.until : window.from) > *expires)
      return Kind::node_expiring;
    // What holds only for the moment is expected to pass.
    if (window.is_now ? state.is_suspended(instance) : instance.suspended) return Kind::queue_suspended;
    if (instance.queue->failed_hosts.contains(machine.node.name)) return Kind::queue_failed;
    if (window.is_now && kept_from_owner(instance)) return Kind::other_user;
    if (given_.conditions == Conditions::forced) return std::nullopt;
    if (!given_.demand.reservation.empty() && !is_within_reservation()) return Kind::outside_reservation;
    if (!instance.queue->started.value_or(false) || instance.disabled ||
        (layout_.can_suspend && state.calendar_mode(instance) == Calendar::Mode::off)) {
      return Kind::queue_stopped;
    }
    return window.is_now && state.overload(instance) ? std::optional(Kind::overloaded) : std::nullopt;
  }

  /// A job without a walltime is ended with its reservation.
  [[nodiscard]] bool is_within_reservation() const {
    const Window& window = given_.window;
    return std::ranges::any_of(given_.state.reservations(), [&](const Reservation& each) {
      return each.name == given_.demand.reservation && each.start <= window.from && window.from < each.end &&
             (!given_.demand.request.limits.walltime || window.until <= each.end);
    });
  }

  [[nodiscard]] bool kept_from_owner(const Instance& instance) const {
    const Host& host = layout_.host(instance);
    if (host.machine->runs.empty()) return false;
    if (sharing_of(layout_, host, given_.demand.request) != Sharing::own_user &&
        given_.state.ledger().used({Meter::Kind::node_kept_for_user, instance.host}) == 0) {
      return false;
    }
    return std::ranges::any_of(host.machine->runs, [&](const RunKey& key) {
      const Demand& other = *given_.state.find_job(key.job)->demand;
      return other.owner != given_.demand.owner &&
             !(given_.preempts && is_preemptible(ranking_of(layout_.site()), other));
    });
  }

  Trial& given_;
  const Alternative& alternative_;
  const Layout& layout_;
  /// A chunk of which no place can take more, and the meter that says so if it is sure to until its use falls.
  std::optional<std::uint32_t> exhausted_chunk_;
  const Gauge* exhausted_ = nullptr;
  Tab tab_;
  std::vector<Share> shares_;
  /// By chunk and place.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> positions_;
};

/// The spreads, each a way to complete a draft.
class Spreader {
 public:
  Spreader(Trial& given, const Alternative& alternative)
      : given_(given),
        alternative_(alternative),
        layout_(given.state.layout()),
        chunks_(given.demand.request.chunks),
        places_(&alternative.places) {
    order_places();
  }

  std::optional<Allocation> spread() {
    if (alternative_.spread == Spread::pack) return pack();
    Draft draft(given_, alternative_);
    bool complete = false;
    if (alternative_.spread == Spread::fill) {
      complete = fill(draft, *places_) > 0;
    } else if (alternative_.spread == Spread::round_robin) {
      complete = deal(draft);
    } else {
      complete = chunks_.size() == 1 ? scatter(draft) : match(draft);
    }
    if (!complete) given_.blocker = draft.exhausted();
    return complete ? std::optional(std::move(draft).finish()) : std::nullopt;
  }

 private:
  [[nodiscard]] std::uint32_t host_of(std::uint32_t place) const { return layout_.instances[place].host; }

  /// Most jobs try places in their standing order; these are the exceptions.
  void order_places() {
    const Site& site = layout_.site();
    const Request& request = given_.demand.request;
    const bool by_load =
        (site.order_by_load || site.policy.node_order == NodeOrder::least_busy) && request.preferences.empty();
    if (!by_load && !given_.preempts && !alternative_.first_places) return;
    reordered_ = *places_;
    places_ = &reordered_;
    const auto load = [&](std::uint32_t place) {
      const Machine& machine = *layout_.host(layout_.instances[place]).machine;
      return static_cast<double>(machine.busy_slots.size()) / machine.node.declared.slots;
    };
    for (Places& places : reordered_) {
      if (by_load) std::ranges::stable_sort(places, {}, load);
      if (given_.preempts) put_youngest_victims_first(places);
    }
    if (const auto& first = alternative_.first_places)
      std::ranges::stable_partition(reordered_.front(), [&](std::uint32_t place) { return first->test(place); });
  }

  void put_youngest_victims_first(Places& places) const {
    const State& state = given_.state;
    std::unordered_map<std::uint32_t, Time> youngest;
    for (const std::uint32_t place : places) {
      const Machine& machine = *layout_.hosts[host_of(place)].machine;
      Time& time = youngest[place] = machine.runs.empty() ? never : Time{};
      for (const RunKey& key : machine.runs) {
        const Run& run = state.runs.at(key);
        if (run.started > time && !run.suspended() && !run.sequel &&
            is_preemptible(ranking_of(state.site), *state.find_job(key.job)->demand))
          time = run.started;
      }
    }
    std::ranges::stable_sort(places, std::greater(), [&](std::uint32_t place) { return youngest.at(place); });
  }

  /// The number of pieces taken, or 0 if some chunk falls short. The choosiest and largest chunks go first.
  std::uint64_t fill(Draft& draft, const std::vector<Places>& places) const {
    std::vector<std::uint32_t> order(chunks_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t chunk) {
      return std::tuple(places[chunk].size(), -static_cast<double>(chunks_[chunk].slots), -chunks_[chunk].memory);
    });
    std::uint64_t total = 0;
    for (const std::uint32_t chunk : order) {
      const std::uint32_t taken = draft.fill(chunk, places[chunk], chunks_[chunk].most);
      if (taken < chunks_[chunk].least) return 0;
      total += taken;
    }
    return total;
  }

  [[nodiscard]] std::optional<Allocation> pack() const {
    std::uint64_t wanted = 0;
    for (const Chunk& chunk : chunks_) wanted += chunk.most;
    std::optional<Allocation> best;
    std::uint64_t most_taken = 0;
    std::unordered_map<std::uint32_t, std::vector<Places>> on_host;
    std::vector<Places> alone{{0}};
    for (const std::uint32_t place : places_->front()) {
      const bool is_alone = chunks_.size() == 1 && layout_.hosts[host_of(place)].instances.size() == 1;
      if (!is_alone && on_host.empty()) on_host = places_by_host();
      alone[0][0] = place;
      std::vector<Places>& places = is_alone ? alone : on_host.at(host_of(place));
      if (places.empty()) continue;
      Draft draft(given_, alternative_);
      if (const std::uint64_t taken = fill(draft, places); taken > most_taken) {
        most_taken = taken;
        best = std::move(draft).finish();
      } else if (draft.exhausted() != nullptr && given_.obstacles == nullptr) {
        if (!best) given_.blocker = draft.exhausted();
        break;
      }
      if (most_taken == wanted) break;
      if (!is_alone) places.clear();
    }
    return best;
  }

  [[nodiscard]] std::unordered_map<std::uint32_t, std::vector<Places>> places_by_host() const {
    std::unordered_map<std::uint32_t, std::vector<Places>> on_host;
    for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      for (const std::uint32_t place : (*places_)[chunk])
        on_host.try_emplace(host_of(place), chunks_.size()).first->second[chunk].push_back(place);
    }
    return on_host;
  }

  /// Gives each host of `places` `each` pieces at most once, and returns the places that took them.
  Places round(Draft& draft, const Places& places, std::uint32_t each, std::uint32_t& taken) const {
    Places takers;
    std::unordered_set<std::uint32_t> served;
    for (const std::uint32_t place : places) {
      if (chunks_.front().most - taken < each) break;
      if (served.contains(host_of(place))) {
        takers.push_back(place);  // its turn may come once the host's other queue is full
      } else if (draft.may_come_next(0, place) && draft.room(0, place, each) == each) {
        draft.take(0, place, each);
        taken += each;
        served.insert(host_of(place));
        takers.push_back(place);
      }
    }
    return takers;
  }

  bool deal(Draft& draft) const {
    std::uint32_t taken = 0;
    for (Places open = places_->front(); !open.empty();) open = round(draft, open, 1, taken);
    return taken >= chunks_.front().least;
  }

  bool scatter(Draft& draft) const {
    std::uint32_t taken = 0;
    round(draft, places_->front(), alternative_.pieces_per_host, taken);
    return taken >= chunks_.front().least;
  }

  /// Scatters several chunks. Taking hosts greedily could give one chunk the only host that suits another, so this
  /// is a bipartite matching.
  bool match(Draft& draft) {
    candidates_.resize(chunks_.size());
    next_candidate_.resize(chunks_.size());
    for (std::uint32_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      std::ranges::copy_if((*places_)[chunk], std::back_inserter(candidates_[chunk]),
                           [&](std::uint32_t place) { return draft.room(chunk, place, 1) == 1; });
      for (std::uint32_t piece = 0; piece < chunks_[chunk].least; ++piece) {
        std::vector<bool> asked(chunks_.size());
        if (!find_host(chunk, asked)) return false;
      }
    }
    for (std::uint32_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      for (const std::uint32_t place : candidates_[chunk]) {
        const auto* holder = find_in(holders_, host_of(place));
        if (holder != nullptr && *holder == std::pair(chunk, place) && draft.fill(chunk, {&place, 1}, 1) == 0)
          return false;
      }
    }
    return true;
  }

  /// Gives a chunk one more host: a free one, or one whose chunk can be given another.
  bool find_host(std::uint32_t chunk, std::vector<bool>& asked) {
    asked[chunk] = true;
    const Places& candidates = candidates_[chunk];
    for (std::size_t& next = next_candidate_[chunk]; next < candidates.size(); ++next) {
      if (holders_.try_emplace(host_of(candidates[next]), chunk, candidates[next]).second) return true;
    }
    for (const std::uint32_t place : candidates) {
      const std::uint32_t holder = holders_.at(host_of(place)).first;
      if (asked[holder] || !find_host(holder, asked)) continue;
      holders_[host_of(place)] = {chunk, place};
      return true;
    }
    return false;
  }

  Trial& given_;
  const Alternative& alternative_;
  const Layout& layout_;
  const std::vector<Chunk>& chunks_;
  const std::vector<Places>* places_;
  std::vector<Places> reordered_;

  std::vector<Places> candidates_;
  std::vector<std::size_t> next_candidate_;
  /// By host: the chunk that has it, and in which place.
  std::unordered_map<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>> holders_;
};

}  // namespace

std::optional<Allocation> place(Trial& trial, const Alternative& alternative) {
  return Spreader(trial, alternative).spread();
}

std::string reservation_entered(const State& state, const Allocation& allocation, const Window& window) {
  for (const Reservation& reservation : state.reservations()) {
    if (!contains(*window.welcome_in, reservation.name) || reservation.start >= window.until ||
        reservation.end <= window.from)
      continue;
    const std::vector<Share>& held = reservation.allocation.shares;
    if (std::ranges::find_first_of(allocation.shares, held, {}, &Share::node, &Share::node) != allocation.shares.end())
      return reservation.name;
  }
  return "";
}

}  // namespace oneq
