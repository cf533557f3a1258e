#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/xml.hpp"
#include "parsers/grid_files.hpp"

namespace oneq::sge {
namespace {

using FilterOfRule = RuleFilter Rule::*;

/// Whether a pattern, a user set or a host group takes in `name`.
bool takes_in(const Command& command, FilterOfRule dimension, const std::string& pattern, const std::string& name) {
  if (pattern == name) return true;
  if (dimension == &Rule::hosts) {
    const Machine* machine = command.state().find_machine(name);
    return machine != nullptr ? command.layout().host(machine->node.id).is(pattern) : host_matches(pattern, name);
  }
  if (dimension != &Rule::users || !pattern.starts_with('@')) return matches(pattern, name);
  const std::optional<Account> account = find_account(name);
  return in_user_set(command.site(), pattern.substr(1),
                     {.owner = name, .group = account ? account->primary_group() : ""});
}

Names names_along(const Command& command, FilterOfRule dimension) {
  const Site& site = command.site();
  if (dimension == &Rule::queues) return names_of(site.queues);
  if (dimension == &Rule::projects) return names_of(site.projects);
  if (dimension == &Rule::environments) return names_of(site.environments);
  Names names;
  if (dimension == &Rule::hosts) {
    for (const auto& [id, machine] : command.state().machines) names.push_back(machine.node.name);
  } else {
    for (const UserSet& set : site.user_sets) names.insert(names.end(), set.members.begin(), set.members.end());
  }
  return names;
}

/// Whether a rule's patterns let through anything that `asked` names.
bool concerns(const Command& command, FilterOfRule dimension, const Names& patterns, const std::string& asked) {
  const auto passes = [&](const std::string& name) {
    bool wants_some = false;
    bool wanted = false;
    for (const std::string& pattern : patterns) {
      if (pattern.starts_with('!')) {
        if (takes_in(command, dimension, pattern.substr(1), name)) return false;
      } else {
        wants_some = true;
        wanted = wanted || takes_in(command, dimension, pattern, name);
      }
    }
    return wanted || !wants_some;
  };
  if (asked == "*" || passes(asked)) return true;
  if (!is_pattern(asked) && !asked.starts_with('@')) return false;
  const auto is_in_both = [&](const std::string& name) {
    return takes_in(command, dimension, asked, name) && passes(name);
  };
  return std::ranges::any_of(patterns, is_in_both) || std::ranges::any_of(names_along(command, dimension), is_in_both);
}

/// A ceiling such as `$num_proc*2` shows what it comes to on the rule's host.
std::string ceiling_shown(const Command& command, const Rule& rule, const Value& ceiling) {
  const Machine* machine = command.state().find_machine(join(rule.hosts.patterns, ","));
  if (!ceiling.text.starts_with('$') || machine == nullptr) return ceiling.text;
  const Layout& layout = command.layout();
  for (const std::uint32_t index : layout.host(machine->node.id).instances) {
    if (const auto value =
            layout.value(layout.instances[index], cut(std::string_view(ceiling.text).substr(1), '*').first))
      return fmt::format("{}", value->amount * ceiling.amount);
  }
  return ceiling.text;
}

std::string filter_as_xml(std::string_view tag, const RuleFilter& filter) {
  std::string text;
  for (const std::string& pattern : filter.patterns) {
    const bool excludes = pattern.starts_with('!');
    text +=
        fmt::format("   <{0}{1}>{2}</{0}{1}>\n", excludes ? "x" : "", tag, xml_text(pattern.substr(excludes ? 1 : 0)));
  }
  return text;
}

}  // namespace

void qquota(Command& command, const Options& options) {
  const bool xml = options.has("xml");
  bool has_begun = false;
  if (xml) command.out("<?xml version='1.0'?>\n<qquota_result>\n");
  for (const auto& [meter, used] : command.state().ledger().rules_in_use()) {
    if (meter.kind != Meter::Kind::rule || command.layout().limits[meter.index].name.empty()) continue;
    const RuleSet& set = command.layout().limits[meter.index];
    Rule rule = set.rules[meter.part];
    // What is counted separately shows its own name in place of the rule's pattern.
    const Names subject = split(meter.subject, " ");
    const std::string resource = quota_resource_name(meter.name);
    bool wanted = !options.has("l") || std::ranges::any_of(options.list("l"), [&](const std::string& name) {
      const Resource* complex = find_complex(command.site(), name);
      return (complex != nullptr ? complex->name : name) == resource;
    });
    std::string xml_filters;
    for (const auto& [flag, word, member] : {std::tuple("u", "users", &Rule::users),
                                             {"P", "projects", &Rule::projects},
                                             {"pe", "pes", &Rule::environments},
                                             {"q", "queues", &Rule::queues},
                                             {"h", "hosts", &Rule::hosts}}) {
      RuleFilter& filter = rule.*member;
      if (filter.each && contains(subject, word))
        filter = {{*std::min(std::ranges::find(subject, word) + 1, subject.end() - 1)}};
      if (xml) xml_filters += filter_as_xml(word, filter);
      const FilterOfRule dimension = member;
      const auto is_concerned = [&](const std::string& name) {
        return concerns(command, dimension, filter.patterns, name);
      };
      const Names asked = member == &Rule::users ? users_named(command, options) : options.list(flag);
      wanted = wanted && (asked.empty() || std::ranges::any_of(asked, is_concerned));
    }
    if (!wanted) continue;
    const std::string name =
        fmt::format("{}/{}", set.name, rule.name.empty() ? std::to_string(meter.part + 1) : rule.name);
    const std::string ceiling = ceiling_shown(command, rule, rule.ceilings.at(meter.name));
    if (xml) {
      command.out(" <qquota_rule name='{}'>\n{}   <limit resource='{}' limit='{}' value='{}'/>\n </qquota_rule>\n",
                  xml_text(name), xml_filters, xml_text(resource), xml_text(ceiling), used);
      continue;
    }
    if (!std::exchange(has_begun, true)) command.out("resource quota rule limit                filter\n{:-<80}\n", "");
    const std::string filters = print_quota_filters(rule);
    command.out(
        "{:<18} {:<20} {}\n", name,
        fmt::format("{}={}/{}", resource, is_number(ceiling) ? fmt::format("{}", used) : scaled_size(used), ceiling),
        filters.empty() ? "-" : filters);
  }
  if (xml) command.out("</qquota_result>\n");
}

}  // namespace oneq::sge
