#include "encoding/model_fields.hpp"

namespace oneq {

ONEQ_ENCODED(Site)
ONEQ_ENCODED(Node)
ONEQ_ENCODED(Job)
ONEQ_ENCODED(Description)
ONEQ_ENCODED(Token)
ONEQ_ENCODED(Member)
ONEQ_ENCODED(Dossier)
ONEQ_ENCODED(Run)
ONEQ_ENCODED(Workload)
ONEQ_ENCODED(PastUses)
ONEQ_ENCODED(Settings)

}  // namespace oneq
