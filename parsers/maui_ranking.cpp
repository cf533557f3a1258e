#include "parsers/maui_ranking.hpp"

#include <cmath>

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

/// With Maui's defaults.
const Amounts weights{{"CREDWEIGHT", 1},    {"USERWEIGHT", 0},      {"GROUPWEIGHT", 0},   {"ACCOUNTWEIGHT", 0},
                      {"CLASSWEIGHT", 0},   {"QOSWEIGHT", 0},       {"FSWEIGHT", 1},      {"FSUSERWEIGHT", 0},
                      {"FSGROUPWEIGHT", 0}, {"FSACCOUNTWEIGHT", 0}, {"FSCLASSWEIGHT", 0}, {"FSQOSWEIGHT", 0},
                      {"SERVWEIGHT", 1},    {"QUEUETIMEWEIGHT", 1}, {"XFACTORWEIGHT", 0}, {"RESWEIGHT", 1},
                      {"PROCWEIGHT", 0},    {"NODEWEIGHT", 0},      {"MEMWEIGHT", 0},     {"WALLTIMEWEIGHT", 0},
                      {"PSWEIGHT", 0},      {"PEWEIGHT", 0}};
const Settings other_spellings{{"SERVICEWEIGHT", "SERVWEIGHT"},
                               {"RESOURCEWEIGHT", "RESWEIGHT"},
                               {"FAIRSHAREWEIGHT", "FSWEIGHT"},
                               {"XFWEIGHT", "XFACTORWEIGHT"},
                               {"DIRECTSPECWEIGHT", "CREDWEIGHT"}};

void require_one_of(const std::string& word, const Names& choices) {
  if (!contains(choices, word)) refuse("\"{}\" is not one of {}", word, join(choices, ", "));
}

Seconds duration_of(std::string_view text) { return Seconds{std::llround(parse_duration(text, Notation::pbs))}; }

/// A mark after a name says how much its jobs are drawn to the reservation.
Names guest_list(std::string_view text) {
  Names names = split(text, ",: ");
  for (std::string& name : names) name.erase(name.find_last_not_of("+-=") + 1);
  return names;
}

Standing::Bound bound_of(std::string_view target) {
  if (target.ends_with('+')) return Standing::Bound::floor;
  return target.ends_with('-') ? Standing::Bound::ceiling : Standing::Bound::both_ways;
}

IndexSet weekdays(std::string_view text) {
  static const Names names{"MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"};
  IndexSet days;
  for (const std::string& word : split(upper(text), ",: ")) {
    if (word == "ALL") return {};
    require_one_of(word.substr(0, 3), names);
    days |= IndexSet::of(std::ranges::find(names, word.substr(0, 3)) - names.begin());
  }
  return days;
}

}  // namespace

Names MauiRanking::keys() {
  Names all{"BACKFILLPOLICY", "RESERVATIONDEPTH", "RESERVATIONPOLICY", "PREEMPTPOLICY",
            "FSPOLICY",       "FSINTERVAL",       "FSDEPTH",           "FSDECAY"};
  for (const auto& [name, usual] : weights) all.push_back(name);
  return all;
}

