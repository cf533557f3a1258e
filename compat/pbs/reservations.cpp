// pbs_rsub, pbs_rstat and pbs_rdel.
#include "daemon/core/reservations.hpp"

#include "compat/pbs/access.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/listing.hpp"
#include "compat/pbs/request.hpp"
#include "compat/reserving.hpp"
#include "compat/submitting.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

constexpr std::string_view resource_prefix = "Resource_List.";

void require_right_to_reserve(const Command& command) {
  check_server_access(command.site(), command.caller.name, command.host());
  const Settings& options = command.site().options;
  const AccessList users =
      switched_list(setting_or(options, "acl_resv_user_enable"), setting_or(options, "acl_resv_users"));
  if (!command.is_vouched_for || !parse_boolean(setting_or(options, "resv_enable", "True")) ||
      !users.admits(command.caller.name, command.host(), command.site().server_name))
    refuse(Refusal::Kind::forbidden, "{} may not make reservations; see the server's resv_enable and acl_resv_users",
           command.caller.name);
}

void set_times(const Command& command, const Options& options, const Settings& resources, Reservation& reservation) {
  const auto time = [&](const char* flag) {
    return parse_date_time(*options.value(flag), command.now, command.call.utc_offset);
  };
  const std::string length = options.value("D").value_or(setting_or(resources, "walltime"));
  if (static_cast<int>(options.has("R")) + static_cast<int>(options.has("E")) + static_cast<int>(!length.empty()) < 2)
    refuse(Refusal::Kind::usage, "two of the start (-R), the end (-E) and the duration (-D) are needed");
  const Seconds duration{length.empty() ? 0 : std::llround(std::min(parse_duration(length, Notation::pbs), 1e9))};
  reservation.start = options.has("R") ? time("R") : time("E") - duration;
  reservation.end = options.has("E") ? time("E") : reservation.start + duration;
  if (reservation.start + Seconds{60} < command.now ||
      (!length.empty() && reservation.end - reservation.start != duration))
    refuse("Bad time specification(s): the start has passed, or the three disagree");
}

Names allowed_names(const Names& entries) {
  Names names;
  for (const std::string& entry : entries) {
    if (entry.starts_with('-')) refuse("\"{}\": list those who may use it; denials are not supported", entry);
    names.emplace_back(cut(std::string_view(entry).substr(entry.starts_with('+') ? 1 : 0), '@').first);
  }
  return names;
}

const Reservation& reservation_named(const Command& command, const std::string& id) {
  const Reservation* found = find_named(command.site().reservations, id);
  if (found == nullptr) found = find_named(command.site().reservations, cut(id, '.').first);
  if (found == nullptr) refuse("Unknown Reservation Id {}", id);
  return *found;
}

Attributes attributes_of(const Command& command, const Reservation& reservation) {
  const auto time = [&](Time when) {
    return when < some_day ? command.time_text(when, "%a %b %e %H:%M:%S %Y") : "never";
  };
  const std::string owner = reservation.demand.owner + "@" + command.site().server_name;
  const std::int64_t seconds =
      std::chrono::floor<Seconds>(std::min(reservation.end, some_day) - reservation.start).count();
  Attributes all{{"Reserve_Name", reservation.label.empty() ? "NULL" : reservation.label},
                 {"Reserve_Owner", owner},
                 {"reserve_state", reservation.start <= command.now ? "RESV_RUNNING" : "RESV_CONFIRMED"},
                 {"reserve_start", time(reservation.start)},
                 {"reserve_end", time(reservation.end)},
                 {"reserve_duration", std::to_string(seconds)},
                 {"queue", reservation.queue}};
  for (const auto& [name, value] : reservation.options) {
    if (name.starts_with(resource_prefix)) all.emplace_back(name, value);
  }
  all.insert(all.end(),
             {{"resv_nodes", exec_vnode(reservation.demand.request, reservation.allocation)},
              {"Authorized_Users", reservation.guests.users.empty() ? owner : join(reservation.guests.users, ",")},
              {"server", command.site().server_name},
              {"ctime", time(reservation.made)}});
  return all;
}

}  // namespace

