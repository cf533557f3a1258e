#include "protocol/messages.hpp"

#include "encoding/model_fields.hpp"

namespace oneq {

ONEQ_FIELDS(Destination, path, name_in_folder, truncate)
ONEQ_FIELDS(Terminal, rows, columns)
ONEQ_FIELDS(Program, words, via, shell, variables, folder, input, output, error, channel, closes_input, terminal, host,
            threads)
ONEQ_FIELDS(Step, program, user, optional, into_job_files, needs_the_job, is_epilogue, purpose, replaced_by)
ONEQ_FIELDS(SpoolFile, path, content, executable)
ONEQ_FIELDS(Termination, signal, grace)
ONEQ_FIELDS(Method, signal, program)
ONEQ_FIELDS(ProcessLimit, soft, hard)
ONEQ_FIELDS(Launch, key, user, group, folder, environment, umask, program_umask, niceness, files, scratch,
            keep_undeliverable, before, main, after, limits, soft_limits, process_limits, before_suspension, suspend,
            resume, terminate, termination, termination_at_limit, notice, codes, is_outpost, courier, folders, dossier,
            is_provisional)

ONEQ_FIELDS(Submission, key, description, script, environment, is_retry, accepted)
ONEQ_FIELDS(Invocation, version, command, arguments, dialect, sge_root_set, wants_advice, utc_offset, time_zone, folder,
            supplied, submission, terminal, key, wants_colour)
ONEQ_FIELDS(Need, kind, name, text)
ONEQ_FIELDS(Output, stream, text)
ONEQ_FIELDS(ShowFile, stream, file)
ONEQ_FIELDS(Finished, status)
ONEQ_FIELDS(Attached, raw_terminal)
ONEQ_FIELDS(Data, channel, stream, bytes, sequence)
ONEQ_FIELDS(Received, channel, sequence)
ONEQ_FIELDS(Resized, channel, terminal)
ONEQ_FIELDS(Closed, channel, outcome)
ONEQ_FIELDS(Progress, key, session, usage, memory, walltime, workspace)
ONEQ_FIELDS(UsedElsewhere, key, agent, cpu_time, memory)
ONEQ_FIELDS(JoinRequest, version, name, key, token, boot, transient, login_only, user)
ONEQ_FIELDS(Dismissed, reason, for_good, for_now)
ONEQ_FIELDS(Health, fault)
ONEQ_FIELDS(Attach, key, channel)
ONEQ_FIELDS(Report, key, session, usage, outcome, ended)
ONEQ_FIELDS(Hello, nodes, hardware, boot, runs, home, groups, journal, lifetime, slots, fault)
ONEQ_FIELDS(Readings, load, sensed)
ONEQ_FIELDS(Briefing, nodes, virtual_nodes, server_name, report_interval, sensors, dialect, epoch, wants_journal,
            health_check, health_interval)
ONEQ_FIELDS(Accepted, job)
ONEQ_FIELDS(StopRun, key, termination)
ONEQ_FIELDS(SignalRun, key, signal, is_suspension)
ONEQ_FIELDS(StartTask, key, program, most_on_host, refusal, source, confirmation)
ONEQ_FIELDS(SignalTask, key, channel, signal)
ONEQ_FIELDS(Proceed, key)
ONEQ_FIELDS(Forget, key)
ONEQ_FIELDS(Examination, channel, sent, users)
ONEQ_FIELDS(SetLimits, key, limits)

ONEQ_ENCODED(Message)

}  // namespace oneq
