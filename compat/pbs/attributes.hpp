#pragma once

// The attributes of the server, queues, nodes and resources: one row each, for setting, listing and printing.

#include "compat/pbs/listing.hpp"

namespace oneq::pbs {

/// The site, copied only if something changes it.
class SiteEdit {
 public:
  explicit SiteEdit(const Site& current) : current_(current) {}
  [[nodiscard]] const Site& read() const { return changed ? *changed : current_; }
  Site& write() { return changed ? *changed : changed.emplace(current_); }

  std::optional<Site> changed;

 private:
  const Site& current_;
};

/// A change to one attribute.
struct Edit {
  SiteEdit& site;
  Dialect dialect;
  /// What follows the dot in a family such as `resources_max.`
  std::string member;
  /// Absent to unset it.
  std::optional<std::string> text;
};

template <class Object>
struct Attribute {
  /// How `+=` and `-=` work on it.
  enum class Shape { word, list, number };
  /// A family's ends with a dot.
  std::string_view name;
  Shape shape;
  /// By member; a plain attribute has only the empty one, if it is set.
  std::function<Settings(const Object&, const Site&)> read;
  std::function<void(Object&, Edit&)> write;
  /// Only a manager may change it, not an operator.
  bool guarded = false;
  /// It is kept and printed, and has no effect.
  bool inert = false;
};

template <class Object>
using AttributeTable = std::vector<Attribute<Object>>;

const AttributeTable<Site>& server_attributes();
const AttributeTable<Queue>& queue_attributes();
const AttributeTable<Node>& node_attributes();
const AttributeTable<Resource>& resource_attributes();

/// A resource as `create resource` makes it: a string that bounds nothing.
Resource plain_resource(const std::string& name);

template <class Object>
Attributes settings_of(const AttributeTable<Object>& table, const Object& object, const Site& site) {
  Attributes all;
  for (const Attribute<Object>& row : table) {
    for (auto& [member, text] : row.read(object, site))
      all.emplace_back(std::string(row.name) + member, std::move(text));
  }
  return all;
}

/// The settings together with what cannot be set.
Attributes server_status(Command& command);
Attributes queue_status(Command& command, const Queue& queue, const StateCounts& jobs);
Attributes node_status(Command& command, const Machine& machine);
/// `free`, `job-exclusive`, or any of `down` and `offline`.
std::string node_state(const Command& command, const Machine& machine);

}  // namespace oneq::pbs