void pbs_rsub(Command& command, const Options& options) {
  require_right_to_reserve(command);
  Draft draft{.job = {.dialect = Dialect::pbspro}};
  for (const Option& option : options.given) {
    if (option.name == "l") apply_job_flag(draft, option);
  }
  const bool is_maintenance = options.has("-hosts");
  Reservation reservation{.name = fmt::format("{}{}", is_maintenance ? 'M' : 'R', command.state().next_job),
                          .label = options.value("N").value_or(""),
                          .demand = demand_of(command.caller, draft.job),
                          .guests = {allowed_names(options.list("U")), allowed_names(options.list("G"))},
                          .only_by_name = true};
  set_times(command, options, draft.job.resources, reservation);
  draft.job.resources["walltime"] = print_duration(in_seconds(reservation.end - reservation.start));
  reservation.demand.request = make_request(command.layout(), draft.job);
  for (const auto& [name, value] :
       listed_resources(command.site(), draft.job, reservation.demand.request, Dialect::pbspro))
    reservation.options[std::string(resource_prefix) + name] = value;
  const std::string id = reservation.name + "." + command.site().server_name;
  // Reservations and jobs share one row of numbers.
  const event::Reconfigure next_number{.next_job = command.state().next_job + 1};
  if (is_maintenance) command.require_operator();
  if (is_maintenance == options.operands.empty())
    refuse(Refusal::Kind::usage, "hosts are named after --hosts, and only there");
  for (const std::string& host : options.operands) {
    const Machine* machine = command.state().find_machine(host);
    if (machine == nullptr) refuse("there is no node {}", host);
    set_aside(reservation, machine->node, std::nullopt);
  }
  try {
    if (!is_maintenance) place_reservation(command, reservation);
  } catch (const Refusal& refusal) {
    if (!options.has("I") || refusal.kind() != Refusal::Kind::impossible) throw;
    command.backend.apply(next_number);
    command.out("{} DENIED\n", id);
    return command.advise(refusal.what());
  }
  // Its jobs run in its own queue, not in the one through which its hosts were found.
  for (Share& share : reservation.allocation.shares) share.queue.clear();
  if (find_named(command.site().queues, reservation.name) != nullptr)
    refuse("a queue is named {} already", reservation.name);
  Queue queue{.name = reservation.name,
              .routes = false,
              .enabled = true,
              .started = true,
              .hosts = reservation.allocation.hosts()};
  add_reservation(command, std::move(reservation), std::move(queue));
  command.backend.apply(next_number);
  command.out("{} {}\n", id, options.has("I") || is_maintenance ? "CONFIRMED" : "UNCONFIRMED");
}

void pbs_rstat(Command& command, const Options& options) {
  std::vector<const Reservation*> chosen;
  for (const std::string& id : options.operands)
    reporting(command, [&] { chosen.push_back(&reservation_named(command, id)); });
  for (const Reservation& reservation : command.site().reservations) {
    if (options.operands.empty()) chosen.push_back(&reservation);
  }
  const bool is_full = options.has("f") || options.has("F");
  if (!is_full && !options.has("B") && !chosen.empty())
    command.out("Resv ID    Queue    User     State             Start / Duration / End\n{:-<69}\n", "");
  for (const Reservation* reservation : chosen) {
    const std::string id = reservation->name + "." + command.site().server_name;
    const Attributes attributes = attributes_of(command, *reservation);
    const auto brief = [&](Time time) { return time < some_day ? command.time_text(time, "%a %b %d %H:%M") : "never"; };
    if (options.has("B")) {
      command.out("Name: {}\n", id);
    } else if (!is_full) {
      command.out("{:<10} {:<8} {:<8.8} {:<5} {:>17} / {} / {}\n", id,
                  reservation->queue.empty() ? "--" : reservation->queue, attributes[1].second,
                  reservation->start <= command.now ? "RN" : "CO", brief(reservation->start), attributes[5].second,
                  brief(reservation->end));
    } else {
      command.out("Resv ID: {}\n", id);
      for (const auto& [name, value] : attributes) command.out("{} = {}\n", name, value);
      command.out("\n");
    }
  }
}

void pbs_rdel(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "no reservation is named");
  for (const std::string& id : options.operands)
    reporting(command, [&] { end_reservation(command, reservation_named(command, id)); });
}

}  // namespace oneq::pbs
