#include "compat/pbs/attributes.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/xml.hpp"

namespace oneq::pbs {
namespace {

/// The states that `pbsnodes -l WORD` lists.
const ByName<Names> state_groups{{"", {"down", "offline"}},
                                 {"all", {"down", "offline", "free", "job-exclusive"}},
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
    const std::string state = node_state(command.state(), *machine);
    const auto is_wanted = [&](const std::string& part) { return contains(*wanted, part); };
    if (only_up ? !std::ranges::all_of(split(state, ","), is_wanted)
                : std::ranges::none_of(split(state, ","), is_wanted))
      continue;
    const bool noted = options.has("n") && !machine->node.note.empty();
    noted ? command.out("{:<20} {:<26} {}\n", machine->node.name, state, machine->node.note)
          : command.out("{:<20} {}\n", machine->node.name, state);
  }
}

}  // namespace

void pbsnodes(Command& command, const Options& options) {
  if (const auto server = options.value("s")) queue_in_destination(command.site(), "@" + *server);
  if (std::ranges::any_of(std::array{"o", "c", "r", "N", "A", "C"},
                          [&](const char* flag) { return options.has(flag); }))
    return mark(command, options);
  if (options.has("l") || options.has("n")) return list_states(command, options);
  const std::vector<const Machine*> machines = chosen_machines(command, options.operands, options.has("q"));
  const bool xml = options.has("x") && !machines.empty();
  if (xml) command.out("<Data>");
  for (const Machine* machine : machines) {
    xml ? command.out("<Node>{}", xml_element("name", machine->node.name)) : command.out("{}\n", machine->node.name);
    for (const auto& [name, value] : node_status(command, *machine))
      xml ? command.out("{}", xml_element(name, value)) : command.out("     {} = {}\n", name, value);
    command.out("{}", xml ? "</Node>" : "\n");
  }
  if (xml) command.out("</Data>\n");
}

}  // namespace oneq::pbs
