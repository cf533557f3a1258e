#pragma once

#include <string_view>

#include "model/request.hpp"
#include "parsers/values.hpp"

namespace oneq {

/// Words joined by `|`, `&`, `!` and brackets. Each word becomes a copy of `leaf`, with the word as its name or,
/// for a condition on a value, as the text to match.
Condition parse_expression(std::string_view text, const Condition& leaf);

/// One `+` part of a `nodes=` or `select=` request: a count, and the fields between its colons.
struct Part {
  std::uint32_t count = 1;
  std::vector<Assignment> fields;
};

std::vector<Part> parse_parts(std::string_view text);

/// `2:ppn=4:ib+bigmem01:gpus=1`
std::vector<Chunk> parse_node_request(std::string_view text);

/// `all.q,*@@big,short.q@n1`: a place in any of these.
Condition parse_queue_list(std::string_view text);

/// `matlab,tape:2` or `tape+2`
Amounts parse_generic_resources(std::string_view text);

/// `ONEOF:FEATURE:a:b`
SetChoice parse_node_set(std::string_view text);
void set_node_set_policy(SetChoice& sets, std::string_view policy);
void set_node_set_attribute(SetChoice& sets, std::string_view attribute);

/// The condition in words, for messages.
std::string describe(const Condition& condition);

}  // namespace oneq
