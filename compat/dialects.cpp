#include "compat/dialects.hpp"

#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {

Dialect parse_dialect(std::string_view name) {
  const DialectFacts* found = find_named(dialects, lower(name));
  if (found == nullptr) refuse("\"{}\" is not a dialect; those are {}", name, join(names_of(dialects), ", "));
  return found->dialect;
}

void Candidates::narrow(const std::function<bool(Dialect)>& fits, std::string_view reason) {
  if (left_.size() == 1) return;
  std::vector<Dialect> fitting;
  std::ranges::copy_if(left_, std::back_inserter(fitting), fits);
  if (fitting.empty() || fitting.size() == left_.size()) return;
  left_ = std::move(fitting);
  reasons_.append(reasons_.empty() ? "" : ", and ").append(reason);
}

void Candidates::prefer(std::optional<Dialect> dialect, std::string_view reason) {
  narrow([&](Dialect each) { return each == dialect; }, reason);
}

Dialect Candidates::settle(bool sge_root_set, const std::function<std::optional<Dialect>()>& server_default) {
  if (sge_root_set) prefer(Dialect::sge, "SGE_ROOT is set");
  if (left_.size() > 1) prefer(server_default(), "it is the server's default");
  prefer(left_.front(), "nothing else decides");
  return left_.front();
}

}  // namespace oneq
