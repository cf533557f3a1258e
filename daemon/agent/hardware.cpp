#include "daemon/agent/hardware.hpp"

#include <hwloc.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <array>
#include <filesystem>
#include <memory>

#include "base/system.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

/// The CPU features that decide whether a program runs at all.
constexpr std::array notable_features{"sse4_2", "avx", "avx2", "avx512f", "amx_tile", "fma", "asimd", "sve", "sve2"};

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Topology load_topology() {
  hwloc_topology_t made = nullptr;
  if (hwloc_topology_init(&made) != 0) fail("cannot detect the hardware");
  Topology topology(made, hwloc_topology_destroy);
  if (hwloc_topology_load(made) != 0) fail("cannot detect the hardware");
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> own(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (hwloc_get_cpubind(made, own.get(), HWLOC_CPUBIND_PROCESS) == 0) hwloc_topology_restrict(made, own.get(), 0);
  return topology;
}

std::uint32_t ancestor(const Topology& topology, hwloc_obj_type_t type, hwloc_obj_t object) {
  const hwloc_obj* found = hwloc_get_ancestor_obj_by_type(topology.get(), type, object);
  return found != nullptr ? found->logical_index : 0;
}

std::vector<Core> cores_of(const Topology& topology) {
  const int depth = hwloc_get_type_or_below_depth(topology.get(), HWLOC_OBJ_CORE);
  std::map<std::array<std::uint32_t, 3>, std::uint32_t> domains;
  std::vector<Core> cores;
  for (hwloc_obj_t object = nullptr;
       (object = hwloc_get_next_obj_by_depth(topology.get(), depth, object)) != nullptr;) {
    Core& core = cores.emplace_back(Core{ancestor(topology, HWLOC_OBJ_PACKAGE, object)});
    const std::array sharing{core.socket, static_cast<std::uint32_t>(hwloc_bitmap_first(object->nodeset)),
                             ancestor(topology, HWLOC_OBJ_L3CACHE, object)};
    core.domain = domains.try_emplace(sharing, domains.size()).first->second;
    for (int thread = -1; (thread = hwloc_bitmap_next(object->cpuset, thread)) >= 0;) {
      core.threads |= IndexSet::of(thread);
    }
  }
  return cores;
}

/// The first value of each `name: value` line of a file in /proc.
Settings fields_of(const char* path) {
  Settings fields;
  for (const std::string& line : split(read_file(path), "\n")) {
    fields.emplace(trim(cut(line, ':').first), trim(cut(line, ':').second));
  }
  return fields;
}

std::uint32_t clock_mhz(const Topology& topology, const Settings& cpu) {
  unsigned count = 0;
  hwloc_info_s* infos = nullptr;
  const int best_kind = hwloc_cpukinds_get_nr(topology.get(), 0) - 1;
  if (best_kind >= 0) hwloc_cpukinds_get_info(topology.get(), best_kind, nullptr, nullptr, &count, &infos, 0);
  Settings facts;
  for (unsigned at = 0; at < count; ++at) facts[infos[at].name] = infos[at].value;
  // hwloc reads cpufreq, which virtual machines lack.
  const std::string mhz =
      setting_or(facts, "FrequencyBaseMHz", setting_or(facts, "FrequencyMaxMHz", setting_or(cpu, "cpu MHz")));
  return static_cast<std::uint32_t>(std::strtoul(mhz.c_str(), nullptr, 10));
}

std::uint32_t count_gpus() {
  std::error_code none_installed;
  const std::filesystem::directory_iterator devices("/proc/driver/nvidia/gpus", none_installed);
  return static_cast<std::uint32_t>(std::distance(devices, {}));
}

Amount bytes_in(const Settings& memory, std::string_view field) {
  return std::strtod(setting_or(memory, field).c_str(), nullptr) * kibibyte;
}

}  // namespace

Hardware detect_hardware() {
  const Topology topology = load_topology();
  const Settings cpu = fields_of("/proc/cpuinfo");
  utsname system{};
  ::uname(&system);
  Hardware hardware{.cores = cores_of(topology),
                    .memory = static_cast<Amount>(hwloc_get_root_obj(topology.get())->total_memory),
                    .swap = bytes_in(fields_of("/proc/meminfo"), "SwapTotal"),
                    .mhz = clock_mhz(topology, cpu),
                    .gpus = count_gpus(),
                    .architecture = system.machine,
                    .system = fmt::format("{} {}", system.sysname, system.release)};
  for (const std::string& feature : split(setting_or(cpu, "flags", setting_or(cpu, "Features")), " ")) {
    if (contains(notable_features, feature)) hardware.properties.push_back(feature);
  }
  return hardware;
}

Amounts measure_load() {
  const Settings memory = fields_of("/proc/meminfo");
  Amounts load{{"mem_free", bytes_in(memory, "MemAvailable")}, {"swap_free", bytes_in(memory, "SwapFree")}};
  load["mem_used"] = bytes_in(memory, "MemTotal") - load["mem_free"];
  load["swap_used"] = bytes_in(memory, "SwapTotal") - load["swap_free"];
  load["virtual_free"] = load["mem_free"] + load["swap_free"];
  load["virtual_used"] = load["mem_used"] + load["swap_used"];
  std::array<double, 3> averages{};
  ::getloadavg(averages.data(), averages.size());
  for (const auto& [name, at] : {std::pair("load_short", 0), {"load_medium", 1}, {"load_avg", 1}, {"load_long", 2}}) {
    load[name] = averages.at(at);
    load[std::string("np_") + name] = averages.at(at) / ::get_nprocs();
  }
  return load;
}

}  // namespace oneq
