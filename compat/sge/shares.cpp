#include "compat/sge/shares.hpp"

#include <functional>

#include "compat/sge/complexes.hpp"
#include "compat/sge/configuration.hpp"
#include "model/names.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

/// Each project's and each user's part of the whole becomes its target.
void add_targets(const Site& site, Ranking& ranking) {
  const Tree tree = tree_of(site);
  Amounts shares_below;
  for (const TreeNode& node : tree) shares_below[std::string(node.parent())] += node.shares;
  Amounts percent_at{{"", 100}};
  for (const TreeNode& node : tree) {
    const std::string parent(node.parent());
    const Amount part = parent.empty() ? 1 : node.shares / std::max(shares_below[parent], 1.0);
    const Amount percent = percent_at[node.name + "/"] = percent_at[parent] * part;
    const bool is_project = find_named(site.projects, node.own_name()) != nullptr;
    if (!is_project && shares_below.contains(node.name + "/")) continue;
    auto& target =
        ranking
            .standings[is_project ? Party::project : Party::user][node.own_name() == "default" ? "" : node.own_name()]
            .target;
    target = std::max(target.value_or(0), percent);
  }
}

template <class Objects>
Amounts numbers_of(const Objects& objects, std::string_view key) {
  Amounts numbers;
  for (const auto& object : objects) numbers[object.name] = parse_real(setting_or(object.options, key, "0"));
  return numbers;
}

/// Functional and override tickets are divided among their holder's jobs.
void add_tickets(const Site& site, Ranking& ranking, const std::function<double(const char*)>& number, double worth) {
  const auto add = [&](Party party, const Amounts& shares, const Amounts& overrides, const char* weight,
                       const auto& holders) {
    Amount all = 0;
    for (const auto& [name, share] : shares) all += share;
    for (const auto& [name, share] : shares) {
      const Amount tickets =
          number("weight_tickets_functional") * number(weight) * share / std::max(all, 1.0) + overrides.at(name);
      for (const std::string& holder : tickets > 0 || party == Party::user ? holders(name) : Names{}) {
        std::optional<double>& divided = ranking.standings[party][holder].divided;
        divided = divided.value_or(0) + worth * tickets;
      }
    }
  };
  Amounts shares = numbers_of(site.users, "fshare");
  Amounts overrides = numbers_of(site.users, "oticket");
  shares[""] = parse_real(configured(site, "auto_user_fshare"));
  overrides[""] = parse_real(configured(site, "auto_user_oticket"));
  const auto itself = [](const std::string& name) { return Names{name}; };
  add(Party::user, shares, overrides, "weight_user", itself);
  add(Party::project, numbers_of(site.projects, "fshare"), numbers_of(site.projects, "oticket"), "weight_project",
      itself);
  add(Party::user, numbers_of(site.user_sets, "fshare"), numbers_of(site.user_sets, "oticket"), "weight_department",
      [&](const std::string& name) {
        const UserSet& set = *find_named(site.user_sets, name);
        return setting_or(set.options, "type").find("DEPT") != std::string::npos ? set.members : Names{};
      });
}

}  // namespace

Tree tree_of(const Site& site) {
  Tree tree;
  for (const std::string& line : split(setting_or(site.options, tree_option), "\n"))
    tree.push_back({std::string(cut(line, '=').first), parse_count(cut(line, '=').second)});
  return tree;
}

Ranking derive_ranking(const Site& site) {
  const auto number = [&](const char* key) { return parse_real(scheduler_setting(site, key)); };
  Ranking ranking{.depth = site.ranking.depth};
  if (number("halftime") > 0)
    ranking.memory = Seconds{std::llround(std::min(number("halftime"), 1e5) * 3600 / std::log(2))};
  if (number("max_reservation") > 0) ranking.depth_on_request = parse_count(scheduler_setting(site, "max_reservation"));
  if (const std::string usual = scheduler_setting(site, "default_duration"); upper(usual) != "INFINITY")
    ranking.usual_walltime = Seconds{std::llround(std::clamp(parse_duration(usual, Notation::grid), 1.0, 1e9))};

  Amounts urgencies = numbers_of(site.resources, "urgency");
  std::erase_if(urgencies, [](const auto& entry) { return entry.second == 0; });
  Amount tickets = number("weight_tickets_functional") + number("weight_tickets_share");
  for (const Amounts& overrides : {numbers_of(site.users, "oticket"), numbers_of(site.projects, "oticket"),
                                   numbers_of(site.user_sets, "oticket")}) {
    for (const auto& [name, count] : overrides) tickets += count;
  }
  const bool has_own_weights =
      std::ranges::any_of(std::array{"weight_priority", "weight_urgency", "weight_waiting_time"},
                          [&](const char* key) { return number(key) != parse_real(scheduler_setting({}, key)); });
  if (tickets == 0 && urgencies.empty() && !has_own_weights && site.order != JobOrder::weighted) return ranking;

  const double worth = number("weight_ticket") / std::max(tickets, 1.0);
  ranking.weights = {.proportional = true,
                     .own_priority = number("weight_priority") / 2048,
                     .minute_waited = 60 * number("weight_waiting_time"),
                     .slot = parse_real(setting_or(find_complex(site, "slots")->options, "urgency", "1000")),
                     .deadline = number("weight_deadline"),
                     .resources = std::move(urgencies),
                     .urgency_ceiling = number("weight_urgency")};
  for (const Party party : {Party::user, Party::project})
    ranking.weights->fair_share[party] = worth * number("weight_tickets_share");
  add_targets(site, ranking);
  add_tickets(site, ranking, number, worth);
  return ranking;
}

}  // namespace oneq::sge