bool MauiRanking::set(const std::string& written, const std::function<std::string()>& value) {
  const std::string key = setting_or(other_spellings, written, written);
  if (weights.contains(key) || key == "FSDEPTH" || key == "FSDECAY") {
    numbers_[key] = parse_real(value());
    if (!weights.contains(key) && numbers_[key] <= 0) refuse("it must be above 0");
  } else if (key == "FSINTERVAL") {
    numbers_[key] = std::max(1.0, parse_duration(value(), Notation::pbs));
  } else if (key == "FSPOLICY") {
    const std::string policy = replace_all(upper(value()), "%", "");
    require_one_of(policy, {"DEDICATEDPS", "DEDICATEDPES", "UTILIZEDPS", "PSDEDICATED", "PESDEDICATED", "PSUTILIZED",
                            "ON", "NONE", "[NONE]", "OFF"});
    has_fair_share_ = policy.find("NONE") == std::string::npos && policy != "OFF";
  } else if (key == "BACKFILLPOLICY") {
    require_one_of(upper(value()), {"FIRSTFIT", "BESTFIT", "GREEDY", "PREEMPT", "ON", "NONE", "OFF"});
    ranking().backfills = upper(value()) != "NONE" && upper(value()) != "OFF";
  } else if (key == "RESERVATIONDEPTH") {
    ranking().depth = parse_count(value());
  } else if (key == "RESERVATIONPOLICY") {
    require_one_of(upper(value()), {"CURRENTHIGHEST", "HIGHEST", "NEVER"});
    ranking().keeps_protection = upper(value()) == "HIGHEST";
    if (upper(value()) == "NEVER") never_protects_ = true;
  } else if (key == "PREEMPTPOLICY" || key == "PREEMPTIONPOLICY") {
    require_one_of(upper(value()), {"REQUEUE", "SUSPEND", "CHECKPOINT"});
    ranking().preempts_by_suspending = upper(value()) == "SUSPEND";
  } else {
    return false;
  }
  ranking();  // any of these keys gives the file a ranking of its own
  return true;
}

bool MauiRanking::set_standing(Party party, const std::string& name, const std::string& attribute,
                               std::string_view text) {
  if (!contains(std::array{"PRIORITY", "FSTARGET", "QDEF", "QLIST", "QFLAGS", "FLAGS", "JOBFLAGS"}, attribute))
    return false;
  Standing& standing = ranking().standings[party][name];
  if (attribute == "PRIORITY") {
    standing.priority = parse_real(text);
  } else if (attribute == "FSTARGET") {
    standing.bound = bound_of(text);
    standing.target = parse_real(text.substr(0, text.find_last_not_of("+-%") + 1));
  } else if (attribute == "QDEF") {
    standing.default_service = text;
  } else if (attribute == "QLIST") {
    standing.services = split(text, ",:&^");
  } else {
    const Names flags = split(upper(text), ",:");
    const bool can_have_them = party == Party::service || party == Party::queue;
    const bool preempts = can_have_them && contains(flags, "PREEMPTOR");
    const bool preemptible = can_have_them && contains(flags, "PREEMPTEE");
    standing.preempts = standing.preempts || preempts;
    standing.preemptible = standing.preemptible || preemptible;
    return flags.size() == static_cast<std::size_t>(preempts) + static_cast<std::size_t>(preemptible);
  }
  return true;
}

bool MauiRanking::set_reservation(const std::string& name, const std::string& attribute, std::string_view text) {
  static const ByName<Names Guests::*> lists{{"USERLIST", &Guests::users},
                                             {"GROUPLIST", &Guests::groups},
                                             {"ACCOUNTLIST", &Guests::accounts},
                                             {"CLASSLIST", &Guests::queues},
                                             {"QOSLIST", &Guests::services}};
  if (find_named(reservations_, name) == nullptr) reservations_.push_back({.name = name});
  StandingReservation& reservation = *find_named(reservations_, name);
  if (const auto* list = find_in(lists, attribute)) {
    reservation.guests.** list = guest_list(text);
  } else if (attribute == "MAXTIME" || attribute == "TIMELIMIT") {
    reservation.guests.up_to_walltime = duration_of(text.substr(0, text.find_last_not_of("+-*") + 1));
  } else if (attribute == "HOSTLIST") {
    reservation.hosts = split(upper(text) == "ALL" ? "*" : text, ", ");
  } else if (attribute == "NODEFEATURES" || attribute == "FEATURES") {
    reservation.properties = split(text, ",: ");
  } else if (attribute == "TASKCOUNT") {
    reservation.count = parse_count(text, 1);
  } else if (attribute == "RESOURCES" && upper(text).starts_with("PROCS") &&
             text.find_first_of(";+,") == std::string_view::npos) {
    const std::int64_t slots = parse_integer(text.substr(std::min<std::size_t>(text.size(), 6)), -1, 1'000'000);
    if (slots > 0) reservation.slots = slots;
  } else if (attribute == "DAYS") {
    reservation.days = weekdays(text);
  } else if (attribute == "STARTTIME" || attribute == "ENDTIME") {
    (attribute == "STARTTIME" ? reservation.from : reservation.until) = duration_of(text);
    if (duration_of(text) > std::chrono::days{7}) refuse("{} is more than a week", text);
  } else if (attribute == "PERIOD") {
    require_one_of(upper(text), {"DAY", "WEEK", "INFINITY", "INFINITE"});
    reservation.is_permanent = upper(text).starts_with("INFINIT");
    if (upper(text) == "WEEK") add_once(weekly_reservations_, name);
  } else {
    // A week ahead is always reserved, and reserved resources are always dedicated.
    return attribute == "DEPTH" || (attribute == "ACCESS" && upper(text) == "DEDICATED");
  }
  return true;
}

