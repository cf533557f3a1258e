#pragma once

// From the resources that a PBS job names to the one request model.

#include "daemon/core/state.hpp"
#include "model/job.hpp"

namespace oneq::pbs {

/// Of a resource that PBS or the site knows; refuses any other.
ValueType resource_type(const Site& site, std::string_view name);
/// A built-in resource may be written in any case.
std::string resource_name(const Site& site, const std::string& written);
Value parse_resource(const Site& site, std::string_view name, std::string_view text);

/// Whether a resource belongs inside `select`, where a job has that.
bool is_for_chunks(const Site& site, std::string_view name);

Request make_request(const Layout& layout, const Description& description);

/// `qos`, and `advres` or `FLAGS:ADVRES:name`, as resources or in `-W x`.
std::string asked_service(const Description& description);
std::string asked_reservation(const State& state, const Description& description);

/// The job's resources as PBS lists them: tidied, and with the totals that follow from them.
Settings listed_resources(const Site& site, const Description& description, const Request& request, Dialect dialect);

/// What `select=` says of each chunk besides what it consumes.
struct ChunkShape {
  std::uint32_t ranks = 1;
  std::uint32_t threads = 1;
};
std::vector<ChunkShape> chunk_shapes(const Description& description, const Request& request);

/// Empty if the job does not ask for it.
std::optional<Amount> asked_amount(const Site& site, const Description& description, std::string_view name);

}  // namespace oneq::pbs
