#include "daemon/core/backlog.hpp"

#include <cmath>

namespace oneq {

Backlog::Parties Backlog::parties_of(const Demand& demand) {
  return {demand.owner, demand.group, demand.account, demand.project, demand.queue, demand.service};
}

double log_length(double seconds) { return std::log2(std::max(seconds, 10.0)); }

Backlog::Ticket Backlog::add(const std::shared_ptr<const Demand>& demand, const JobClass::Member& member) {
  const auto claimant = claimants_.try_emplace(parties_of(*demand)).first;
  if (claimant->second.pace == nullptr) claimant->second.pace = &paces_[demand->owner];
  const auto [job_class, is_new] = claimant->second.classes.try_emplace(demand);
  std::set<JobClass::Member>& members = job_class->second.members;
  if (is_new) job_class->second.unserved_since = member.ready_since;
  class_count_ += is_new ? 1 : 0;
  if (const auto place = members.insert(members.end(), member); place == members.begin())
    claimant->second.note_change(demand);
  return {claimant, job_class};
}

void Backlog::remove(const Ticket& ticket, std::uint64_t order) {
  Claimant& claimant = ticket.claimant->second;
  std::set<JobClass::Member>& members = ticket.job_class->second.members;
  if (members.begin()->order == order) claimant.note_change(ticket.job_class->first);
  members.erase({.order = order});
  if (!members.empty()) return;
  --class_count_;
  claimant.classes.erase(ticket.job_class);
  if (claimant.classes.empty()) claimants_.erase(ticket.claimant);
}

void Backlog::note_start(const Ticket& ticket, Time now) {
  ticket.job_class->second.unserved_since = now;
  Pace& pace = paces_[ticket.job_class->first->owner];
  if (pace.ready_tasks <= Pace::crowd) return;
  lead_ += Pace::aging;
  pace.turn = clock(now);
}

void Backlog::note_end(const std::string& user, Seconds ran) {
  std::optional<double>& average = paces_[user].run_length;
  const double length = log_length(in_seconds(ran));
  average = (average.value_or(length) + length) / 2;
}

const JobClass* Backlog::find_class(const std::shared_ptr<const Demand>& demand) const {
  const Claimant* claimant = find_in(claimants_, parties_of(*demand));
  return claimant != nullptr ? find_in(claimant->classes, demand) : nullptr;
}

}  // namespace oneq