void MauiRanking::finish(Policy& policy) {
  constexpr Index sunday = 6;
  for (StandingReservation& reservation : reservations_) {
    const bool is_weekly = contains(weekly_reservations_, reservation.name);
    if (is_weekly) reservation.days = IndexSet::of(sunday);
    if (is_weekly && reservation.until == StandingReservation{}.until) reservation.until = std::chrono::days{7};
    if (reservation.until <= reservation.from) reservation.until += std::chrono::days{is_weekly ? 7 : 1};
    // Neither hosts nor a count means no resources.
    if (!reservation.hosts.empty() || reservation.count) policy.standing_reservations.push_back(std::move(reservation));
  }
  if (!ranking_) return;
  const auto number = [&](const std::string& key, Amount usual = 0) {
    if (const Amount* given = find_in(numbers_, key)) return *given;
    return weights.contains(key) ? weights.at(key) : usual;
  };
  if (never_protects_) ranking_->depth = 0;
  // Windows that fade in steps weigh as much in all as a steady fading over this time.
  const Amount decay = std::min(number("FSDECAY", 1), 1.0);
  const Amount depth = number("FSDEPTH", 8);
  const Amount windows = decay < 1 ? (1 - std::pow(decay, depth)) / (1 - decay) : depth;
  ranking_->memory = Seconds{std::llround(std::clamp(number("FSINTERVAL", 12 * 3600) * windows, 1.0, 1e9))};
  policy.ranking = std::move(ranking_);
  if (std::ranges::none_of(numbers_, [](const auto& entry) { return weights.contains(entry.first); })) return;
  const Amount resources = number("RESWEIGHT");
  Weights& all =
      policy.ranking->weights.emplace(Weights{.minute_waited = number("SERVWEIGHT") * number("QUEUETIMEWEIGHT"),
                                              .expansion = number("SERVWEIGHT") * number("XFACTORWEIGHT"),
                                              .slot = resources * (number("PROCWEIGHT") + number("PEWEIGHT")),
                                              .node = resources * number("NODEWEIGHT"),
                                              .megabyte = resources * number("MEMWEIGHT"),
                                              .second_asked = resources * number("WALLTIMEWEIGHT"),
                                              .slot_second = resources * number("PSWEIGHT")});
  for (const auto& [party, name] : std::map<Party, std::string>{{Party::user, "USER"},
                                                                {Party::group, "GROUP"},
                                                                {Party::account, "ACCOUNT"},
                                                                {Party::queue, "CLASS"},
                                                                {Party::service, "QOS"}}) {
    all.priority[party] = number("CREDWEIGHT") * number(name + "WEIGHT");
    if (has_fair_share_) all.fair_share[party] = number("FSWEIGHT") * number("FS" + name + "WEIGHT");
  }
}

}  // namespace oneq
