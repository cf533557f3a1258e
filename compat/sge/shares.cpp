#include "compat/sge/shares.hpp"

#include "compat/resources.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/configuration.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

/// The tree is kept as one option: a line of `path=shares` for each node, parents first.
constexpr std::string_view tree_option = "share tree";

struct TreeNode {
  /// With the root's name first, and slashes.
  std::string name;
  std::uint32_t shares = 0;

  [[nodiscard]] std::string_view parent() const { return std::string_view(name).substr(0, name.rfind('/') + 1); }
  [[nodiscard]] std::string own_name() const { return name.substr(parent().size()); }
  [[nodiscard]] bool is_child_of(const TreeNode& other) const { return parent() == other.name + "/"; }
};
using Tree = std::vector<TreeNode>;

Tree tree_of(const Site& site) {
  Tree tree;
  for (const std::string& line : split(setting_or(site.options, tree_option), "\n"))
    tree.push_back({std::string(cut(line, '=').first), parse_count(cut(line, '=').second)});
  return tree;
}

void store_tree(Command& command, const Tree& tree) {
  reconfigure(command, [&](Change& change) {
    std::string& text = change.site().options[std::string(tree_option)] = "";
    for (const TreeNode& node : tree) text += fmt::format("{}={}\n", node.name, node.shares);
    if (tree.empty()) change.site().options.erase(std::string(tree_option));
  });
}

Tree existing_tree(const Command& command) {
  Tree tree = tree_of(command.site());
  if (tree.empty()) refuse("no sharetree element");
  return tree;
}

std::string print_tree(const Site& site, const Tree& tree) {
  std::string text;
  for (std::size_t id = 0; id < tree.size(); ++id) {
    Names children;
    for (std::size_t child = id + 1; child < tree.size() && tree[child].name.starts_with(tree[id].name + "/");
         ++child) {
      if (tree[child].is_child_of(tree[id])) children.push_back(std::to_string(child));
    }
    text += fmt::format("id={}\nname={}\ntype={:d}\nshares={}\nchildnodes={}\n", id, tree[id].own_name(),
                        find_named(site.projects, tree[id].own_name()) != nullptr, tree[id].shares,
                        list_text(children, ","));
  }
  return text;
}

Tree parse_tree(const std::string& text, const std::string& file) {
  constexpr std::size_t deepest = 32;
  ByName<Settings> nodes;
  std::string root;
  std::string current;
  for (const Line& line : read_lines(text, file, Quotes::literal)) {
    const std::string joined = join(line.words, "");
    const auto [key, value] = cut(joined, '=');
    if (key == "id") current = value;
    if (current.empty() || !contains(std::array{"id", "name", "type", "shares", "childnodes"}, key))
      refuse("{}: expected id=, name=, type=, shares= or childnodes=", place_of(file, line.number));
    if (root.empty()) root = current;
    nodes[current][std::string(key)] = value;
  }
  Tree tree;
  const auto add = [&](const auto& self, const std::string& id, const std::string& parent) -> void {
    const auto node = nodes.extract(id);
    if (!node) refuse("{}: node {} is missing, or has two parents", file, id);
    if (std::ranges::count(parent, '/') > std::ptrdiff_t{deepest}) refuse("{}: the tree may be {} deep", file, deepest);
    const std::string name = setting_or(node.mapped(), "name");
    check_object_name(name);
    tree.push_back({parent + name, parse_count(setting_or(node.mapped(), "shares", "0"))});
    const std::string children = setting_or(node.mapped(), "childnodes", "NONE");
    for (const std::string& child : split(upper(children) == "NONE" ? "" : children, ","))
      self(self, child, parent + name + "/");
  };
  add(add, root, "");
  if (!nodes.empty()) refuse("{}: node {} has no parent", file, nodes.begin()->first);
  return tree;
}

