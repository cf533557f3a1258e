// `qconf`'s flags for the share tree, and `-clearusage`.
#include "compat/resources.hpp"
#include "compat/sge/qconf.hpp"
#include "compat/sge/shares.hpp"

namespace oneq::sge {
namespace {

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

Tree parse_tree(const std::string& text, std::string_view file) {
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

void replace_tree(Command& command, const std::string& text, std::string_view file) {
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
    if (removes) {
      std::erase_if(tree, [&](const TreeNode& each) { return each.name == name || each.name.starts_with(name + "/"); });
    } else {
      command.out("/{}={}\n", cut(name, '/').second, node->shares);
    }
  }
  if (removes) store_tree(command, tree);
}

}  // namespace

std::vector<QconfAction> share_actions() {
  const auto from_file = [](Command& command, const Names& values) {
    replace_tree(command, command.file(values[0]), values[0]);
  };
  const auto from_editor = [](Command& command, const Names& /*values*/) {
    command.require_manager();
    const Tree tree = tree_of(command.site());
    replace_tree(command, edited(command, print_tree(command.site(), tree.empty() ? Tree{{"Root", 1}} : tree)),
                 edited_file);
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
