#pragma once

// Grid Engine's resources: the stock ones, the site's, and what a request for each means in the one model.

#include <array>

#include "daemon/core/layout.hpp"
#include "model/job.hpp"

namespace oneq::sge {

inline constexpr std::array limit_names{"s_rt",   "h_rt",   "s_cpu",   "h_cpu",   "s_fsize", "h_fsize",
                                        "s_data", "h_data", "s_stack", "h_stack", "s_core",  "h_core",
                                        "s_rss",  "h_rss",  "s_vmem",  "h_vmem"};

const std::vector<Resource>& stock_complexes();
/// By name or shortcut: the site's definition, else the stock one. Null if there is neither.
const Resource* find_complex(const Site& site, std::string_view name);
/// What `qconf -sc` lists.
std::vector<Resource> all_complexes(const Site& site);

/// `a=1,b=2G`
Values parse_values(const Site& site, std::string_view text);
std::string print_values(const Site& site, const Values& values);

/// The name under which a queue keeps its limit of this name; empty if it is no limit.
std::string_view limit_key(std::string_view name);
/// The fact that a stock resource stands for; empty if none.
std::string_view fact_for(std::string_view name);
/// What a quota on this resource counts.
std::string counted_as(const Site& site, std::string_view name);
std::string quota_resource_name(const std::string& counted_name);

/// Gives the resources their full names, and times in seconds, as Grid Engine echoes them.
/// Of a name and its shortcut, the later in `order` wins.
void normalise_resources(const Site& site, Settings& resources, const Names& order = {});
Request make_request(const Layout& layout, const Description& description);
Condition queue_condition(const Site& site, std::string_view list);
/// `-l` as a filter on places, for listings.
Condition resource_filter(const Layout& layout, std::string_view list);

}  // namespace oneq::sge
