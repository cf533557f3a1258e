#include "daemon/providers/ganglia.hpp"

#include <zlib.h>

#include <boost/asio/ip/tcp.hpp>
#include <pugixml.hpp>

#include "base/system.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq {
namespace {

namespace ip = boost::asio::ip;

constexpr std::size_t most_bytes = 256U << 20U;
constexpr Seconds patience{20};

/// `read` fills a block, and says how far.
template <class Read>
std::string gather(const Read& read) {
  std::string text;
  std::array<char, 1U << 16U> block;
  for (std::int64_t size = 0; (size = read(block.data(), block.size())) > 0;) {
    text.append(block.data(), static_cast<std::size_t>(size));
    if (text.size() > most_bytes) refuse("the answer is longer than the limit of {} MB", most_bytes >> 20U);
  }
  return text;
}

/// zlib passes on what is not compressed, so this suits gmond with and without `gzip_output`.
std::string unpacked(const std::string& bytes) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzdopen(memory_file(bytes).release(), "r"), gzclose);
  return gather([&](char* block, std::size_t size) { return gzread(file.get(), block, size); });
}

bool is_alive(const pugi::xml_node& host) {
  if (const double longest_gap = host.attribute("TMAX").as_double(); longest_gap > 0)
    return host.attribute("TN").as_double() < 4 * longest_gap;
  return std::abs(host.parent().attribute("LOCALTIME").as_double() - host.attribute("REPORTED").as_double()) < 60;
}

MonitoredHost read_host(const pugi::xml_node& element) {
  MonitoredHost host{element.attribute("NAME").value(), element.attribute("IP").value(), is_alive(element)};
  boost::system::error_code error;
  host.address = ip::make_address(host.address, error).to_string();
  if (error) refuse("no address");
  // A host that has no name is listed under its address.
  if (host.name != host.address) check_node_name(host.name);
  for (const pugi::xml_node& metric : element.children("METRIC")) {
    static const Names wanted{"cpu_num", "cpu_speed", "load_one", "mem_free", "mem_total"};
    const std::string_view name = metric.attribute("NAME").value();
    const double value = metric.attribute("VAL").as_double(-1);
    if (contains(wanted, name) && value >= 0 && value < 1e15) host.metrics[std::string(name)] = value;
  }
  return host;
}

}  // namespace

Monitored parse_ganglia(std::string xml) {
  // The library skips the DTD, and expands no entity that it declares.
  pugi::xml_document document;
  const pugi::xml_parse_result result = document.load_buffer_inplace(xml.data(), xml.size());
  if (!result) refuse("the answer is not Ganglia's XML: {} at byte {}", lower(result.description()), result.offset);
  if (!document.child("GANGLIA_XML")) refuse("the answer is XML, but not Ganglia's");
  Monitored monitored;
  ByName<MonitoredHost> hosts;
  for (const pugi::xpath_node& found : document.select_nodes("//CLUSTER/HOST")) {
    try {
      MonitoredHost host = read_host(found.node());
      // A host that has moved stays in its old cluster for a day.
      if (MonitoredHost& kept = hosts[host.name]; !kept.is_alive) kept = std::move(host);
    } catch (const Refusal&) {
      ++monitored.malformed;
    }
  }
  for (auto& [name, host] : hosts) monitored.hosts.push_back(std::move(host));
  return monitored;
}

Monitored ask_ganglia(const std::string& address) {
  const auto [host, port] = host_and_port(address);
  ip::tcp::iostream stream;
  stream.expires_after(patience);
  stream.connect(host, port);
  return at_place("Ganglia at " + address, [&] {
    const std::string bytes =
        gather([&](char* block, std::streamsize size) { return stream.read(block, size).gcount(); });
    if (stream.error() && stream.error() != boost::asio::error::eof) refuse("{}", stream.error().message());
    if (bytes.empty()) refuse("it sent nothing; its list of trusted hosts may lack this one");
    return parse_ganglia(unpacked(bytes));
  });
}

}  // namespace oneq
