// The VMs of one role of a OneFlow service. It grows by its cardinality, and shrinks by terminating chosen VMs, since
// lowering the cardinality would terminate the first ones, busy or not.
#include <boost/json.hpp>
#include <filesystem>
#include <pugixml.hpp>
#include <sstream>

#include "base/system.hpp"
#include "daemon/providers/sources/source.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/lines.hpp"

namespace oneq {
namespace {

namespace json = boost::json;

Settings settings_of(const Names& arguments) {
  Settings settings;
  for (const std::string& argument : arguments)
    settings[std::string(cut(argument, '=').first)] = cut(argument, '=').second;
  return settings;
}

/// Read at each call, so that it is in no backup and can be changed.
std::string credentials(const Settings& settings) {
  const std::string& path = settings.at("auth");
  const std::string text = read_file(path);
  check_encoding(text, path);
  std::string line(trim(cut(trim(without_byte_order_mark(text)), '\n').first));
  if (cut(line, ':').second.empty() || has_control_characters(line)) refuse("{} should hold USER:PASSWORD", path);
  return line;
}

Names check(const Names& arguments, const std::string& folder) {
  const std::string usual_auth = variable("ONE_AUTH");
  Settings settings{{"service", ""},
                    {"role", ""},
                    {"flow", "http://localhost:2474"},
                    {"rpc", "http://localhost:2633/RPC2"},
                    {"auth", usual_auth.empty() ? variable("HOME") + "/.one/one_auth" : usual_auth}};
  for (const auto& [key, value] : settings_of(arguments)) {
    if (!settings.contains(key)) refuse("OpenNebula's arguments are service=, role=, flow=, rpc= and auth=");
    settings[key] = value;
  }
  if (!is_number(settings["service"]) || settings["role"].empty())
    refuse("an OpenNebula provider needs its OneFlow service and role: -- service=ID role=NAME");
  for (const char* key : {"flow", "rpc"}) {
    std::string& url = settings[key];
    if ((!url.starts_with("http://") && !url.starts_with("https://")) || url.find('@') != std::string::npos)
      refuse("{}= takes an http or https URL with no password in it", key);
    if (url.ends_with('/')) url.pop_back();
  }
  settings["auth"] = (std::filesystem::path(folder) / settings["auth"]).lexically_normal();
  credentials(settings);
  return assignments_of(settings);
}

/// The options reach curl as a file on its input, because its command line is public.
Errand curl(const Settings& options) {
  Errand errand{{"curl", "--disable", "--silent", "--show-error", "--fail-with-body", "--globoff", "--config", "-"}};
  for (const auto& [name, value] : options) {
    const std::string escaped = replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
    errand.input += fmt::format("{} = \"{}\"\n", name, escaped);
  }
  return errand;
}

Settings to_service(const Settings& settings, std::string_view path) {
  return {{"url", fmt::format("{}/service/{}{}", settings.at("flow"), settings.at("service"), path)},
          {"user", credentials(settings)}};
}

Errand grow(const Provider& provider, std::size_t total) {
  const Settings settings = settings_of(provider.arguments);
  Settings options = to_service(settings, "/scale");
  options["header"] = "Content-Type: application/json";
  options["data-raw"] =
      json::serialize(json::object{{"role_name", settings.at("role")}, {"cardinality", total}, {"force", false}});
  return curl(options);
}

Errand list(const Provider& provider) { return curl(to_service(settings_of(provider.arguments), "")); }

/// Only a service that is RUNNING can be scaled.
std::string obstacle_in(std::size_t state) {
  // In the order of their numbers.
  static const Names states = split(
      "PENDING DEPLOYING RUNNING UNDEPLOYING WARNING DONE FAILED_UNDEPLOYING FAILED_DEPLOYING SCALING FAILED_SCALING "
      "COOLDOWN DEPLOYING_NETS UNDEPLOYING_NETS FAILED_DEPLOYING_NETS FAILED_UNDEPLOYING_NETS HOLD",
      " ");
  const std::string name = state < states.size() ? states[state] : std::to_string(state);
  if (name == "RUNNING") return "";
  return fmt::format("the service is in state {}{}", name, name.starts_with("FAILED") ? "; see `oneflow recover`" : "");
}

Listing read_role(const Provider& provider, const json::value& service, const json::object& role) {
  Listing listing{.obstacle = obstacle_in(service.at("state").to_number<std::size_t>())};
  const json::value* nodes = role.if_contains("nodes");
  for (const json::value& node : nodes != nullptr ? nodes->as_array() : json::array()) {
    const std::string id = std::to_string(node.at("deploy_id").to_number<std::uint32_t>());
    listing.machines.push_back({.node = provider.node_name(id), .handle = id, .remark = "VM " + id});
  }
  // Growing goes by the number of VMs, which must then never be below the cardinality.
  const auto cardinality = role.at("cardinality").to_number<std::size_t>();
  if (listing.obstacle.empty() && cardinality != listing.machines.size())
    listing.obstacle = fmt::format("the role has {} VMs but a cardinality of {}", listing.machines.size(), cardinality);
  return listing;
}

Listing read_list(const Provider& provider, const std::string& output) {
  const std::string name = settings_of(provider.arguments).at("role");
  try {
    const json::value service = json::parse(output).at("DOCUMENT").at("TEMPLATE").at("BODY");
    for (const json::value& role : service.at("roles").as_array()) {
      if (role.at("name").as_string() == name) return read_role(provider, service, role.as_object());
    }
  } catch (const std::exception&) {
    // Not quoted: a service's description may hold the VMs' token.
    refuse("OneFlow's answer is not the description of a service");
  }
  refuse("the service has no role {}", name);
}

Errand release(const Provider& provider, const Lease& lease) {
  const Settings settings = settings_of(provider.arguments);
  pugi::xml_document document;
  pugi::xml_node call = document.append_child("methodCall");
  call.append_child("methodName").text() = "one.vm.action";
  pugi::xml_node parameters = call.append_child("params");
  // Hard, because a guest may ignore the power button, and has nothing left to save.
  for (const auto& [type, value] :
       {std::pair("string", credentials(settings)), {"string", "terminate-hard"}, {"int", lease.handle}}) {
    parameters.append_child("param").append_child("value").append_child(type).text() = value.c_str();
  }
  std::ostringstream body;
  document.save(body, "", pugi::format_raw);
  return curl({{"url", settings.at("rpc")}, {"header", "Content-Type: text/xml"}, {"data-raw", body.str()}});
}

/// The answer is an array: whether it worked, and if not, why.
void read_release(const std::string& output) {
  pugi::xml_document document;
  document.load_buffer(output.data(), output.size());
  const pugi::xml_node worked = document.first_element_by_path("methodResponse/params/param/value/array/data/value");
  if (worked.child("boolean").text().as_bool()) return;
  const std::string_view why = worked.next_sibling().child_value("string");
  refuse("{}", why.empty() ? "the answer is not one of OpenNebula's" : one_line(why));
}

}  // namespace

const Source opennebula_source{.name = "opennebula",
                               .check = check,
                               .grow = grow,
                               .list = list,
                               .read_list = read_list,
                               .release = release,
                               .read_release = read_release};

}  // namespace oneq