void replace_tree(Command& command, const std::string& text, const std::string& file) {
  store_tree(command, parse_tree(text, file));
  command.err("{} modified sharetree\n", command.who());
}

/// `/a/b` and `a/b` start below the root; a bare name may be anywhere.
std::string full_path(const Tree& tree, const std::string& path) {
  const auto named = std::ranges::find(tree, path, &TreeNode::own_name);
  if (named != tree.end()) return named->name;
  const Names parts = split(path, "/.");
  return parts.empty() ? tree[0].name : tree[0].name + "/" + join(parts, "/");
}

void set_nodes(Command& command, const Names& values) {
  Tree tree = tree_of(command.site());
  if (tree.empty()) tree = {{"Root", 1}};
  for (const std::string& item : split(values[0], ",")) {
    const TreeNode node{full_path(tree, std::string(cut(item, '=').first)), parse_count(cut(item, '=').second)};
    check_object_name(node.own_name());
    if (TreeNode* known = find_named(tree, node.name)) {
      *known = node;
      continue;
    }
    const auto parent = std::ranges::find_if(tree, [&](const TreeNode& each) { return node.is_child_of(each); });
    if (parent == tree.end()) refuse("Unable to locate {} in sharetree", node.parent());
    tree.insert(std::find_if(parent + 1, tree.end(),
                             [&](const TreeNode& each) { return !each.name.starts_with(node.parent()); }),
                node);
  }
  store_tree(command, tree);
  command.err("{} modified sharetree\n", command.who());
}

void act_on_nodes(Command& command, const std::string& paths, bool removes) {
  Tree tree = existing_tree(command);
  for (const std::string& path : split(paths, ",")) {
    const std::string name = full_path(existing_tree(command), path);
    const TreeNode* node = find_named(tree, name);
    if (node == nullptr) refuse("Unable to locate {} in sharetree", path);
    if (!removes) command.out("/{}={}\n", cut(name, '/').second, node->shares);
    if (removes)
      std::erase_if(tree, [&](const TreeNode& each) { return each.name == name || each.name.starts_with(name + "/"); });
  }
  if (removes) store_tree(command, tree);
}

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
  if (tickets == 0 && urgencies.empty() && number("weight_waiting_time") == 0 && site.order != JobOrder::weighted)
    return ranking;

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

std::vector<QconfAction> share_actions() {
  const auto from_file = [](Command& command, const Names& values) {
    replace_tree(command, command.file(values[0]), values[0]);
  };
  const auto from_editor = [](Command& command, const Names& /*values*/) {
    command.require_manager();
    const Tree tree = tree_of(command.site());
    replace_tree(command, edited(command, print_tree(command.site(), tree.empty() ? Tree{{"Root", 1}} : tree)),
                 "the edited file");
  };
  return {{"Astree:", from_file},
          {"Mstree:", from_file},
          {"astree", from_editor},
          {"mstree", from_editor},
          {"astnode:", set_nodes},
          {"mstnode:", set_nodes},
          {"sstnode:", [](Command& command, const Names& values) { act_on_nodes(command, values[0], false); }},
          {"dstnode:", [](Command& command, const Names& values) { act_on_nodes(command, values[0], true); }},
          {"sstree",
           [](Command& command, const Names& /*values*/) {
             command.out("{}", print_tree(command.site(), existing_tree(command)));
           }},
          {"sst",
           [](Command& command, const Names& /*values*/) {
             for (const TreeNode& node : existing_tree(command))
               command.out("{:{}}{}={}\n", "", 3 * std::ranges::count(node.name, '/'), node.own_name(), node.shares);
           }},
          {"dstree",
           [](Command& command, const Names& /*values*/) {
             store_tree(command, {});
             command.err("{} removed sharetree list\n", command.who());
           }},
          {"clearusage", [](Command& command, const Names& /*values*/) {
             command.require_manager();
             command.backend.apply(event::ForgetUse{});
           }}};
}

}  // namespace oneq::sge
