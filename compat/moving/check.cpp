#include "compat/moving/commands.hpp"
#include "compat/moving/loading.hpp"

namespace oneq::moving {
namespace {

using Loader = std::function<void(Loading&, const SiteFile&)>;

Loader object_loader(std::string_view kind) {
  return [kind](Loading& loading, const SiteFile& file) { load_objects(loading, kind, {file}); };
}

const ByName<Loader> loaders{{"nodes", load_nodes},
                             {"qmgr", load_qmgr},
                             {"maui", load_maui},
                             {"sge-queue", object_loader("queue")},
                             {"sge-pe", object_loader("pe")},
                             {"sge-hostgroup", object_loader("hostgroup")},
                             {"sge-complex", load_complexes},
                             {"sge-exechost", object_loader("exechost")},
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
