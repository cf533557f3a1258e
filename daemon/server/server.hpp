#pragma once

#include <functional>
#include <optional>

#include "base/home.hpp"
#include "model/units.hpp"

namespace oneq {

/// What is left out stays as the home has it.
struct ServerOptions {
  std::optional<Dialect> dialect;
  std::optional<std::string> server_name;
  std::optional<std::string> nodes_file;
  std::optional<std::string> listen;
  /// The status page's address, and the further host names by which browsers know it.
  std::optional<std::string> web;
  std::optional<std::string> web_names;
  /// Whether a new cluster gets this machine as a node.
  bool runs_jobs = true;
};

/// Serves until it is told to stop. `on_ready` is called once jobs can be submitted and can run.
void run_server(const Home& home, const ServerOptions& options, const std::function<void()>& on_ready);

}  // namespace oneq
