#pragma once

// The global configuration, those of single hosts and the scheduler's, which are kept among the site's options.

#include "model/site.hpp"
#include "parsers/lines.hpp"

namespace oneq::sge {

/// The host's own value, else the global one, else the default. "none" gives nothing.
std::string configured(const Site& site, std::string_view key, std::string_view host = {});

std::string scheduler_setting(const Site& site, std::string_view key);

/// `scope` is "global", a host's name, or `scheduler_scope`.
inline constexpr std::string_view scheduler_scope = "(scheduler)";
std::vector<Entry> show_configuration(const Site& site, std::string_view scope);
/// Returns the keys that were changed but have no effect.
Names set_configuration(Site& site, std::string_view scope, const std::vector<Entry>& entries);
/// Completes a global configuration: a key that is left out goes back to its usual value.
void add_usual_values(std::vector<Entry>& entries);
Names hosts_with_configuration(const Site& site);

}  // namespace oneq::sge
