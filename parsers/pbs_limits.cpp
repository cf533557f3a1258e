#include "parsers/pbs_limits.hpp"

#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {

std::string EntityLimit::text() const {
  const char* unnamed = kind == 'o' ? "PBS_ALL" : "PBS_GENERIC";
  return fmt::format("[{}:{}={}]", kind, name.empty() ? unnamed : name, value);
}

std::vector<EntityLimit> parse_entity_limits(std::string_view text) {
  std::vector<EntityLimit> limits;
  for (const std::string& item : split(join(split(text, " \t"), ""), ",")) {
    const bool is_bracketed = item.size() > 2 && item.starts_with('[') && item.ends_with(']');
    const auto [kind, rest] = cut(is_bracketed ? std::string_view(item).substr(1, item.size() - 2) : "", ':');
    const auto [name, value] = cut(rest, '=');
    if (!contains(std::array{"u", "g", "p", "o"}, kind) || name.empty() || value.empty() ||
        (kind == "o") != (name == "PBS_ALL"))
      refuse("\"{}\" is not of the form [u:name=N], [g:PBS_GENERIC=N], [p:name=N] or [o:PBS_ALL=N]", item);
    EntityLimit limit{kind[0], std::string(name == "PBS_ALL" || name == "PBS_GENERIC" ? "" : name), std::string(value)};
    std::erase_if(limits,
                  [&](const EntityLimit& earlier) { return earlier.kind == limit.kind && earlier.name == limit.name; });
    limits.push_back(std::move(limit));
  }
  return limits;
}

}  // namespace oneq
