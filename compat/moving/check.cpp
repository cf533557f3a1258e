#include "compat/moving/commands.hpp"
#include "compat/moving/loading.hpp"

namespace oneq::moving {
namespace {

template <const char* const& Kind>
void load_object(Loading& loading, const SiteFile& file) {
  load_objects(loading, Kind, {file});
}

constexpr const char* queue = "queue";
constexpr const char* environment = "pe";
constexpr const char* host_group = "hostgroup";
constexpr const char* host = "exechost";

const ByName<void (*)(Loading&, const SiteFile&)> loaders{{"nodes", load_nodes},
                                                          {"qmgr", load_qmgr},
                                                          {"maui", load_maui},
                                                          {"sge-queue", load_object<queue>},
                                                          {"sge-pe", load_object<environment>},
                                                          {"sge-hostgroup", load_object<host_group>},
                                                          {"sge-complex", load_complexes},
                                                          {"sge-exechost", load_object<host>},
                                                          {"sge-rqs", load_quotas}};

}  // namespace

Names checkable_kinds() {
  Names kinds;
  for (const auto& [kind, load] : loaders) kinds.push_back(kind);
  return kinds;
}

Checked check_file(const std::string& kind, const std::string& name, const std::string& text) {
  Rehearsal rehearsal(new_site(Dialect::torque, "localhost"), {});
  Findings findings;
  Loading loading{.rehearsal = rehearsal, .findings = findings, .is_lenient = true};
  loaders.at(kind)(loading, {name, text});
  Checked checked{.without_effect = std::move(findings.without_effect), .assumed = std::move(rehearsal.assumed)};
  for (const Names* problems : {&findings.malformed, &findings.refused}) {
    for (const std::string& problem : *problems) checked.problems.push_back(with_column(problem, name, text));
  }
  return checked;
}

}  // namespace oneq::moving
