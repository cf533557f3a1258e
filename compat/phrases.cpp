#include "compat/phrases.hpp"

#include "model/names.hpp"
#include "parsers/requests.hpp"

namespace oneq {

std::string describe_place(const Chunk& chunk) {
  Condition stated = chunk.where;
  std::erase_if(stated.operands, [](const Condition& each) { return each.kind == Condition::Kind::within_limit; });
  return describe(stated);
}

std::string describe_end(const Run& run) {
  const Outcome& outcome = run.outcome;
  using Cause = Outcome::Cause;
  static const std::map<Cause, std::string_view> causes{{Cause::over_walltime, "was ended for passing its walltime"},
                                                        {Cause::over_cpu_time, "was ended for passing its CPU time"},
                                                        {Cause::over_memory, "was ended for passing its memory limit"},
                                                        {Cause::not_started, "could not start"},
                                                        {Cause::node_failed, "could not start"},
                                                        {Cause::prologue_failed, "could not start"},
                                                        {Cause::lost, "was lost"}};
  std::string text = outcome.signal != 0 ? "was ended by " + signal_name(outcome.signal)
                                         : fmt::format("exited with status {}", outcome.exit_code);
  if (const auto* cause = find_in(causes, outcome.cause)) text = *cause;
  if (run.sequel == Sequel::cancel) text = "was deleted and " + text;
  return outcome.message.empty() ? text : text + ": " + outcome.message;
}

std::string describe_allocation(const Allocation& allocation) {
  ByName<std::uint64_t> slots;
  for (const Share& share : allocation.shares) slots[share.host] += share.slots.size();
  Names parts;
  for (const std::string& host : allocation.hosts())
    parts.push_back(fmt::format("{} ({})", host, counted_noun(slots[host], "slot")));
  return list_some(parts);
}

std::string counted_noun(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace oneq
