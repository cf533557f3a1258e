#include "compat/pbs/attributes.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/json.hpp"
#include "compat/xml.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

/// The states that `pbsnodes -l WORD` lists.
const ByName<Names> state_groups{{"", {"down", "offline"}},
                                 {"all", {"down", "offline", "free", "job-exclusive", "job-busy"}},
                                 {"active", {"job-exclusive"}},
                                 {"busy", {}},
                                 {"down", {"down"}},
                                 {"free", {"free"}},
                                 {"job-exclusive", {"job-exclusive"}},
                                 {"offline", {"offline"}},
                                 {"unknown", {}},
                                 {"up", {"free", "job-exclusive"}}};

std::vector<const Machine*> chosen_machines(Command& command, const Names& operands, bool quiet) {
  std::vector<const Machine*> chosen;
  for (const std::string& operand : operands.empty() ? Names{":"} : operands) {
    const std::size_t before = chosen.size();
    if (operand.starts_with(':')) {
      for (const auto& [id, machine] : command.state().machines) {
        if (operand == ":" || operand == ":ALL" || contains(machine.node.declared.properties, operand.substr(1)))
          chosen.push_back(&machine);
      }
    } else if (const Machine* machine = command.state().find_machine(operand)) {
      chosen.push_back(machine);
    }
    if (chosen.size() > before) continue;
    if (!quiet)
      command.err("pbsnodes: {}\n", operand == ":" ? "Server has no node list"
                                                   : "Unknown node  MSG=cannot locate specified node " + operand);
    command.status = 1;
  }
  return chosen;
}

void mark(Command& command, const Options& options) {
  command.require_operator();
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "no node is named");
  event::Reconfigure change;
  for (const Machine* machine : chosen_machines(command, options.operands, options.has("q"))) {
    Node& node = change.nodes.emplace_back(machine->node);
    if (options.has("o") || options.has("c") || options.has("r")) node.offline = options.has("o");
    if (const auto note = options.has("N") ? options.value("N") : options.value("C"))
      node.note = *note == "n" ? "" : *note;
    if (const auto more = options.value("A")) node.note += (node.note.empty() ? "" : ", ") + *more;
    if (has_control_characters(node.note)) refuse("a note is a single line");
  }
  command.backend.apply(std::move(change));
}

void list_states(Command& command, const Options& options) {
  Names operands = options.operands;
  const Names* wanted = operands.empty() ? nullptr : find_in(state_groups, lower(operands[0]));
  const bool only_up = wanted == &state_groups.at("up");
  if (wanted != nullptr) operands.erase(operands.begin());
  if (wanted == nullptr) wanted = &state_groups.at(operands.empty() ? "" : "all");
  for (const Machine* machine : chosen_machines(command, operands, options.has("q"))) {
    const std::string state = node_state(command, *machine);
    const auto is_wanted = [&](const std::string& part) { return contains(*wanted, part); };
    if (only_up ? !std::ranges::all_of(split(state, ","), is_wanted)
                : std::ranges::none_of(split(state, ","), is_wanted))
      continue;
    const bool pbspro = command.dialect == Dialect::pbspro;
    const bool noted = (options.has("n") || pbspro) && !machine->node.note.empty();
    if (noted) {
      command.out("{:<20} {:<{}} {}\n", machine->node.name, state, pbspro ? 1 : 26, machine->node.note);
    } else {
      command.out("{:<20} {}\n", machine->node.name, state);
    }
  }
}

