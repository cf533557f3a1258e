#include "compat/pbs/attributes.hpp"
#include "compat/pbs/commands.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

std::string_view yes_or_no(const std::optional<bool>& flag) { return flag.value_or(false) ? "yes" : "no"; }

void print_in_full(Command& command, std::string_view title, const std::string& name, const Attributes& attributes,
                   const Options& options) {
  command.out("{}: {}\n", title, name);
  for (const auto& [attribute, value] : attributes) print_attribute(command, attribute, value, options.has("1"));
  command.out("\n");
}

void print_server(Command& command, const Options& options) {
  const Site& site = command.site();
  for (const std::string& server : options.operands) queue_in_destination(site, "@" + server);
  if (options.has("f")) return print_in_full(command, "Server", site.server_name, server_status(command), options);
  auto counts = count_states(command, "");
  command.out(
      "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext   Com Status\n"
      "----------------   ---   ---   ---   ---   ---   ---   ---   ---   --- ----------\n");
  command.out("{:<16} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {}\n", site.server_name,
              site.ceilings.total.value_or(0), total_of(counts), counts['Q'], counts['R'] + counts['S'], counts['H'],
              counts['W'], 0, counts['E'], counts['C'], site.scheduling ? "Active" : "Idle");
}

void print_counts(Command& command, const std::vector<const Queue*>& queues) {
  command.out(
      "Queue              Max    Tot   Ena   Str   Que   Run   Hld   Wat   Trn   Ext T   Cpt\n"
      "----------------   ---   ----    --    --   ---   ---   ---   ---   ---   --- -   ---\n");
  for (const Queue* queue : queues) {
    auto counts = count_states(command, queue->name);
    command.out("{:<16} {:>5} {:>6} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {:>5} {} {:>5}\n", queue->name,
                queue->ceilings.total.value_or(0), total_of(counts), yes_or_no(queue->enabled),
                yes_or_no(queue->started), counts['Q'], counts['R'] + counts['S'], counts['H'], counts['W'], 0,
                counts['E'], queue->routes.value_or(false) ? 'R' : 'E', counts['C']);
  }
}

void print_limits(Command& command, const std::vector<const Queue*>& queues) {
  command.out(
      "\nserver: {}\n\n"
      "Queue            Memory CPU Time Walltime Node  Run Que Lm  State\n"
      "---------------- ------ -------- -------- ----  --- --- --  -----\n",
      command.site().server_name);
  std::uint64_t running = 0;
  std::uint64_t waiting = 0;
  for (const Queue* queue : queues) {
    const auto limit = [&](std::string_view name, ValueType type, const char* none) {
      const auto* most = find_in(queue->maximum, name);
      return most != nullptr && most->value ? print_value(*most->value, type, Notation::pbs) : none;
    };
    auto counts = count_states(command, queue->name);
    const std::uint64_t own_running = counts['R'] + counts['S'] + counts['E'];
    const std::uint64_t own_waiting = counts['Q'] + counts['H'] + counts['W'];
    command.out("{:<16} {:>6} {:>8} {:>8} {:>5} {:>3} {:>3} {:>2}   {} {}\n", queue->name,
                limit("mem", ValueType::size, "--  "), limit("cput", ValueType::duration, "--   "),
                limit("walltime", ValueType::duration, "--   "), limit("nodect", ValueType::integer, "-- "),
                own_running, own_waiting, queue->ceilings.total ? std::to_string(*queue->ceilings.total) : "--",
                queue->enabled.value_or(false) ? 'E' : 'D', queue->started.value_or(false) ? 'R' : 'S');
    running += own_running;
    waiting += own_waiting;
  }
  command.out("{:47}----- -----\n{:47}{:>5} {:>5}\n", "", "", running, waiting);
}

}  // namespace

void summarise_queues(Command& command, const Options& options) {
  if (options.has("B")) return print_server(command, options);
  const Site& site = command.site();
  std::vector<const Queue*> queues;
  for (const std::string& destination : options.operands.empty() ? Names{"@"} : options.operands) {
    const std::string name = queue_in_destination(site, destination);
    for (const Queue& queue : site.queues) {
      if (name.empty() || &queue == &queue_named(site, name)) queues.push_back(&queue);
    }
  }
  if (options.has("q")) return print_limits(command, queues);
  if (!options.has("f")) return print_counts(command, queues);
  for (const Queue* queue : queues)
    print_in_full(command, "Queue", queue->name, queue_status(command, *queue), options);
}

}  // namespace oneq::pbs
