#pragma once

#include "compat/pbs/listing.hpp"
#include "parsers/qmgr.hpp"

namespace oneq::pbs {

/// The half of qmgr that only reads: it finds objects by name, and lists and prints them.
class QmgrObjects {
 public:
  using Object = QmgrCommand::Object;

  explicit QmgrObjects(Command& command) : command_(command) {}

  [[nodiscard]] Names all_of(Object object) const;
  const Machine& machine_named(const std::string& name);
  /// The object's own name, and all that there is to list of it.
  std::pair<std::string, Attributes> status_of(Object object, const std::string& name,
                                               const ByName<StateCounts>& jobs = {});
  void list(const QmgrCommand& given, const Names& names);
  /// As the commands that would make them again.
  void print(const QmgrCommand& given, const Names& names);

  /// The name that a refusal is about.
  std::string subject;

 private:
  Command& command_;
};

const Resource& resource_named(const Site& site, const std::string& name);

}  // namespace oneq::pbs
