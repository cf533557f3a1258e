#include "daemon/server/live_files.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <filesystem>

#include "daemon/io/log.hpp"
#include "encoding/encoding.hpp"
#include "parsers/maui.hpp"

namespace oneq {
namespace {

/// The nodes file as it was last read or written.
constexpr std::string_view nodes_fact = "nodes file";
/// Editors save in several steps.
constexpr Milliseconds settling_time{50};

/// Changes only what differs between two versions of a line, so that what `qmgr` did meanwhile stays.
void merge(Declaration& current, const Declaration& before, const Declaration& after) {
  if (current == before) {
    current = after;
    return;
  }
  if (after.slots != before.slots) current.slots = after.slots;
  if (after.gpus != before.gpus) current.gpus = after.gpus;
  std::erase_if(current.properties, [&](const std::string& property) {
    return contains(before.properties, property) && !contains(after.properties, property);
  });
  for (const std::string& property : after.properties) {
    if (!contains(before.properties, property)) add_once(current.properties, property);
  }
}

std::vector<NodeEntry> parse_some_nodes(const std::string& text, const std::string& path) {
  std::vector<NodeEntry> entries = parse_nodes_file(text, path);
  if (entries.empty()) refuse("{}:1: the file names no nodes", path);
  return entries;
}

}  // namespace

LiveFiles::LiveFiles(Loop& loop, Cluster& cluster, std::function<void()> on_edit)
    : cluster_(cluster),
      home_(cluster.home()),
      settled_(loop, std::move(on_edit)),
      notifications_(::inotify_init1(IN_CLOEXEC)) {
  if (notifications_ < 0) fail("cannot watch the nodes file");
  watch_.emplace(loop, Descriptor(notifications_), [this](int descriptor) {
    alignas(inotify_event) std::array<char, 4096> block;
    for (ssize_t size = 0; (size = ::read(descriptor, block.data(), block.size())) > 0;) {
      for (ssize_t at = 0; at < size;) {
        const auto* change = reinterpret_cast<const inotify_event*>(block.data() + at);
        if (change->len == 0 || watched_names_.contains(change->name)) settled_.fire_in(settling_time);
        at += static_cast<ssize_t>(sizeof(inotify_event) + change->len);
      }
    }
  });
  watch_folders();
}

void LiveFiles::watch_folders() {
  for (const std::filesystem::path file : {home_.nodes_file(), home_.maui_file()}) {
    // A site may link to the file in its old place.
    std::error_code unreadable;
    for (const std::filesystem::path& path : {file, std::filesystem::weakly_canonical(file, unreadable)}) {
      watched_names_.insert(path.filename());
      ::inotify_add_watch(notifications_, path.parent_path().c_str(), IN_CLOSE_WRITE | IN_MOVE | IN_CREATE | IN_DELETE);
    }
  }
}

void LiveFiles::start() {
  if (::access(home_.nodes_file().c_str(), F_OK) != 0) {
    replace_file(home_.nodes_file(), cluster_.store().fact(nodes_fact).value_or(""));
  }
  read_nodes();
  read_policy();
  cluster_.nodes_changed = true;
}

void LiveFiles::seed(const std::string& path) {
  const std::string text = read_file(path);
  const std::vector<NodeEntry> entries = parse_some_nodes(text, path);
  Site site = cluster_.state().site;
  const std::vector<NodeEntry> before = parse_nodes_file(std::exchange(site.seed_nodes, text), path);
  site.virtual_nodes = names_of(entries);
  const bool is_first = cluster_.state().machines.empty();
  apply_difference(before, entries, {.site = std::move(site)});
  if (is_first) replace_file(home_.nodes_file(), text);
}

void LiveFiles::reread() {
  watch_folders();
  for (const auto& [path, read] :
       {std::pair(home_.nodes_file(), &LiveFiles::read_nodes), {home_.maui_file(), &LiveFiles::read_policy}}) {
    try {
      (this->*read)();
    } catch (const StoreError&) {
      throw;
    } catch (const std::runtime_error& error) {
      report(path, {fmt::format("{} (this edit has not been applied)", error.what())});
    }
  }
}

void LiveFiles::report(const std::string& path, Names problems) {
  Names& known = cluster_.file_problems[path];
  if (problems != known) std::ranges::for_each(problems, log_problem_line);
  known = std::move(problems);
}

void LiveFiles::read_nodes() {
  const std::string path = home_.nodes_file();
  const std::string text = read_file(path);
  const std::string last = cluster_.store().fact(nodes_fact).value_or("");
  if (text != last) {
    const bool may_be_empty = cluster_.state().machines.empty();
    apply_difference(parse_nodes_file(last, path),
                     may_be_empty ? parse_nodes_file(text, path) : parse_some_nodes(text, path), {});
    cluster_.store().put_fact(nodes_fact, text);
    written_.reset();
  }
  // What qmgr changed while the file was wrong has yet to be written.
  if (!cluster_.file_problems[path].empty() || !written_) cluster_.nodes_changed = true;
  report(path, {});
}

void LiveFiles::apply_difference(const std::vector<NodeEntry>& before, const std::vector<NodeEntry>& after,
                                 event::Reconfigure change) {
  const State& state = cluster_.state();
  ByName<const Declaration*> earlier;
  for (const NodeEntry& entry : before) earlier[lower(entry.name)] = &entry.declared;
  for (const NodeEntry& entry : after) {
    const auto old = earlier.extract(lower(entry.name));
    if (old && *old.mapped() == entry.declared) continue;
    const std::optional<NodeId> id = state.node_names.find_exact(entry.name);
    Node& node = change.nodes.emplace_back(id ? state.machines.at(*id).node : Node{.name = entry.name});
    if (!id || node.leaving) node.declared = entry.declared;
    merge(node.declared, old ? *old.mapped() : Declaration{.slots = 0}, entry.declared);
    node.leaving = false;
  }
  for (const auto& [name, declared] : earlier) {
    if (const auto id = state.node_names.find_exact(name)) change.removed.push_back(*id);
  }
  cluster_.apply(std::move(change));
}

void LiveFiles::read_policy() {
  const std::string path = home_.maui_file();
  MauiFile file = parse_maui(read_file_if_present(path).value_or(""), path);
  for (const auto& [name, tuning] : file.policy.nodes) {
    if (name.empty() || name == "global" || cluster_.state().find_machine(name) != nullptr) continue;
    file.unsupported.push_back(fmt::format("{}: NODECFG[{}] has no effect while there is no such node", path, name));
  }
  Site site = cluster_.state().site;
  site.policy = std::move(file.policy);
  if (encode(site) != encode(cluster_.state().site)) cluster_.apply(event::Reconfigure{.site = std::move(site)});
  report(path, std::move(file.unsupported));
}

std::vector<NodeEntry> LiveFiles::declared_nodes() const {
  std::vector<NodeEntry> entries;
  for (const auto& [id, machine] : cluster_.state().machines) {
    if (!machine.node.leaving) entries.push_back({machine.node.name, machine.node.declared});
  }
  return entries;
}

void LiveFiles::write_back() {
  if (!std::exchange(cluster_.nodes_changed, false)) return;
  const std::string path = home_.nodes_file();
  std::vector<NodeEntry> nodes = declared_nodes();
  const auto alike = [](const NodeEntry& left, const NodeEntry& right) {
    return left.name == right.name && left.declared == right.declared;
  };
  if (written_ && std::ranges::equal(nodes, *written_, alike)) return;
  written_.reset();
  try {
    const std::string last = cluster_.store().fact(nodes_fact).value_or("");
    // An edit that has not been applied goes first. Applying it leads here again.
    if (read_file_if_present(path) != last) return;
    if (const std::string text = rewrite_nodes_file(last, nodes); text != last) {
      // The file first: after a crash in between, reading it again changes nothing.
      replace_file(path, text);
      cluster_.store().put_fact(nodes_fact, text);
      cluster_.save_jobs();
      cluster_.store().commit();
    }
    written_ = std::move(nodes);
  } catch (const StoreError&) {
    throw;
  } catch (const std::runtime_error& error) {
    report(path, {error.what()});
  }
}

}  // namespace oneq
