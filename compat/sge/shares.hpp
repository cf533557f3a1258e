// Grid Engine's tickets and urgency, as weights of the one ranking.
#pragma once

#include "compat/sge/qconf.hpp"

namespace oneq::sge {

/// From the scheduler's configuration, the users' and projects' shares, the share tree and the complexes' urgencies.
Ranking derive_ranking(const Site& site);

/// For the share tree, and `-clearusage`.
std::vector<QconfAction> share_actions();

}  // namespace oneq::sge
