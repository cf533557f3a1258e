// PBS Pro's `-F json`.
#pragma once

#include "compat/pbs/listing.hpp"

namespace oneq::pbs {

/// A document of named objects, printed as they come.
class JsonListing {
 public:
  /// `section` is "Jobs", "Queue", "Server" or "nodes".
  explicit JsonListing(std::string_view section) : section_(section) {}

  void add(Command& command, const std::string& name, const Attributes& attributes);
  void finish(Command& command);

 private:
  void begin(Command& command) const;

  std::string_view section_;
  bool has_begun_ = false;
};

/// For `-F`: true for json, false for dsv or none.
bool wants_json(const Options& options);
/// `-F dsv`: one line with `-D` or a bar between the attributes.
void print_delimited(Command& command, const std::string& first, const Attributes& attributes, const Options& options);

}  // namespace oneq::pbs
