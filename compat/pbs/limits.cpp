#include "compat/pbs/limits.hpp"

#include "compat/pbs/request.hpp"
#include "compat/resources.hpp"
#include "parsers/pbs_limits.hpp"

namespace oneq::pbs {
namespace {

std::string counted_name(const Site& site, const std::string& resource) {
  if (const Resource* defined = find_resource(site, resource);
      defined != nullptr && defined->consumed != Resource::Consumed::no)
    return defined->name;
  static const ByName<std::string_view> names{{"", counted::jobs},
                                              {"ncpus", counted::slots},
                                              {"mem", counted::memory},
                                              {"ngpus", counted::gpus},
                                              {"nodect", counted::nodes}};
  if (!names.contains(resource)) refuse("only ncpus, mem, ngpus, nodect and consumable resources can be limited");
  return std::string(names.at(resource));
}

const std::string& entity_of(const Demand& demand, char kind) {
  static const std::string everybody;
  return kind == 'u' ? demand.owner : kind == 'g' ? demand.group : kind == 'p' ? demand.project : everybody;
}

}  // namespace

std::vector<RuleSet> run_limit_rules(const Site& site, const std::string& queue, const std::string& resource,
                                     std::string_view text) {
  std::map<char, RuleSet> by_kind;
  for (const EntityLimit& limit : parse_entity_limits(text)) {
    Rule rule{.name = fmt::format("max_run{} {} of {}", resource.empty() ? "" : "_res." + resource, limit.text(),
                                  queue.empty() ? "the server" : "queue " + queue)};
    rule.ceilings[counted_name(site, resource)] = resource.empty()
                                                      ? Value{static_cast<Amount>(parse_count(limit.value))}
                                                      : parse_resource(site, resource, limit.value);
    if (!queue.empty()) rule.queues.patterns = {queue};
    if (limit.kind != 'o')
      (limit.kind == 'u'   ? rule.users
       : limit.kind == 'g' ? rule.groups
                           : rule.projects) = {limit.name.empty() ? Names{} : Names{limit.name}, true};
    // Only the first rule that matches applies, so a named one goes before the generic.
    std::vector<Rule>& rules = by_kind[limit.kind].rules;
    rules.insert(limit.name.empty() ? rules.end() : rules.begin(), std::move(rule));
  }
  std::vector<RuleSet> sets;
  sets.reserve(by_kind.size());
  for (auto& [kind, set] : by_kind) sets.push_back(std::move(set));
  return sets;
}

void check_room(const Command& command, const Queue& queue, const Proposal& job) {
  const auto check = [&](const std::vector<EntityLimit>& limits, bool in_queue, bool with_running) {
    for (const EntityLimit& limit : limits) {
      const std::string& own = entity_of(job.demand, limit.kind);
      const auto names_it = [&](const EntityLimit& other) {
        return other.kind == limit.kind && !other.name.empty() && other.name == own;
      };
      if (limit.name.empty() ? std::ranges::any_of(limits, names_it) : limit.name != own) continue;
      const Tally::Counts counts = command.state().tally.sum([&](const auto& its_queue, const auto& user,
                                                                 const auto& group, const auto& project) {
        return (!in_queue || its_queue == queue.name) && (limit.kind == 'o' || own == (limit.kind == 'u'   ? user
                                                                                       : limit.kind == 'g' ? group
                                                                                                           : project));
      });
      const std::uint64_t others = counts.waiting + (with_running ? counts.running : 0);
      const Job* before = command.state().find_job(job.id);
      const bool is_counted = before != nullptr && (!in_queue || before->demand->queue == queue.name);
      if (others + (is_counted ? 0 : (job.description.array ? job.description.array->tasks.size() : 1)) <=
          parse_count(limit.value))
        continue;
      refuse(Refusal::Kind::queue_full, "{} allows {} jobs{}", in_queue ? "queue " + queue.name : "the server",
             limit.value,
             limit.kind == 'o'   ? ""
             : limit.kind == 'u' ? " for each user"
             : limit.kind == 'g' ? " for each group"
                                 : " for each project");
    }
  };
  for (const bool in_queue : {true, false}) {
    const auto setting = [&](const char* name) {
      return in_queue ? queue.option(name) : setting_or(command.site().options, name);
    };
    check(parse_entity_limits(setting("max_queued")), in_queue, true);
    check(parse_entity_limits(setting("queued_jobs_threshold")), in_queue, false);
    for (const auto& [name, kind] : {std::pair("max_queuable", 'o'), {"max_user_queuable", 'u'}}) {
      if (const std::string most = setting(name); !most.empty() && most != "0")
        check({{kind, "", most}}, in_queue, true);
    }
  }
}

}  // namespace oneq::pbs
