#include "compat/pbs/admission.hpp"

#include "compat/explainer.hpp"
#include "compat/pbs/access.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/pbs/ids.hpp"
#include "compat/pbs/limits.hpp"
#include "compat/pbs/request.hpp"
#include "compat/reserving.hpp"
#include "compat/resources.hpp"
#include "compat/sge/admission.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

using Kind = Refusal::Kind;

Values ceilings_of(const Site& site, const Queue& queue) {
  Values ceilings;
  for (const auto& [name, limit] : queue.maximum) {
    // The rest are limits that only Grid Engine's jobs have.
    if (limit.value && !name.starts_with("h_") && !name.starts_with("s_")) ceilings[name] = *limit.value;
  }
  ceilings.insert(site.maximum.begin(), site.maximum.end());
  return ceilings;
}

void respell_resources(const Site& site, Description& description) {
  for (const auto& [written, text] : Settings(description.resources)) {
    const std::string name = resource_name(site, written);
    if (name == written) continue;
    description.resources.erase(written);
    description.resources[name] = text;
  }
}

/// Resources with their values. Of two with one name the first counts.
using Offers = std::vector<std::pair<std::string, std::string>>;

/// Adds those that go with what the job has, and marks them as defaults.
void offer_defaults(const Site& site, const Offers& offers, Description& description) {
  const auto has = [&](const char* name) { return description.resources.contains(name); };
  const bool has_tasks = description.extras.contains(extra::task_request);
  const bool shaped = has_tasks || has("nodes") || has("select") || has("procs") || has("ncpus");
  for (const auto& [name, text] : offers) {
    const bool is_shape = contains(std::array{"nodes", "select", "procs", "ncpus"}, name);
    const bool selects = has_tasks || has("select");
    const bool clashes = (is_shape && (shaped || selects)) || (selects && is_for_chunks(site, name)) ||
                         (name == "select" && (has("nodes") || has("ncpus") || has("mem"))) ||
                         (name == "place" && has("nodes")) || (name == "nodes" && has("place"));
    if (clashes || name == "nodect" || name == "procct") continue;
    if (description.resources.try_emplace(name, text).second)
      description.extras[std::string(extra::defaulted)] += name + ",";
  }
}

void add_defaults(const Site& site, const Queue& queue, Description& description) {
  Offers offers;
  const auto offer = [&](const std::string& name, const Value& value) {
    offers.emplace_back(name, print_value(value, resource_type(site, name), Notation::pbs));
  };
  if (queue.routes.value_or(false)) {
    for (const auto& [name, value] : queue.defaults) offer(name, value);
    return offer_defaults(site, offers, description);
  }
  for (const Values* defaults : {&queue.defaults, &site.defaults}) {
    for (const auto& [name, value] : *defaults) {
      // A queue's own neednodes decides which nodes the queue has.
      if (name != "neednodes" || !queue.defaults.contains(name)) offer(name, value);
    }
  }
  // A maximum of time stands in for a missing default. One of memory would reserve that much for every job.
  for (const auto& [name, value] : ceilings_of(site, queue)) {
    if (resource_type(site, name) == ValueType::duration) offer(name, value);
  }
  offer_defaults(site, offers, description);
}

std::optional<Amount> amount_of(const Site& site, const Proposal& job, const std::string& name) {
  const Request& request = job.demand.request;
  if (name == "nodect" || name == "nodes")
    return job.description.resources.contains("procs") ? 1 : request.least_pieces();
  if (name == "procct" || name == "ncpus") return request.least_slots();
  if (name == "mpiprocs") {
    const Settings listed = listed_resources(site, job.description, request, job.description.dialect);
    if (const std::string* ranks = find_in(listed, name)) return parse_real(*ranks);
  }
  Amount total = 0;
  for (const Chunk& chunk : request.chunks) {
    if (const Amount* each = find_in(chunk.consumes, name)) total += chunk.least * *each;
  }
  if (total > 0) return total;
  for (const Chunk& chunk : request.chunks) total += chunk.least * (name == "mem" ? chunk.memory : chunk.gpus);
  if ((name == "mem" || name == "gpus" || name == "ngpus") && total > 0 && !job.description.resources.contains(name))
    return total;
  return asked_amount(site, job.description, name);
}

void check_limits(const Site& site, const Queue& queue, Proposal& job) {
  const auto text = [&](const std::string& name, const Value& value) {
    return print_value(value, resource_type(site, name), Notation::pbs);
  };
  // Sites route by a string resource of their own, with one word as both its minimum and its maximum.
  const auto word = [&](const std::string& name, const Value& bound) {
    const Resource* own = find_resource(site, name);
    return own != nullptr && own->type == ValueType::text ? setting_or(job.description.resources, name, bound.text)
                                                          : bound.text;
  };
  for (const auto& [name, most] : ceilings_of(site, queue)) {
    const std::optional<Amount> amount = amount_of(site, job, name);
    const bool endless = amount == 0 && most.amount > 0 && resource_type(site, name) != ValueType::integer;
    if (amount > most.amount || endless || word(name, most) > most.text)
      refuse(Kind::impossible, "queue {} allows at most {}={}", queue.name, name, text(name, most));
    std::optional<Amount>& memory = job.demand.request.limits.memory;
    if ((name == "mem" || name == "vmem") && !memory) memory = most.amount;
  }
  for (const auto& [name, least] : queue.minimum) {
    const std::optional<Amount> amount = amount_of(site, job, name);
    if ((amount && *amount < least.amount) || word(name, least) < least.text)
      refuse(Kind::impossible, "queue {} takes only jobs with at least {}={}", queue.name, name, text(name, least));
  }
}

