#include "daemon/providers/calls.hpp"

#include "db/providers.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {

ProviderCalls::ProviderCalls(Loop& loop, Store& store, const Provider& provider, Turn turn)
    : loop_(loop),
      store_(store),
      turn_(std::move(turn)),
      name_(provider.name),
      patience_(provider.terms.call_timeout) {}

void ProviderCalls::start_planned() {
  if (planned_.empty()) return;
  const std::optional<Provider> provider = ProviderBook(store_).find(name_);
  if (!provider) return forget_planned();
  for (const Call& call : std::exchange(planned_, {})) {
    try {
      Errand errand = call.errand(*provider);
      const std::uint64_t id = next_id_++;
      running_.try_emplace(id, loop_, ProgramRun::Request{std::move(errand.words), std::move(errand.input), patience_},
                           [this, id, call](const ProgramRun::Result& result) {
                             running_.erase(id);
                             turn_([&] { finish(call, result); });
                           });
    } catch (const std::runtime_error& error) {
      turn_([&] { finish(call, {.failure = error.what()}); });
    }
  }
}

void ProviderCalls::finish(const Call& call, const ProgramRun::Result& result) {
  ProviderBook book(store_);
  std::optional<Provider> provider = book.find(name_);
  if (!provider) return;
  const Time now = current_time();
  try {
    // A web service says in its answer what was wrong.
    const std::string said = one_line(cut(trim(result.output), '\n').first);
    if (!result.failure.empty())
      refuse("{}{}", result.failure, result.failure.ends_with(said) ? "" : "; it answered: " + said);
    if (result.output.size() >= max_excerpt_size) refuse("the answer is longer than the limit of 1 MB");
    if (call.on_success) call.on_success(*provider, result.output, now);
  } catch (const Refusal& refusal) {
    call.on_failure(*provider, refusal.what(), now);
  }
  book.put(*provider);
}

}  // namespace oneq
