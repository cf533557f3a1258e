#pragma once

// These names are the stored format: renaming a field needs a migration.

#include "encoding/codec.hpp"
#include "model/membership.hpp"
#include "model/workload.hpp"

namespace oneq {

ONEQ_FIELDS(Value, amount, text)
ONEQ_FIELDS(IndexRange, first, last)
ONEQ_FIELDS(IndexSet, ranges)

ONEQ_FIELDS(Condition, kind, name, relation, type, value, operands)
ONEQ_FIELDS(Chunk, least, most, slots, memory, gpus, consumes, where)
ONEQ_FIELDS(SetChoice, by, resource, values, merged, tolerance, rank, lapses_after, on_site_terms)
ONEQ_FIELDS(Limits, walltime, cpu_time, memory)
ONEQ_FIELDS(CoreAddress, socket, core)
ONEQ_FIELDS(CorePattern, count, step, fixed, binds)
ONEQ_FIELDS(Request, chunks, spread, spread_is_default, sharing, job_wide, first_piece, preferences, sets, limits,
            cores, immediate)
ONEQ_FIELDS(Demand, priority, owner, group, project, queue, request, account, service, reservation, asks_for_protection,
            share, deadline)

ONEQ_FIELDS(ArraySpec, first, step, tasks)
ONEQ_FIELDS(Dependency, on, job, task, count)
ONEQ_FIELDS(Description, dialect, name, queue, account, project, group, priority, resources, soft_resources, array,
            max_running, hold, not_before, rerunnable, submit_folder, start_folder, output, error, join, shell,
            script_name, is_command, interactive, arguments, mail_points, mail_users, extras, survives_node_loss,
            folders)
ONEQ_FIELDS(Outline, dialect, name, array, max_running, not_before, rerunnable, interactive, survives_node_loss)
ONEQ_FIELDS(Job, id, order, outline, demand, script, environment, submission_key, submit_host, submitted, modified,
            first_started, ended, dependencies, awaited, waiting, running, failed, holds, parked, attempts, retry_at,
            tasks_started, remark, submit_agent, ranks_from)

ONEQ_FIELDS(RunKey, job, task, attempt)
ONEQ_FIELDS(Share, node, host, queue, chunk, pieces, slots, gpus, agent)
ONEQ_FIELDS(Allocation, shares, environment, reservation)
ONEQ_FIELDS(Usage, user_time, system_time, peak_memory, peak_virtual_memory, minor_faults, major_faults, blocks_read,
            blocks_written, yields, preemptions)
ONEQ_FIELDS(Outcome, cause, exit_code, signal, message, epilogue_status, by_site_script)
ONEQ_FIELDS(StatusCodes, signal_base, over_walltime, over_cpu_time, over_memory, not_started, prologue_failed, lost)
ONEQ_FIELDS(Outpost, boot, usage, outcome)
ONEQ_FIELDS(Run, key, allocation, started, boot, sequel, suspended_by_hand, suspended_by_queue, session, usage, ended,
            outcome, outposts, own_usage, script_ended, longest_walltime, walltime_gone)
ONEQ_FIELDS(Token, id, secret_digest, made_by, made, expires, for_submit_hosts, only_name)
ONEQ_FIELDS(Member, name, key_digest, token, address, transient, login_only, epoch)
ONEQ_FIELDS(Dossier, job, run, description)

ONEQ_FIELDS(Core, socket, domain, threads)
ONEQ_FIELDS(Hardware, cores, memory, swap, mhz, gpus, architecture, system, properties)
ONEQ_FIELDS(Access, allowed, denied, projects, denied_projects)
ONEQ_FIELDS(Declaration, slots, gpus, properties)
ONEQ_FIELDS(Node, id, name, declared, memory, resources, access, hardware, offline, note, leaving, options)

ONEQ_FIELDS(PerHost<std::uint32_t>, value, overrides)
ONEQ_FIELDS(PerHost<std::optional<std::uint32_t>>, value, overrides)
ONEQ_FIELDS(PerHost<std::optional<Value>>, value, overrides)
ONEQ_FIELDS(PerHost<std::string>, value, overrides)
ONEQ_FIELDS(PerHost<bool>, value, overrides)
ONEQ_FIELDS(PerHost<Names>, value, overrides)
ONEQ_FIELDS(PerHost<Values>, value, overrides)
ONEQ_FIELDS(PerHost<Amounts>, value, overrides)
ONEQ_FIELDS(RuleFilter, patterns, each)
ONEQ_FIELDS(Rule, name, users, groups, projects, environments, queues, hosts, ceilings, accounts, services, written)
ONEQ_FIELDS(RuleSet, name, description, enabled, rules)
ONEQ_FIELDS(RunCeilings, total, per_user, per_group, together, stated)
ONEQ_FIELDS(AccessList, enabled, entries)
ONEQ_FIELDS(Queue, name, routes, destinations, from_route_only, enabled, started, priority, hosts, needs,
            disabled_hosts, suspended_hosts, failed_hosts, sequence, slots, refuses_batch, refuses_immediate,
            environments, resources, load_thresholds, subordinates, calendar, maximum, minimum, defaults, ceilings,
            users, groups, allowed_sets, denied_sets, projects, denied_projects, options)

ONEQ_FIELDS(Resource, name, shortcut, type, relation, requestable, consumed, default_request, open_where_unstated,
            options)
ONEQ_FIELDS(ParallelEnvironment, name, slots, spread, slots_per_host, access, options)
ONEQ_FIELDS(HostGroup, name, members)
ONEQ_FIELDS(UserSet, name, members, options)
ONEQ_FIELDS(Project, name, access, options)
ONEQ_FIELDS(UserRecord, name, options)
ONEQ_FIELDS(Calendar::Period, days, seconds, mode)
ONEQ_FIELDS(Calendar, name, dates, week, options)
ONEQ_FIELDS(NodeTuning, properties, speed, mhz, partition, sharing, consumables)
ONEQ_FIELDS(Standing, priority, target, bound, divided, default_service, services, preempts, preemptible)
ONEQ_FIELDS(Weights, priority, fair_share, proportional, own_priority, minute_waited, expansion, slot, node, megabyte,
            second_asked, slot_second, deadline, resources, urgency_ceiling)
ONEQ_FIELDS(Ranking, weights, standings, memory, backfills, depth, depth_on_request, keeps_protection,
            preempts_by_suspending, usual_walltime)
ONEQ_FIELDS(PastUse, amount, as_of)
ONEQ_FIELDS(Guests, users, groups, accounts, queues, services, up_to_walltime)
ONEQ_FIELDS(Reservation, name, label, dialect, made, start, end, demand, allocation, guests, only_by_name, queue,
            options)
ONEQ_FIELDS(StandingReservation, name, hosts, properties, count, slots, days, from, until, is_permanent, guests)
ONEQ_FIELDS(Policy, node_order, sharing, exact_nodes, scale_walltime, sets, nodes, global_consumables, operators,
            limits, ranking, standing_reservations)
ONEQ_FIELDS(Site, server_name, dialect, virtual_nodes, seed_nodes, default_queue, first_queue, scheduling,
            order_by_load, bind_cores, ceilings, defaults, maximum, global_resources, global_access, managers,
            operators, queues, resources, environments, host_groups, user_sets, projects, users, calendars, quotas,
            policy, options, listen, silence_margin, order, ranking, reservations, next_reservation)
ONEQ_FIELDS(Workload::Arrival, number, submitted, run_time, demand)
ONEQ_FIELDS(Workload, site, nodes, demands, arrivals)

}  // namespace oneq
