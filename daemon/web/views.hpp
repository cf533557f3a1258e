// What the status page fetches, as JSON. None of it has a job's script, arguments or environment.
#pragma once

#include "compat/command.hpp"
#include "daemon/web/http.hpp"
#include "daemon/web/use_history.hpp"

namespace oneq {

std::string summary_view(Backend& backend, const Census& census, const UseHistory& history, const Settings& query);
WebWork nodes_view(Backend& backend);
/// A page of the jobs that match `search` and `state`, beginning at `from`.
WebWork jobs_view(Backend& backend, const Settings& query);
WebAnswer job_view(Backend& backend, const Settings& query);

}  // namespace oneq
