#include "cli/monitored_hosts.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <boost/json.hpp>

#include "base/home.hpp"
#include "base/system.hpp"
#include "cli/answer.hpp"
#include "compat/json_text.hpp"
#include "daemon/providers/ganglia.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

namespace json = boost::json;

/// The state of each node, by its short name in lower case and by its address. Absent if there is no server.
std::optional<Settings> node_states() {
  if (!connect_to(Home::for_commands().socket())) return std::nullopt;
  const auto answer = answer_to(make_invocation("oneq nodes", {"--json"}));
  if (!answer) return std::nullopt;
  const json::value nodes = json::parse(*answer);
  Settings states;
  for (const json::value& node : nodes.as_array()) {
    states[lower(short_host(node.at("name").as_string()))] = node.at("state").as_string();
    states[std::string(node.at("address").as_string())] = node.at("state").as_string();
  }
  return states;
}

std::string membership(const MonitoredHost& host, const std::optional<Settings>& states) {
  if (!states) return "-";
  return setting_or(*states, lower(short_host(host.name)), setting_or(*states, host.address, "not joined"));
}

std::string figure(const MonitoredHost& host, std::string_view metric, int decimals = 0, Amount unit = 1) {
  const Amount* value = find_in(host.metrics, metric);
  return value != nullptr ? fmt::format("{:.{}f}", *value / unit, decimals) : "-";
}

void print_host_file(const std::vector<MonitoredHost>& hosts) {
  for (const MonitoredHost& host : hosts) {
    const Amount* cpus = find_in(host.metrics, "cpu_num");
    const Amount slots = std::max(cpus != nullptr ? *cpus : 1, 1.0);
    if (host.is_alive) fmt::print("{} slots={:.0f} # {}\n", host.address, slots, host.name);
  }
}

void print_hosts_as_json(const std::vector<MonitoredHost>& hosts, const std::optional<Settings>& states) {
  json::array listed;
  for (const MonitoredHost& host : hosts) {
    json::object entry{{"name", host.name}, {"address", host.address}, {"alive", host.is_alive}};
    if (states) entry["node"] = membership(host, states);
    for (const auto& [metric, value] : host.metrics) entry[metric] = value;
    listed.push_back(std::move(entry));
  }
  fmt::print("{}\n", json_text(listed));
}

void print_host_table(const std::vector<MonitoredHost>& hosts, const std::optional<Settings>& states) {
  std::size_t width = 4;
  for (const MonitoredHost& host : hosts) width = std::max(width, host.name.size());
  constexpr std::string_view row = "{1:{0}}  {2:15}  {3:7}  {4:>4}  {5:>5}  {6:>6}  {7:>7}  {8:>7}  {9}\n";
  fmt::print(row, width, "HOST", "ADDRESS", "GANGLIA", "CPUS", "MHZ", "LOAD", "FREE GB", "ALL GB", "NODE");
  for (const MonitoredHost& host : hosts) {
    fmt::print(row, width, host.name, host.address, host.is_alive ? "alive" : "dead", figure(host, "cpu_num"),
               figure(host, "cpu_speed"), figure(host, "load_one", 2), figure(host, "mem_free", 1, mebibyte),
               figure(host, "mem_total", 1, mebibyte), membership(host, states));
  }
}

}  // namespace

void print_monitored_hosts(const std::string& address, HostListing form) {
  const Monitored monitored = ask_ganglia(address);
  if (monitored.malformed > 0)
    fmt::print(stderr, "oneq: hosts left out for a malformed name or address: {}\n", monitored.malformed);
  if (form == HostListing::host_file) return print_host_file(monitored.hosts);
  if (form == HostListing::json) return print_hosts_as_json(monitored.hosts, node_states());
  print_host_table(monitored.hosts, node_states());
}

}  // namespace oneq
