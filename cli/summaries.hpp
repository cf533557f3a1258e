// What the man pages and `--help` say that each command is for.
#pragma once

#include <string_view>

namespace oneq {

std::string_view summary_of(std::string_view command);

}  // namespace oneq