/// PBS Pro's `-S`, and with `-j` its other form.
Attributes summary_of(Command& command, const Machine& machine, bool with_jobs) {
  const Node& node = machine.node;
  const auto rounded = [](Amount bytes) {
    return print_size(
        bytes >= gibibyte ? gibibyte * std::round(bytes / gibibyte) : mebibyte * std::round(bytes / mebibyte),
        Notation::pbs);
  };
  const Amount memory = node.total_memory().value_or(0);
  const std::uint32_t index = command.layout().index_of(node.id);
  const Value* stated = find_in(node.resources, "ngpus");
  const Amount gpus = stated != nullptr ? stated->amount : node.gpus();
  const Amount busy_gpus = stated != nullptr
                               ? command.state().ledger().used({Meter::Kind::node_resource, index, 0, "ngpus"})
                               : static_cast<Amount>(machine.busy_gpus.size());
  if (!with_jobs) {
    return {{"State", node_state(command, machine)},
            {"OS", "--"},
            {"hardware", "--"},
            {"host", node.name},
            {"queue", "--"},
            {"Memory", rounded(memory)},
            {"ncpus", std::to_string(node.declared.slots)},
            {"nmics", "0"},
            {"ngpus", fmt::format("{}", gpus)},
            {"comment", node.note.empty() ? "--" : node.note}};
  }
  Names ids;
  std::size_t suspended = 0;
  for (const RunKey& key : machine.runs) {
    ids.emplace_back(cut(job_id_text(command.site(), *command.state().find_job(key.job), key.task), '.').first);
    suspended += command.state().runs.at(key).suspended() ? 1 : 0;
  }
  const std::uint64_t free =
      node.declared.slots - std::min<std::uint64_t>(node.declared.slots, machine.busy_slots.size());
  return {{"State", node_state(command, machine)},
          {"Total Jobs", std::to_string(ids.size())},
          {"Running Jobs", std::to_string(ids.size() - suspended)},
          {"Suspended Jobs", std::to_string(suspended)},
          {"mem f/t", rounded(memory - command.state().ledger().memory_of(index).used) + "/" + rounded(memory)},
          {"ncpus f/t", fmt::format("{}/{}", free, node.declared.slots)},
          {"nmics f/t", "0/0"},
          {"ngpus f/t", fmt::format("{}/{}", gpus - busy_gpus, gpus)},
          {"jobs", ids.empty() ? "--" : join(ids, ",")}};
}

void print_summary(Command& command, const std::vector<const Machine*>& machines, bool with_jobs) {
  command.out("{}",
              with_jobs
                  ? "                                                        mem       ncpus   nmics   ngpus\n"
                    "vnode           state           njobs   run   susp      f/t        f/t     f/t     f/t   jobs\n"
                    "--------------- --------------- ------ ----- ------ ------------ ------- ------- ------- -------\n"
                  : "vnode           state           OS       hardware host            queue        mem     ncpus   "
                    "nmics   ngpus  comment\n"
                    "--------------- --------------- -------- -------- --------------- ---------- -------- ------- "
                    "------- ------- ---------\n");
  // As in printf, a negative width aligns to the left.
  const std::vector<int> widths =
      with_jobs ? std::vector{-15, 6, 5, 6, 12, 7, 7, 7, -1} : std::vector{-15, -8, -8, -15, -10, 8, 7, 7, 7, -1};
  for (const Machine* machine : machines) {
    command.out("{:<15}", machine->node.name);
    auto width = widths.begin();
    for (const auto& [name, value] : summary_of(command, *machine, with_jobs)) {
      if (*width < 0) {
        command.out(" {:<{}}", value, -*width);
      } else {
        command.out(" {:>{}}", value, *width);
      }
      ++width;
    }
    command.out("\n");
  }
}

void print_for_programs(Command& command, const std::vector<const Machine*>& machines, const Options& options) {
  JsonListing json("nodes");
  for (const Machine* machine : machines) {
    const Attributes attributes =
        options.has("S") ? summary_of(command, *machine, options.has("j")) : node_status(command, *machine);
    if (wants_json(options)) {
      json.add(command, machine->node.name, attributes);
    } else {
      print_delimited(command, "Name=" + machine->node.name, attributes, options);
    }
  }
  if (wants_json(options)) json.finish(command);
}

void print_nodes_as_xml(Command& command, const std::vector<const Machine*>& machines) {
  if (machines.empty()) return;
  command.out("<Data>");
  for (const Machine* machine : machines) {
    command.out("<Node>{}", xml_element("name", machine->node.name));
    for (const auto& [name, value] : node_status(command, *machine)) command.out("{}", xml_element(name, value));
    command.out("</Node>");
  }
  command.out("</Data>\n");
}

}  // namespace

void pbsnodes(Command& command, const Options& options) {
  if (const auto server = options.value("s")) queue_in_destination(command.site(), "@" + *server);
  if (std::ranges::any_of(std::array{"o", "c", "r", "N", "A", "C"},
                          [&](const char* flag) { return options.has(flag); }))
    return mark(command, options);
  if (options.has("l") || options.has("n")) return list_states(command, options);
  const std::vector<const Machine*> machines = chosen_machines(command, options.operands, options.has("q"));
  if (options.has("F")) return print_for_programs(command, machines, options);
  if (options.has("S")) return print_summary(command, machines, options.has("j"));
  if (options.has("x")) return print_nodes_as_xml(command, machines);
  for (const Machine* machine : machines) {
    command.out("{}\n", machine->node.name);
    for (const auto& [name, value] : node_status(command, *machine)) command.out("     {} = {}\n", name, value);
    command.out("\n");
  }
}

}  // namespace oneq::pbs
