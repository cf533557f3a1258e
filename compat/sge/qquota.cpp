#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/xml.hpp"
#include "parsers/grid_files.hpp"

namespace oneq::sge {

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
    bool wanted = !options.has("l") || contains(options.list("l"), meter.name);
    for (const auto& [flag, word, member] : {std::tuple("u", "users", &Rule::users),
                                             {"P", "projects", &Rule::projects},
                                             {"pe", "pes", &Rule::environments},
                                             {"q", "queues", &Rule::queues},
                                             {"h", "hosts", &Rule::hosts}}) {
      RuleFilter& filter = rule.*member;
      if (!filter.each || !contains(subject, word)) continue;
      filter = {{*std::min(std::ranges::find(subject, word) + 1, subject.end() - 1)}};
      const Names asked = member == &Rule::users ? users_named(command, options) : options.list(flag);
      wanted = wanted && (asked.empty() || matches_any(asked, filter.patterns[0]));
    }
    if (!wanted) continue;
    const std::string name =
        fmt::format("{}/{}", set.name, rule.name.empty() ? std::to_string(meter.part + 1) : rule.name);
    const std::string resource = quota_resource_name(meter.name);
    const std::string& ceiling = rule.ceilings.at(meter.name).text;
    if (xml) {
      command.out(" <qquota_rule name='{}'>\n   <limit resource='{}' limit='{}' value='{}'/>\n </qquota_rule>\n",
                  xml_text(name), xml_text(resource), xml_text(ceiling), used);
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
