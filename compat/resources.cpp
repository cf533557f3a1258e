#include "compat/resources.hpp"

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/requests.hpp"

namespace oneq {

const Resource* find_resource(const Site& site, std::string_view name) {
  const auto found = std::ranges::find_if(
      site.resources, [&](const Resource& each) { return each.name == name || each.shortcut == name; });
  return found == site.resources.end() ? nullptr : &*found;
}

Condition resource_condition(const Resource& resource, std::string_view text, Notation notation) {
  Condition leaf{
      .kind = Condition::Kind::value, .name = resource.name, .relation = resource.relation, .type = resource.type};
  if (resource.type == ValueType::text || resource.type == ValueType::host) return parse_expression(text, leaf);
  leaf.value = parse_value(text, resource.type, notation);
  return leaf;
}

void request_resource(const Resource& resource, std::string_view text, Notation notation, Chunk& chunk,
                      Request& request) {
  if (resource.requestable == Resource::Requestable::no) refuse("it cannot be requested");
  if (resource.relation == Relation::exclusive) {
    if (!parse_boolean(text)) return;
    request.sharing = Sharing::exclusive;
  } else if (resource.consumed != Resource::Consumed::no) {
    const Amount amount = parse_value(text, resource.type, notation).amount;
    if (amount < 0) refuse("the amount cannot be negative");
    (resource.consumed == Resource::Consumed::per_job ? request.job_wide : chunk.consumes)[resource.name] = amount;
    return;
  }
  chunk.where.require(resource_condition(resource, text, notation));
}

std::optional<Condition> property_condition(const Layout& layout, const std::string& name, std::string_view text) {
  if (std::ranges::none_of(layout.hosts, [&](const Host& host) { return host.properties.contains(name); }))
    return std::nullopt;
  const Condition has{.kind = Condition::Kind::label, .name = name};
  return parse_boolean(text) ? has : Condition{.kind = Condition::Kind::negation, .operands = {has}};
}

Condition fact_at_least(std::string_view fact, Value value, ValueType type) {
  return {Condition::Kind::value, std::string(fact), Relation::at_most, type, std::move(value)};
}

void check_object_name(std::string_view name) {
  constexpr std::size_t longest = 255;
  if (name.empty() || name.size() > longest || has_control_characters(name) || upper(name) == "NONE" ||
      name.starts_with('-') || name.starts_with('.') ||
      name.find_first_of(" /:'\"\\[]{}|()@%,=*?;#$&!<>") != std::string_view::npos) {
    refuse("\"{}\" is not a valid name", name);
  }
}

}  // namespace oneq
