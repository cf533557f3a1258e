#include "daemon/core/reservations.hpp"

#include "compat/jobs.hpp"
#include "compat/maui/commands.hpp"
#include "compat/phrases.hpp"
#include "compat/reserving.hpp"
#include "parsers/values.hpp"

namespace oneq::maui {
namespace {

Seconds length_of(std::string_view text) {
  return Seconds{std::llround(std::min(parse_duration(text, Notation::pbs), 1e9))};
}

/// `[HH[:MM[:SS]]][_MO[/DD[/YY]]]`, or `+` and a duration.
Time parse_time(const Command& command, const std::string& text) {
  if (text.starts_with('+')) return command.now + length_of(text.substr(1));
  Names clock = split(cut(text, '_').first, ":");
  Names date = split(cut(text, '_').second, "/");
  if (clock.size() > 3 || date.size() > 3) refuse("\"{}\" is not HH:MM:SS_MO/DD/YY or +duration", text);
  const Names today = split(command.time_text(command.now, "%m/%d/%Y"), "/");
  clock.resize(3, "0");
  if (date.size() == 1) date.emplace_back("1");
  date.insert(date.end(), today.begin() + std::ssize(date), today.end());
  const auto part = [](const std::string& digits) { return parse_count(digits); };
  const std::string digits = fmt::format("{:04}{:02}{:02}{:02}{:02}.{:02}", 2000 + part(date[2]) % 100, part(date[0]),
                                         part(date[1]), part(clock[0]), part(clock[1]), part(clock[2]));
  return at_place(text, [&] { return parse_date_time(digits, command.now, command.call.utc_offset); });
}

std::vector<const Host*> matching_hosts(const Command& command, const std::string& expression, const Names& features) {
  const bool is_all = expression == "ALL" || expression.starts_with("TASKS");
  std::set<const Host*> named;
  for (const std::string& term : split(is_all ? "^" : expression, ",")) {
    const std::vector<const Host*> found = hosts_matching(command.layout(), command.state().node_names, term);
    if (found.empty() && !is_all) refuse("no node matches {}", term);
    named.insert(found.begin(), found.end());
  }
  std::vector<const Host*> hosts;
  std::ranges::copy_if(named, std::back_inserter(hosts), [&](const Host* host) {
    return std::ranges::all_of(features, [&](const std::string& feature) { return host->has_label(feature); });
  });
  if (hosts.empty()) refuse("no node matches {}", expression);
  return hosts;
}

/// Hosts that are named are taken even if jobs run into the reservation; those that are counted must be free by then.
void choose_hosts(Command& command, const Options& options, Reservation& reservation) {
  const std::string expression = join(options.operands, ",");
  const bool is_count = expression.starts_with("TASKS");
  std::uint32_t left = is_count ? parse_count(expression.substr(expression.find_last_of("=>") + 1), 1) : unbounded;
  std::optional<std::uint32_t> slots;
  if (const auto resources = options.value("r")) {
    if (!upper(*resources).starts_with("PROCS=")) refuse("-r takes PROCS=N");
    slots = parse_count(resources->substr(6), 1);
  }
  const Window window{std::max(reservation.start, command.now), reservation.end, reservation.start <= command.now};
  Names conflicts;
  for (const Host* host : matching_hosts(command, expression, split(options.value("f").value_or(""), ":,"))) {
    if (is_count && !host->machine->takes_jobs()) {
      conflicts.push_back(host->node().name + " is down or offline");
      continue;
    }
    const std::uint32_t size = host->node().declared.slots;
    const std::uint32_t index = command.layout().index_of(host->node().id);
    const Gauge& runs = command.state().ledger().slots_of(index);
    const Amount by_runs = window.is_now ? runs.used : runs.held_at(window.from);
    Amount reserved = 0;
    for (const Booking& booking : command.backend.scheduler().timeline().bookings()) {
      const Amount* held = find_in(booking.tab.amounts, Meter{Meter::Kind::node_slots, index});
      if (booking.reservation == nullptr || held == nullptr || booking.start >= window.until ||
          booking.end <= window.from)
        continue;
      reserved += *held;
      add_once(conflicts, fmt::format("{} is reserved for {}", host->node().name, booking.reservation->name));
    }
    const auto fitting =
        static_cast<std::uint32_t>(std::max(0.0, size - reserved - (is_count ? by_runs : 0)) / slots.value_or(size));
    if (fitting == 0 && !is_count)
      refuse(Refusal::Kind::impossible, "cannot create the reservation: {}",
             conflicts.empty() ? host->node().name + " is too small" : conflicts.back());
    if (fitting == 0 && by_runs > 0) conflicts.push_back(host->node().name + " will still run jobs");
    const std::uint32_t taken = std::min({fitting, left, is_count ? unbounded : 1});
    if (taken == 0) continue;
    if (by_runs + reserved + slots.value_or(size) > size)
      command.err("WARNING:  jobs on {} may run into the reservation\n", host->node().name);
    set_aside(reservation, host->node(), slots ? std::optional(*slots * taken) : std::nullopt);
    left -= taken;
  }
  if (is_count && left > 0)
    refuse(Refusal::Kind::impossible, "cannot create the reservation: {} too few; {}", counted_noun(left, "task"),
           conflicts.empty() ? "there are no more nodes" : list_some(conflicts));
}

struct Row {
  std::string name;
  std::string_view type;
  char state;
  Time start;
  Time end;
  const Allocation& allocation;
  const Request& request;
};

void print_row(Command& command, const Row& row, bool by_node) {
  std::uint64_t slots = 0;
  const std::string start = span_between(command.now, row.start == Time{} ? command.now : row.start);
  const std::string date =
      row.start == Time{} || row.start >= some_day ? "-" : command.time_text(row.start, short_date);
  for (const Share& share : row.allocation.shares) {
    const std::uint64_t own = std::uint64_t{share.pieces} * row.request.chunks.at(share.chunk).slots;
    slots += own;
    if (by_node)
      command.out("{:<20} {:>10} {:>18} {:>4} {:>11} {:>11}  {}\n", share.host, row.type, row.name, own, start,
                  span_between(row.start, row.end), date);
  }
  if (by_node) return;
  command.out("{:<18} {:>5} {} {:>11} {:>11} {:>11} {:>4}/{:<4} {}\n", row.name, row.type, row.state, start,
              span_between(command.now, row.end), span_between(row.start, row.end), row.allocation.hosts().size(),
              slots, date);
}

}  // namespace

void setres(Command& command, const Options& options) {
  command.require_operator();
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "name the hosts with an expression, ALL or TASKS==N");
  const auto list = [&](const char* flag) { return split(options.value(flag).value_or(""), ":,"); };
  Reservation reservation{.start = options.has("s") ? parse_time(command, *options.value("s")) : command.now,
                          .demand = {.owner = command.caller.name},
                          .guests = {list("u"), list("g"), list("a"), list("c"), list("q")}};
  reservation.end = options.has("e")   ? parse_time(command, *options.value("e"))
                    : options.has("d") ? reservation.start + length_of(*options.value("d"))
                                       : never;
  if (reservation.end <= std::max(reservation.start, command.now))
    refuse("the reservation would end before it starts, or has ended");
  const Names& users = reservation.guests.users;
  reservation.label = options.value("n").value_or(users.empty() ? "SYSTEM" : users[0]);
  for (int number = 0;
       reservation.name.empty() || find_named(command.state().reservations(), reservation.name) != nullptr; ++number)
    reservation.name = fmt::format("{}.{}", reservation.label, number);
  choose_hosts(command, options, reservation);
  std::uint64_t tasks = 0;
  std::string hosts;
  for (const Share& share : reservation.allocation.shares) {
    tasks += share.pieces;
    hosts += share.host + ":1\n";
  }
  const std::string said =
      fmt::format("reservation created\n\n\nreservation '{}' created on {} ({})\n{}", reservation.name,
                  counted_noun(reservation.allocation.shares.size(), "node"), counted_noun(tasks, "task"), hosts);
  add_reservation(command, std::move(reservation));
  command.out("{}", said);
}

