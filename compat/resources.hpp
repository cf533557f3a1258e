#pragma once

#include "daemon/core/layout.hpp"
#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq {

/// By its name or its shortcut.
const Resource* find_resource(const Site& site, std::string_view name);

/// What a host must have for a request of `text`: an expression for words, a comparison for numbers.
Condition resource_condition(const Resource& resource, std::string_view text, Notation notation);

/// Adds a request for one of the site's resources to a chunk, or to the job if that is how it is consumed.
void request_resource(const Resource& resource, std::string_view text, Notation notation, Chunk& chunk,
                      Request& request);

/// A request for `name`, if that is a property of some node: with it for true, without it for false.
std::optional<Condition> property_condition(const Layout& layout, const std::string& name, std::string_view text);

/// A comparison with something that nodes know about themselves.
Condition fact_at_least(std::string_view fact, Value value, ValueType type);

void check_object_name(std::string_view name);

}  // namespace oneq
