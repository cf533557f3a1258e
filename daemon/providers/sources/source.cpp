#include "daemon/providers/sources/source.hpp"

#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {

const Source& source_of(std::string_view kind) {
  Names kinds;
  for (const Source* source : {&slurm_source, &opennebula_source, &command_source}) {
    if (source->name == kind) return *source;
    kinds.emplace_back(source->name);
  }
  refuse("\"{}\" is no kind of provider; the kinds are {}", one_line(kind), join(kinds, ", "));
}

bool is_named_by(const Provider& provider, std::string_view node) {
  constexpr std::size_t most_digits = 18;
  const std::string prefix = provider.node_name("");
  return node.starts_with(prefix) && is_number(node.substr(prefix.size())) &&
         node.size() <= prefix.size() + most_digits;
}

}  // namespace oneq
