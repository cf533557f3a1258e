#pragma once

#include "model/site.hpp"

namespace oneq::sge {

Seconds load_report_interval(const Site& site);
/// The programs that the global configuration and those of single hosts name.
Names load_sensors(const Site& site);
/// Those of a sensor's readings that are values of defined resources.
Values sensed_values(const Site& site, const Settings& readings);

}  // namespace oneq::sge
