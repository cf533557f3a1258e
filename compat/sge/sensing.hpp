#pragma once

#include "model/site.hpp"

namespace oneq::sge {

Seconds load_report_interval(const Site& site);
/// The programs for a host to run. With no host, those of the server's machine and of the nodes it stands in for.
Names load_sensors(const Site& site, const std::string& host);
/// Those of a sensor's readings that are values of defined resources.
Values sensed_values(const Site& site, const Settings& readings);

}  // namespace oneq::sge
