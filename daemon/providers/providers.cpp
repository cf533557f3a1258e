#include "daemon/providers/providers.hpp"

#include "compat/phrases.hpp"
#include "daemon/io/log.hpp"
#include "db/providers.hpp"

namespace oneq {

using namespace std::chrono_literals;

Providers::Providers(Loop& loop, Backend& backend, Keeper::Turn turn)
    : loop_(loop), backend_(backend), turn_(std::move(turn)), review_(loop, [this] { turn_([&] { review(); }); }) {}

void Providers::reconfigure() {
  catalogue_.reset();
  const std::vector<Provider> providers = ProviderBook(backend_.store()).all();
  std::erase_if(keepers_,
                [&](const auto& keeper) { return std::ranges::count(providers, keeper.first, &Provider::tag) == 0; });
  for (const Provider& provider : providers) {
    keepers_.try_emplace(provider.tag, loop_, backend_, provider, [this](const std::function<void()>& action) {
      review_soon();
      turn_(action);
    });
  }
  review_soon();
}

void Providers::after_commit(const Settings& orders, bool jobs_changed) {
  for (auto& [tag, keeper] : keepers_) {
    for (const auto& [agent, frames] : orders) keeper.note_work(agent);
    keeper.start_calls();
  }
  const bool is_reconfigured = std::exchange(revision_, backend_.state().revision) != backend_.state().revision;
  if (is_reconfigured) catalogue_.reset();
  if (is_reconfigured || jobs_changed) review_soon();
}

void Providers::after_roll_back() {
  catalogue_.reset();
  for (auto& [tag, keeper] : keepers_) keeper.forget_planned_calls();
  review_is_near_ = false;
  rested_ = Clock::now() + 5s;
  review_soon();
}

void Providers::review_soon() {
  if (keepers_.empty() || std::exchange(review_is_near_, true)) return;
  review_.fire_in(std::max(std::chrono::ceil<Milliseconds>(rested_ - Clock::now()), 0ms));
}

void Providers::review() {
  const Clock::time_point began = Clock::now();
  const Time now = current_time();
  review_is_near_ = false;
  ProviderBook book(backend_.store());
  std::vector<Provider> providers = book.all();
  std::erase_if(providers, [&](const Provider& provider) { return !keepers_.contains(provider.tag); });
  for (Provider& provider : providers) keepers_.at(provider.tag).follow(provider, now);
  try {
    survey_ = surveyor_.survey(backend_.state(), providers, now);
  } catch (const Refusal& refusal) {
    log_problem("no nodes are ordered, as the configuration would refuse them: {}", refusal.what());
    survey_ = {};
  }

  // Time alone can let a waiting job start, as when its choice of a node set lapses.
  Time due = survey_.saw_waiting_jobs ? now + 60s : never;
  for (Provider& provider : providers) {
    Keeper& keeper = keepers_.at(provider.tag);
    if (provider.removed && provider.leases.empty() && !provider.awaits_list && !keeper.is_calling()) {
      log("provider {} has been removed", provider.name);
      book.erase(provider);
      keepers_.erase(provider.tag);
      continue;
    }
    due = std::min(due, keeper.act(provider, survey_, now).value_or(never));
    book.put(provider);
  }
  catalogue_.reset();
  rested_ = Clock::now() + std::max<Clock::duration>(19 * (Clock::now() - began), 200ms);
  if (!survey_.is_complete) return review_soon();
  if (due != never && !keepers_.empty())
    review_.fire_in(std::max(due - now, std::chrono::ceil<Milliseconds>(rested_ - Clock::now())));
}

std::optional<std::string> Providers::supply_for(const Demand& demand) {
  if (keepers_.empty()) return std::nullopt;
  const Time now = current_time();
  if (!catalogue_) catalogue_.emplace(backend_, now);
  Names outlooks;
  for (const std::string& name : catalogue_->suppliers_of(demand)) {
    const auto provider = std::ranges::find(catalogue_->providers(), name, &Provider::name);
    outlooks.push_back(outlook(*provider, now));
  }
  return outlooks.empty() ? std::nullopt : std::optional(join(outlooks, "; "));
}

std::string Providers::outlook(const Provider& provider, Time now) const {
  const std::string& name = provider.name;
  if (const std::uint32_t coming = provider.count(Lease::Phase::coming); coming > 0) {
    const std::string& remark = std::ranges::find(provider.leases, Lease::Phase::coming, &Lease::phase)->remark;
    return fmt::format("nodes are on their way: provider {} has {} on order{}", name, coming,
                       remark.empty() ? "" : " (" + remark + ")");
  }
  if (provider.paused)
    return fmt::format("provider {0} has nodes for it, but is paused; `oneq provider resume {0}` ends that", name);
  if (provider.headroom() == 0)
    return fmt::format("provider {} is at its ceiling of {}", name, counted_noun(provider.terms.max_nodes, "node"));
  if (!provider.obstacle.empty())
    return fmt::format("provider {} will order nodes for it, but for now {}", name, provider.obstacle);
  if (provider.failures > 0 || (!provider.error.empty() && now < provider.error_at + 2min))
    return fmt::format("provider {} has nodes for it, and will try again; `oneq provider list` shows what failed",
                       name);
  if (review_is_near_ || survey_.wishes.contains(name))
    return fmt::format("nodes are on their way: provider {} is about to order them", name);
  return fmt::format("provider {} has nodes for it, but with them a limit or other jobs would still hold it back",
                     name);
}

}  // namespace oneq
