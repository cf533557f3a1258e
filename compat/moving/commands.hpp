// Understanding a site's files, and moving a site in and out.
#pragma once

#include "compat/command.hpp"

namespace oneq::moving {

/// Either of these marks a folder as a saved Grid Engine site.
inline constexpr std::array grid_engine_marks{"/centry", "/schedconf"};
/// What is taken from any other folder.
inline constexpr std::array torque_home_files{"/nodes", "/server_priv/nodes", "/maui.cfg"};

// These run in the server.
/// The operands are the paths that were named, and each file in or under them has been supplied.
void import_site(Command& command, const Options& options);
void export_site(Command& command, const Options& options);

struct Checked {
  Names problems;
  Names without_effect;
  /// What the file refers to and does not define.
  Names assumed;
};

Names checkable_kinds();
Checked check_file(const std::string& kind, const std::string& name, const std::string& text);

}  // namespace oneq::moving
