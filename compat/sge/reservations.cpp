// qrsub, qrstat and qrdel.
#include "compat/reserving.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/configuration.hpp"
#include "compat/sge/extras.hpp"
#include "compat/submitting.hpp"
#include "compat/xml.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

constexpr const char* date_format = "%m/%d/%Y %H:%M:%S";

void require_right_to_reserve(const Command& command, const Demand& who) {
  if (!command.is_vouched_for || (!command.is_operator() && !in_user_set(command.site(), "arusers", who)))
    refuse(Refusal::Kind::forbidden, "{} must be manager or in userset \"arusers\" for this operation", who.owner);
  const std::uint32_t most = parse_count(configured(command.site(), "max_advance_reservations"));
  if (most > 0 && command.site().reservations.size() >= most)
    refuse("rejected: only {} advance reservations are allowed per cluster", most);
}

void set_times(const Command& command, const Options& options, Reservation& reservation) {
  const auto time = [&](const char* flag) {
    const auto text = options.value(flag);
    return text ? std::optional(parse_date_time(*text, command.now, command.call.utc_offset)) : std::nullopt;
  };
  const std::optional<Time> start = time("a");
  const std::optional<Time> end = time("e");
  if (!end && !options.has("d")) refuse(Refusal::Kind::usage, "an end time (-e) or a duration (-d) is needed");
  const Seconds duration{std::llround(std::min(parse_duration(options.value("d").value_or("0"), Notation::grid), 1e9))};
  reservation.start =
      start.value_or(end && options.has("d") ? *end - duration : std::chrono::floor<Seconds>(command.now));
  reservation.end = end.value_or(reservation.start + duration);
  if (options.has("d") && reservation.end - reservation.start != duration)
    refuse("the start, the end and the duration disagree");
  if (reservation.start + Seconds{60} < command.now) refuse("the start time is in the past");
}

std::vector<std::pair<std::string, std::string>> fields_of(const Command& command, const Reservation& reservation,
                                                           const char* dates) {
  const auto time = [&](Time when) { return when < some_day ? command.time_text(when, dates) : "INFINITY"; };
  const Seconds length = std::chrono::floor<Seconds>(std::min(reservation.end, some_day) - reservation.start);
  const bool is_hurt = std::ranges::any_of(reservation.allocation.shares, [&](const Share& share) {
    const Machine* machine = command.state().find_machine(share.host);
    return machine == nullptr || !machine->up();
  });
  return {{"id", reservation.name},
          {"name", reservation.label},
          {"owner", reservation.demand.owner},
          {"state", reservation.start <= command.now ? (is_hurt ? "E" : "r") : (is_hurt ? "W" : "w")},
          {"start_time", time(reservation.start)},
          {"end_time", time(reservation.end)},
          {"duration", reservation.end < some_day ? print_duration(in_seconds(length)) : "INFINITY"}};
}

void print_details(Command& command, const Reservation& reservation, bool xml) {
  auto fields = fields_of(command, reservation, xml ? "%FT%T" : date_format);
  Names granted;
  for (const Share& share : reservation.allocation.shares)
    granted.push_back(fmt::format("{}@{}={}", share.queue, share.host,
                                  share.pieces * reservation.demand.request.chunks.at(share.chunk).slots));
  fields.insert(fields.end(), {{"submission_time", command.time_text(reservation.made, xml ? "%FT%T" : date_format)},
                               {"group", reservation.demand.group},
                               {"account", reservation.demand.account.empty() ? "sge" : reservation.demand.account},
                               {"resource_list", setting_or(reservation.options, "resources")},
                               {"granted_slots_list", join(granted, ",")},
                               {"granted_parallel_environment", reservation.allocation.environment},
                               {"acl_list", join(reservation.guests.users, ",")}});
  if (!xml) command.out("{:-<80}\n", "");
  for (const auto& [name, value] : fields) {
    if (!value.empty())
      xml ? command.out("      {}\n", xml_element(name, value)) : command.out("{:<30} {}\n", name, value);
  }
}

}  // namespace

