#include "compat/moving/rehearsal.hpp"

#include "base/system.hpp"
#include "compat/resources.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq::moving {

Rehearsal::Rehearsal(Site site, std::vector<Node> nodes) {
  restore(state_, {std::move(site), std::move(nodes)}, current_time());
}

void Rehearsal::apply(Event event) {
  Effects unused;
  oneq::apply(state_, std::move(event), current_time(), unused);
}

Command Rehearsal::command(Dialect dialect) {
  Command made(*this, {.wants_advice = true, .supplied = {{"(environment)", encode(Settings{})}}}, Account{"root"});
  made.dialect = dialect;
  made.now = current_time();
  return made;
}

void Rehearsal::assume_resource(const std::string& name, std::string_view sample, Notation notation) {
  if (find_resource(state_.site, name) != nullptr) return;
  const bool is_amount = is_number(sample.substr(0, 1)) && !is_refused([&] { parse_size(sample, notation); });
  Site site = state_.site;
  site.resources.push_back({.name = name,
                            .shortcut = name,
                            .type = is_amount ? ValueType::size : ValueType::text,
                            .relation = is_amount ? Relation::at_most : Relation::equal,
                            .consumed = is_amount ? Resource::Consumed::per_piece : Resource::Consumed::no,
                            .open_where_unstated = true});
  apply(event::Reconfigure{.site = std::move(site)});
  assumed.push_back("resource " + name);
}

void Rehearsal::assume_host(const std::string& name) {
  if (name.starts_with('@') && find_named(state_.site.host_groups, name) == nullptr) {
    Site site = state_.site;
    site.host_groups.push_back({name});
    apply(event::Reconfigure{.site = std::move(site)});
    assumed.push_back("host group " + name);
  }
  if (state_.find_machine(name) == nullptr && !is_refused([&] { check_node_name(name); }))
    apply(event::Reconfigure{.nodes = {{.name = name}}});
}

}  // namespace oneq::moving
