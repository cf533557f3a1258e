#include "compat/pbs/attributes.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/json.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

std::string_view yes_or_no(const std::optional<bool>& flag) { return flag.value_or(false) ? "yes" : "no"; }

void print_in_full(Command& command, std::string_view title,
                   const std::vector<std::pair<std::string, Attributes>>& objects, const Options& options) {
  JsonListing json(title);
  for (const auto& [name, attributes] : objects) {
    if (options.has("F")) {
      if (wants_json(options)) {
        json.add(command, name, attributes);
      } else {
        print_delimited(command, fmt::format("{}: {}", title, name), attributes, options);
      }
      continue;
    }
    command.out("{}: {}\n", title, name);
    for (const auto& [attribute, value] : attributes)
      print_attribute(command, attribute, value, options.has("1") || options.has("w"));
    command.out("\n");
  }
  if (wants_json(options)) json.finish(command);
}

/// Queued, running, held, waiting, in transit and exiting.
std::string state_columns(StateCounts& counts) {
  return fmt::format("{:>5} {:>5} {:>5} {:>5} {:>5} {:>5}", counts['Q'], counts['R'] + counts['S'] + counts['B'],
                     counts['H'], counts['W'], 0, counts['E']);
}

void print_server(Command& command, const Options& options) {
  const Site& site = command.site();
  for (const std::string& server : options.operands) queue_in_destination(site, "@" + server);
  if (options.has("f")) return print_in_full(command, "Server", {{site.server_name, server_status(command)}}, options);
  StateCounts counts = count_states(command)[""];
  const bool pbspro = command.dialect == Dialect::pbspro;
  command.out("{}", pbspro ? "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status\n"
                             "---------------- ----- ----- ----- ----- ----- ----- ----- ----- -----------\n"
                           : "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext   Com Status\n"
                             "----------------   ---   ---   ---   ---   ---   ---   ---   ---   --- ----------\n");
  command.out("{:<16} {:>5} {:>5} {}{} {}\n", site.server_name, site.ceilings.total.value_or(0), total_of(counts),
              state_columns(counts), pbspro ? "" : fmt::format(" {:>5}", counts['C']),
              site.scheduling ? "Active" : "Idle");
}

void print_counts(Command& command, const std::vector<const Queue*>& queues, ByName<StateCounts>& jobs) {
  const bool pbspro = command.dialect == Dialect::pbspro;
  command.out("{}", pbspro ? "Queue              Max   Tot Ena Str   Que   Run   Hld   Wat   Trn   Ext Type\n"
                             "---------------- ----- ----- --- --- ----- ----- ----- ----- ----- ----- ----\n"
                           : "Queue              Max    Tot   Ena   Str   Que   Run   Hld   Wat   Trn   Ext T   Cpt\n"
                             "----------------   ---   ----    --    --   ---   ---   ---   ---   ---   --- -   ---\n");
  for (const Queue* queue : queues) {
    StateCounts& counts = jobs[queue->name];
    const std::string_view type = queue->routes.value_or(false) ? "Rout" : "Exec";
    command.out(fmt::runtime(pbspro ? "{:<16} {:>5} {:>5} {:>3} {:>3} {} {}\n"
                                    : "{:<16} {:>5} {:>6} {:>5} {:>5} {} {:.1} {:>5}\n"),
                queue->name, queue->ceilings.total.value_or(0), total_of(counts), yes_or_no(queue->enabled),
                yes_or_no(queue->started), state_columns(counts), type, counts['C']);
  }
}

void print_limits(Command& command, const std::vector<const Queue*>& queues, ByName<StateCounts>& jobs) {
  const bool pbspro = command.dialect == Dialect::pbspro;
  command.out(
      "\nserver: {}\n\nQueue            Memory CPU Time Walltime Node {}  State\n---------------- ------ -------- "
      "-------- ---- {}  -----\n",
      command.site().server_name, pbspro ? "  Run   Que   Lm" : " Run Que Lm",
      pbspro ? "----- ----- ----" : " --- --- --");
  std::uint64_t running = 0;
  std::uint64_t waiting = 0;
  for (const Queue* queue : queues) {
    const auto limit = [&](std::string_view name, ValueType type, const char* none) {
      const auto* most = find_in(queue->maximum, name);
      return most != nullptr && most->value ? print_value(*most->value, type, Notation::pbs) : none;
    };
    StateCounts& counts = jobs[queue->name];
    const std::uint64_t own_running = counts['R'] + counts['S'] + counts['E'] + counts['B'];
    const std::uint64_t own_waiting = counts['Q'] + counts['H'] + counts['W'];
    command.out(fmt::runtime(pbspro ? "{:<16} {:>6} {:>8} {:>8} {:>4} {:>5} {:>5} {:>4}   {} {}\n"
                                    : "{:<16} {:>6} {:>8} {:>8} {:>5} {:>3} {:>3} {:>2}   {} {}\n"),
                queue->name, limit("mem", ValueType::size, "--  "), limit("cput", ValueType::duration, "--   "),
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
  ByName<StateCounts> jobs = count_states(command);
  if (options.has("q")) return print_limits(command, queues, jobs);
  if (!options.has("f")) return print_counts(command, queues, jobs);
  std::vector<std::pair<std::string, Attributes>> objects;
  objects.reserve(queues.size());
  for (const Queue* queue : queues) objects.emplace_back(queue->name, queue_status(command, *queue, jobs[queue->name]));
  print_in_full(command, "Queue", objects, options);
}

}  // namespace oneq::pbs