void qrsub(Command& command, const Options& options) {
  if (const std::string level = options.value("w").value_or("e"); level != "e" && level != "v")
    refuse(Refusal::Kind::usage, "-w: \"{}\" is not e or v", level);
  Draft draft{.job = {.dialect = Dialect::sge}};
  for (const Option& option : options.given) {
    if (contains(std::array{"l", "q", "pe", "masterq", "A"}, option.name)) apply_job_flag(draft, option);
  }
  Reservation reservation{.name = std::to_string(command.site().next_reservation),
                          .label = options.value("N").value_or(""),
                          .demand = demand_of(command.caller, draft.job),
                          .guests = {options.list("u")},
                          .only_by_name = true};
  require_right_to_reserve(command, reservation.demand);
  if (std::ranges::any_of(reservation.guests.users, [](const std::string& user) { return user.starts_with('!'); }))
    refuse("-u lists those who may use it; ! is not supported");
  set_times(command, options, reservation);
  normalise_resources(command.site(), draft.job.resources);
  reservation.demand.request = make_request(command.layout(), draft.job);
  reservation.options["resources"] = join_assignments(draft.job.resources);
  at_place("advance_reservation: no suitable queues", [&] { place_reservation(command, reservation); });
  if (options.value("w") == "v") return command.out("verification: found suitable queue(s)\n");
  if (options.has("terse")) {
    command.out("{}\n", reservation.name);
  } else {
    command.out("Your advance reservation {} has been granted\n", reservation.name);
  }
  add_reservation(command, std::move(reservation));
}

void qrstat(Command& command, const Options& options) {
  const bool xml = options.has("xml");
  std::vector<const Reservation*> chosen;
  for (const std::string& id : options.list("ar")) {
    chosen.push_back(find_named(command.site().reservations, id));
    if (chosen.back() == nullptr) refuse("Following advance reservations do not exist:\n{}", id);
  }
  for (const Reservation& reservation : command.site().reservations) {
    if (!options.has("ar") && matches_any(users_named(command, options), reservation.demand.owner))
      chosen.push_back(&reservation);
  }
  if (xml) command.out("<?xml version='1.0'?>\n<qrstat>\n");
  if (!xml && !options.has("ar") && !chosen.empty())
    command.out("ar-id   name       owner        state start at             end at               duration\n{:-<90}\n",
                "");
  for (const Reservation* reservation : chosen) {
    if (xml) command.out("   <ar_summary>\n");
    if (xml || options.has("ar")) print_details(command, *reservation, xml);
    if (xml) command.out("   </ar_summary>\n");
    if (xml || options.has("ar")) continue;
    const auto fields = fields_of(command, *reservation, date_format);
    command.out("{:>7} {:<10.10} {:<12.12} {:<5} {:<20} {:<20} {}\n", fields[0].second, fields[1].second,
                fields[2].second, fields[3].second, fields[4].second, fields[5].second, fields[6].second);
    for (const Share& share : options.has("explain") ? reservation->allocation.shares : std::vector<Share>{}) {
      const Machine* machine = command.state().find_machine(share.host);
      if (machine == nullptr || !machine->up())
        command.out("       reserved queue {}@{} is unknown\n", share.queue, share.host);
    }
  }
  if (xml) command.out("</qrstat>\n");
}

void qrdel(Command& command, const Options& options) {
  if (options.operands.empty() && !options.has("u")) refuse(Refusal::Kind::usage, "no reservation is named");
  const Names users = users_named(command, options);
  for (const std::string& word : options.operands.empty() ? Names{"*"} : split(join(options.operands, ","), ",")) {
    bool found = false;
    for (const Reservation& each : std::vector(command.site().reservations)) {
      if (each.name != word && !(matches(word, each.label) && matches_any(users, each.demand.owner))) continue;
      end_reservation(command, each);
      command.out("{} has deleted advance_reservation {}\n", command.caller.name, each.name);
      found = true;
    }
    if (!found) command.err("denied: advance_reservation \"{}\" does not exist\n", word);
    if (!found) command.status = 1;
  }
}

}  // namespace oneq::sge
