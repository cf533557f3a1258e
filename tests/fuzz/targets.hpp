// What the fuzzers feed. A target may refuse its input; anything else that it throws is a fault.
#pragma once

#include <functional>

#include "encoding/tokens.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/context.hpp"
#include "parsers/directives.hpp"
#include "parsers/grid_files.hpp"
#include "parsers/maui.hpp"
#include "parsers/nodes_file.hpp"
#include "parsers/pbs_limits.hpp"
#include "parsers/qmgr.hpp"
#include "parsers/requests.hpp"
#include "protocol/framing.hpp"

namespace oneq::fuzzing {

using Parser = std::function<void(std::string_view)>;

inline void read_script(std::string_view text, const DirectiveRules& rules) {
  for (const Directive& directive : find_directives(runnable_script(text, "job"), rules))
    read_lines(directive.text, "job", Quotes::group_words, directive.line);
}

inline void rewrite_nodes(std::string_view text) {
  std::vector<NodeEntry> nodes = parse_nodes_file(text, "nodes");
  if (!nodes.empty()) nodes.front().declared = {7, 1, {"changed"}};
  if (std::ranges::none_of(nodes, [](const NodeEntry& node) { return lower(node.name) == "added"; }) &&
      nodes.size() < max_nodes)
    nodes.push_back({.name = "Added"});
  const std::vector<NodeEntry> again = parse_nodes_file(rewrite_nodes_file(text, nodes), "nodes");
  if (!std::ranges::equal(nodes, again, {}, &NodeEntry::declared, &NodeEntry::declared))
    throw std::logic_error("a rewritten nodes file declares something else");
}

inline void decode_frames(std::string_view bytes) {
  // A true length, which a fuzzer would seldom hit upon; the bytes are also taken as they are.
  const std::string length{0, 0, static_cast<char>(bytes.size() >> 8U), static_cast<char>(bytes.size())};
  FrameReader reader;
  reader.append(length + std::string(bytes) + std::string(bytes));
  while (const std::optional<Message> message = reader.next()) frame(*message);
}

inline const ByName<std::vector<Parser>>& targets() {
  using Text = std::string_view;
  static const ByName<std::vector<Parser>> all{
      {"values",
       {parse_real, parse_boolean, parse_array, parse_slot_range, parse_signal, parse_assignments, parse_period,
        [](Text text) { parse_count(text); }, [](Text text) { parse_date_time(text, Time{Seconds{1'800'000'000}}); },
        [](Text text) { print_size(parse_size(text, Notation::pbs), Notation::pbs); },
        [](Text text) { print_size(parse_size(text, Notation::grid), Notation::grid); },
        [](Text text) { print_duration(parse_duration(text, Notation::pbs)); },
        [](Text text) { parse_duration(text, Notation::grid); }}},
      {"requests",
       {parse_parts, parse_node_request, parse_queue_list, parse_generic_resources, parse_node_set,
        [](Text text) { describe(parse_expression(text, {.kind = Condition::Kind::label})); }}},
      {"script",
       {[](Text text) {
          read_script(text, {"#PBS", true});
        },
        [](Text text) { read_script(text, {"#$"}); }}},
      {"nodes", {rewrite_nodes}},
      {"maui", {[](Text text) { parse_maui(text, "maui.cfg"); }, [](Text text) { parse_context(text, "context.sh"); }}},
      {"qmgr", {parse_entity_limits, [](Text text) { parse_qmgr(text, "input"); }}},
      {"qconf",
       {parse_name_list, parse_overridden, parse_core_pattern, [](Text text) { parse_object_file(text, "file"); },
        [](Text text) { parse_complexes(text, "file"); }, [](Text text) { parse_quota_sets(text, "file"); },
        [](Text text) { parse_calendar_periods(text, true); }, [](Text text) { parse_calendar_periods(text, false); }}},
      {"frames", {decode_frames}}};
  return all;
}

inline void feed(std::string_view target, std::string_view bytes) {
  for (const Parser& parser : targets().find(target)->second) {
    try {
      parser(bytes);
    } catch (const Refusal&) {
    } catch (const encoding::Malformed&) {
    }
  }
}

}  // namespace oneq::fuzzing
