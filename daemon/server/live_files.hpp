#pragma once

#include "daemon/io/loop.hpp"
#include "daemon/server/cluster.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq {

/// The nodes file and maui.cfg: edits to them apply while the server runs, and changes to nodes are written back.
class LiveFiles {
 public:
  /// Calls `on_edit` a moment after either file has been saved.
  LiveFiles(Loop& loop, Cluster& cluster, std::function<void()> on_edit);

  /// Applies what was edited while the server was down, and refuses a file that is wrong.
  void start();
  /// Makes the nodes of a file given at start-up this machine's virtual nodes.
  void seed(const std::string& path);
  /// Applies both files. One that is wrong changes nothing, and becomes a problem to report.
  void reread();
  /// For after a commit: rewrites the nodes file unless somebody's edit of it is unfinished.
  void write_back();

 private:
  void watch_folders();
  void read_nodes();
  void read_policy();
  void report(const std::string& path, Names problems);
  void apply_difference(const std::vector<NodeEntry>& before, const std::vector<NodeEntry>& after,
                        event::Reconfigure change);
  [[nodiscard]] std::vector<NodeEntry> declared_nodes() const;

  Cluster& cluster_;
  const Home& home_;
  Timer settled_;
  int notifications_ = -1;
  std::optional<Watch> watch_;
  std::set<std::string> watched_names_;
  /// The nodes as the file was last known to declare them, to skip parsing it when nothing in it would change.
  std::optional<std::vector<NodeEntry>> written_;
};

}  // namespace oneq
