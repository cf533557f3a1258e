#pragma once

// The objects that `qconf` shows and edits as files of keys and values.

#include <functional>

#include "daemon/core/events.hpp"
#include "parsers/lines.hpp"

namespace oneq::sge {

/// How `-aattr` and its like work on a value.
enum class Shape { word, list, pairs };

struct KeyFacts {
  Shape shape = Shape::word;
  /// Whether hosts and groups may override it.
  bool per_host = false;
};

/// A change in the making.
struct Change {
  const State& state;
  event::Reconfigure event;

  /// For changing. A change to hosts alone does without this copy.
  [[nodiscard]] Site& site() { return event.site ? *event.site : event.site.emplace(state.site); }
  [[nodiscard]] const Site& site_so_far() const { return event.site ? *event.site : state.site; }
};

struct ObjectKind {
  /// As `-aattr` names it.
  std::string_view name;
  /// What follows `-s`, `-a`, `-A`, `-m`, `-M` and `-d`.
  std::string_view flag;
  std::string_view noun;
  /// What `-d` calls its list, where that differs.
  std::string_view list_on_removal;
  /// A format string for an object that does not exist.
  std::string_view missing;
  /// Of the column of keys.
  std::size_t width;

  std::function<Names(const State&)> names;
  /// Empty if there is no such object. The first entry is its name.
  std::function<std::vector<Entry>(const State&, const std::string&)> show;
  std::function<std::vector<Entry>(const State&, const std::string&)> blank;
  /// Adds the object or changes it. Keys that are not given stay as they are.
  std::function<void(Change&, const std::string&, const std::vector<Entry>&)> put;
  std::function<void(Change&, const std::string&)> remove;
  std::function<KeyFacts(std::string_view)> facts;
};

const std::vector<ObjectKind>& object_kinds();
ObjectKind execution_hosts();

/// As `parse_values`; a stock resource that is given a capacity becomes one of the site's own.
Values parse_capacities(Change& change, std::string_view text);
std::string list_text(const Names& names, std::string_view separator = " ");
/// Hosts under their nodes' own names, and groups as they are.
Names host_list(const State& state, std::string_view text);
std::string one_host(const State& state, std::string_view text);
/// As `host_list`, refusing a host that the cluster has never heard of.
Names known_hosts(const State& state, std::string_view text, const Names& already_listed);

/// Marks a node whose slots were set as one of its `complex_values`.
inline constexpr std::string_view slots_are_stated = "complex_values slots";

}  // namespace oneq::sge