void releaseres(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "no reservation is named");
  for (const std::string& name : options.operands) {
    bool found = false;
    for (const Reservation& each : std::vector(command.site().reservations)) {
      if (name != "ALL" && each.name != name && each.label != name) continue;
      end_reservation(command, each);
      command.out("released User reservation '{}'\n", each.name);
      found = true;
    }
    if (found) continue;
    const bool is_standing = find_named(command.site().policy.standing_reservations, name) != nullptr;
    refuse("cannot release reservation '{}': {}", name,
           is_standing ? "it is a standing one; take it out of maui.cfg" : "there is none");
  }
}

void showres(Command& command, const Options& options) {
  const State& state = command.state();
  std::vector<Row> rows;
  for (const auto& [key, run] : state.runs) {
    const Job& job = *state.find_job(key.job);
    if (command.may_see(job))
      rows.push_back({std::to_string(number(key.job)), "Job", 'R', run.started, state.due(key), run.allocation,
                      job.demand->request});
  }
  for (const Booking& booking : command.backend.scheduler().timeline().bookings()) {
    const Reservation* own = booking.reservation;
    if (own != nullptr && own->end > command.now)
      rows.push_back({own->name, "User", '-', own->start, own->end, own->allocation, own->demand.request});
    if (own != nullptr || booking.tab.amounts.empty() || !command.may_see(*state.find_job(booking.job))) continue;
    rows.push_back({std::to_string(number(booking.job)), "Job", 'I', booking.start, booking.end,
                    command.backend.scheduler().protected_plan(booking.job)->allocation,
                    state.find_job(booking.job)->demand->request});
  }
  if (options.has("n")) {
    command.out("reservations on {}\n\n{:<20} {:>10} {:>18} Task       Start    Duration  StartTime\n\n",
                command.time_text(command.now, short_date), "NodeName", "Type", "ReservationID");
  } else {
    command.out(
        "Reservations\n\nReservationID       Type S       Start         End    Duration    N/P    StartTime\n\n");
  }
  std::uint64_t shown = 0;
  for (const Row& row : rows) {
    if (!options.operands.empty() && !contains(options.operands, row.name)) continue;
    print_row(command, row, options.has("n"));
    ++shown;
  }
  command.out("\n{} located\n", counted_noun(shown, "reservation"));
}

}  // namespace oneq::maui
