// Puts each kind of site file into a rehearsal, setting by setting.
#pragma once

#include "compat/moving/findings.hpp"
#include "compat/moving/rehearsal.hpp"

namespace oneq::moving {

struct SiteFile {
  std::string name;
  std::string text;
};

struct Loading {
  Rehearsal& rehearsal;
  Findings& findings;
  /// New names for queues.
  Settings renames;
  /// Asked before a queue or a resource is defined. False leaves the one that exists as it is.
  std::function<bool(std::string_view kind, const std::string& name)> may_define =
      [](std::string_view, const std::string&) { return true; };
  /// The file stands alone, so what it refers to is taken to exist.
  bool is_lenient = false;
  std::uint64_t next_job = 0;

  [[nodiscard]] std::string queue_name(std::string_view written) const { return setting_or(renames, written, written); }
};

void load_nodes(Loading& loading, const SiteFile& file);
void load_maui(Loading& loading, const SiteFile& file);
void load_qmgr(Loading& loading, const SiteFile& file);

void load_complexes(Loading& loading, const SiteFile& file);
void load_quotas(Loading& loading, const SiteFile& file);
/// `kind` is as `qconf -aattr` names it. The files may refer to one another.
void load_objects(Loading& loading, std::string_view kind, const std::vector<SiteFile>& files);
/// The folder that `save_sge_config.sh` writes, by the paths inside it.
void load_grid_engine_site(Loading& loading, const ByName<SiteFile>& files);

}  // namespace oneq::moving
