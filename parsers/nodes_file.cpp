#include "parsers/nodes_file.hpp"

#include <array>
#include <cctype>

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/lines.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

constexpr std::array inert_attributes{"num_node_boards", "num_numa_nodes",   "numa_board_str",  "numa_gpu_node_str",
                                      "ntype",           "mom_service_port", "mom_manager_port"};

void check_word(std::string_view word, std::string_view kind) {
  constexpr std::size_t longest = 253;
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_';
  };
  if (word.empty() || word.size() > longest || word.starts_with('-') || !std::ranges::all_of(word, allowed)) {
    refuse("\"{}\" is not a {}, which has only letters, digits and - . _", word, kind);
  }
}

/// `n[08-10]` is n08, n09 and n10.
Names expand_range(std::string_view pattern) {
  const auto [before, rest] = cut(pattern, '[');
  if (rest.find(']') == std::string_view::npos) return {std::string(pattern)};
  const auto [range, after] = cut(rest, ']');
  const auto [from, to] = cut(range, '-');
  const std::uint32_t first = parse_count(from);
  const std::uint32_t last = parse_count(to, first);
  if (last - first >= max_nodes) refuse("a cluster may have at most {} nodes", max_nodes);
  Names names;
  for (std::uint32_t index = first; index <= last; ++index) {
    names.push_back(fmt::format("{}{:0{}}{}", before, index, from.size(), after));
  }
  return names;
}

void add_word(NodeEntry& entry, const std::string& word) {
  if (word.find('=') == std::string::npos) {
    for (const std::string& property : split(word, ",")) {
      check_property(property);
      add_once(entry.declared.properties, property);
    }
    return;
  }
  const std::string key = lower(cut(word, '=').first);
  const std::string_view value = cut(word, '=').second;
  if (key.empty()) refuse("there must be no blank beside \"=\", as in np=4");
  if (key == "np") {
    entry.declared.slots = at_place("np", [&] { return parse_integer(value, 1, max_node_slots); });
  } else if (key == "gpus") {
    entry.declared.gpus = at_place("gpus", [&] { return parse_integer(value, 0, max_node_slots); });
  } else if (contains(inert_attributes, key)) {
    entry.inert.push_back(word);
  } else {
    refuse("\"{}\" is not a node attribute; np= and gpus= are", key);
  }
}

std::string print_entry(const NodeEntry& entry) {
  Names words{entry.name, fmt::format("np={}", entry.declared.slots)};
  if (entry.declared.gpus) words.push_back(fmt::format("gpus={}", *entry.declared.gpus));
  for (const Names* more : {&entry.inert, &entry.declared.properties}) {
    words.insert(words.end(), more->begin(), more->end());
  }
  return join(words, " ");
}

bool ends_in_backslash(std::string_view text) { return trim(clean_text(text, "nodes")).ends_with('\\'); }

/// A line of the file, with any lines that continue it.
std::string_view take_line(std::string_view& rest, std::size_t& lines_taken) {
  std::size_t end = 0;
  for (bool continued = true; continued && end < rest.size(); ++lines_taken) {
    const std::size_t start = end;
    end = std::min(rest.find_first_of("\r\n", start), rest.size() - 1) + 1;
    if (rest.substr(end - 1).starts_with("\r\n")) ++end;
    const std::string_view line = rest.substr(start, end - start);
    continued = ends_in_backslash(line) && line.find('#') == std::string_view::npos;
  }
  const std::string_view line = rest.substr(0, end);
  rest.remove_prefix(end);
  return line;
}

}  // namespace

void check_node_name(std::string_view name) { check_word(name, "host name"); }
void check_property(std::string_view name) { check_word(name, "property"); }

std::vector<NodeEntry> parse_nodes_file(std::string_view text, std::string_view file) {
  std::vector<NodeEntry> entries;
  ByName<std::size_t> first_seen;
  for (const Line& line : read_lines(text, file, Quotes::literal)) {
    at_place(place_of(file, line.number), [&] {
      NodeEntry entry{.line = line.number};
      for (std::size_t at = 1; at < line.words.size(); ++at) add_word(entry, line.words[at]);
      for (std::string& name : expand_range(line.words[0])) {
        check_node_name(name);
        const auto [earlier, is_new] = first_seen.emplace(lower(name), line.number);
        if (!is_new) refuse("node {} is named twice, first on line {}", name, earlier->second);
        entries.emplace_back(entry).name = std::move(name);
      }
      if (entries.size() > max_nodes) refuse("a cluster may have at most {} nodes", max_nodes);
    });
  }
  return entries;
}

std::string rewrite_nodes_file(std::string_view text, const std::vector<NodeEntry>& nodes) {
  const std::string line_end = text.find("\r\n") != std::string_view::npos ? "\r\n" : "\n";
  ByName<const NodeEntry*> unwritten;
  for (const NodeEntry& node : nodes) unwritten[lower(node.name)] = &node;
  std::vector<NodeEntry> old = parse_nodes_file(text, "nodes");

  std::string result;
  auto entry = old.begin();
  for (std::size_t lines_taken = 0; !text.empty();) {
    const std::string_view line = take_line(text, lines_taken);
    Names rewritten;
    bool changed = false;
    for (; entry != old.end() && entry->line <= lines_taken; ++entry) {
      const auto wanted = unwritten.extract(lower(entry->name));
      changed = changed || !wanted || wanted.mapped()->declared != entry->declared;
      if (wanted) rewritten.push_back(print_entry({entry->name, wanted.mapped()->declared, entry->inert}));
    }
    if (!changed) {
      result += line;
      continue;
    }
    if (const std::size_t comment = line.find('#'); comment != std::string_view::npos) {
      if (rewritten.empty()) {
        rewritten.emplace_back();
      } else {
        rewritten.front() += ' ';
      }
      rewritten.front() += trim(line.substr(comment));
    }
    for (const std::string& each : rewritten) result += each + line_end;
  }
  if (!unwritten.empty() && !result.empty() && !result.ends_with('\n')) result += line_end;
  if (!unwritten.empty() && ends_in_backslash(result)) result += line_end;
  for (const NodeEntry& node : nodes) {
    if (unwritten.contains(lower(node.name))) result += print_entry(node) + line_end;
  }
  return result;
}

}  // namespace oneq