/// A job stays within one set of the nodes that have the same value, unless no set could ever hold it.
void group_nodes(const Site& site, const Queue& queue, Request& request) {
  const std::string key = queue.option("node_group_key", setting_or(site.options, "node_group_key"));
  if (request.sets.by != SetChoice::By::nothing || key.empty() ||
      setting_or(site.options, "node_group_enable") != "True")
    return;
  request.sets = {.by = SetChoice::By::value,
                  .resource = key,
                  .rank = SetChoice::Rank::smallest,
                  .lapses_after = SetChoice::only_if_none_fits};
}

/// What a chunk has unless it says otherwise. A job without `select` is one chunk of one processor.
void add_chunk_defaults(const Site& site, const Queue& queue, Description& description) {
  constexpr std::string_view family = "default_chunk.";
  Settings defaults;
  for (const auto& [name, value] : site.options) {
    if (name.starts_with(family)) defaults[name.substr(family.size())] = value;
  }
  for (const auto& [name, setting] : queue.options) {
    if (name.starts_with(family)) defaults[name.substr(family.size())] = setting.value;
  }
  description.extras.erase(std::string(extra::chunk_defaults));
  if (description.resources.contains("select")) {
    if (!defaults.empty()) description.extras[std::string(extra::chunk_defaults)] = join_assignments(defaults);
  } else if (description.dialect == Dialect::pbspro) {
    defaults.erase("ncpus");
    offer_defaults(site, Offers(defaults.begin(), defaults.end()), description);
  }
}

void assess(Command& command, Proposal& job, const Queue& queue) {
  sge::settle_project(command.site(), job);
  job.demand.queue = queue.name;
  job.demand.request = make_request(command.layout(), job.description);
  group_nodes(command.site(), queue, job.demand.request);
  job.demand.service = asked_service(job.description);
  const auto& reservations = command.site().reservations;
  const auto own = std::ranges::find(reservations, queue.name, &Reservation::queue);
  job.demand.reservation = own != reservations.end() ? own->name : asked_reservation(command.state(), job.description);
  check_reservation(command, job.demand);
  check_limits(command.site(), queue, job);
}

/// PBS Pro accepts such a job, and lets it wait.
void check_possible(Command& command, const Proposal& job) {
  const bool refuses = job.description.dialect == Dialect::torque;
  if (!refuses && !command.call.wants_advice) return;
  const std::optional<std::string> reason = impossibility(command.backend, job.demand);
  if (reason && refuses) refuse(Kind::impossible, "cannot locate feasible nodes: {}", *reason);
  if (reason) command.advise("as the cluster is now, this job can never start: " + *reason);
}

void enter(Command& command, Proposal& job, const Queue& queue, Names route) {
  const Site& site = command.site();
  if (contains(route, queue.name)) refuse(Kind::unknown_queue, "the routes from queue {} lead back to it", queue.name);
  if (!queue.enabled.value_or(false)) refuse(Kind::forbidden, "Queue is not enabled: {}", queue.name);
  if (route.empty() && queue.from_route_only.value_or(false))
    refuse(Kind::forbidden, "queue {} takes jobs only from routing queues", queue.name);
  check_access(command, queue, job);
  check_kind(queue, job.description);
  check_room(command, queue, job);
  add_defaults(site, queue, job.description);
  if (!queue.routes.value_or(false)) {
    add_chunk_defaults(site, queue, job.description);
    assess(command, job, queue);
    return check_possible(command, job);
  }
  assess(command, job, queue);
  if (!queue.started.value_or(false)) return;  // it is routed when the queue is started

  route.push_back(queue.name);
  Names refusals;
  bool one_is_only_full = false;
  for (const std::string& destination : queue.destinations) {
    Proposal attempt = job;
    try {
      enter(command, attempt, queue_named(site, queue_in_destination(site, destination)), route);
      job = std::move(attempt);
      return;
    } catch (const Refusal& refusal) {
      refusals.emplace_back(refusal.what());
      one_is_only_full = one_is_only_full || refusal.kind() == Kind::queue_full;
    }
  }
  if (one_is_only_full) return;  // it waits here for room
  refuse(Kind::impossible, "Job rejected by all possible destinations: {}",
         refusals.empty() ? "there are none" : join(refusals, "; "));
}

}  // namespace

void enqueue(Command& command, Proposal& job, const Queue& queue) {
  respell_resources(command.site(), job.description);
  enter(command, job, queue, {});
}

Settings take_defaults(Description& description) {
  Settings taken;
  for (const std::string& name : split(setting_or(description.extras, extra::defaulted), ","))
    taken.insert(description.resources.extract(name));
  description.extras.erase(std::string(extra::defaulted));
  return taken;
}

void reassess(Command& command, Proposal& job, const Settings& defaults) {
  const Site& site = command.site();
  const Queue& queue = queue_named(site, job.demand.queue);
  const bool awaits_nodes = command.state().find_job(job.id)->running.empty() && !queue.routes.value_or(false);
  respell_resources(site, job.description);
  offer_defaults(site, Offers(defaults.begin(), defaults.end()), job.description);
  if (awaits_nodes) add_chunk_defaults(site, queue, job.description);
  assess(command, job, queue);
  if (awaits_nodes) check_possible(command, job);
}

}  // namespace oneq::pbs
