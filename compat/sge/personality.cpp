#include "compat/flags.hpp"
#include "compat/sge/commands.hpp"

namespace oneq::sge {
namespace {

std::vector<CommandRow> commands() {
  const std::string flags = job_flag_specs(Dialect::sge);
  return {
      {"qsub", sge_only, "", "[-N name] [-l resources] [-q queues] [-pe name slots] [OPTIONS] [SCRIPT [ARGUMENTS]]",
       qsub},
      {"qrsh", sge_only, "+ inherit cwd nostdin noshell v: V verbose",
       "[OPTIONS OF QSUB] [COMMAND] | -inherit HOST COMMAND", qrsh},
      {"qlogin", sge_only, "", "[OPTIONS OF QSUB]", qsub},
      {"qalter", sge_only, "h: u: " + replace_all(flags, "+", ""), "[OPTIONS OF QSUB] [-h holds] [-u users] JOB...",
       qalter},
      {"qresub", sge_only, "h: " + replace_all(flags, "+", ""), "[OPTIONS OF QSUB] JOB...", qresub},
      {"qdel", sge_only, "f t: u:", "[-f] [-u users] JOB[.TASKS]... [-t tasks]", qdel},
      {"qhold", sge_only, "h: t: u:", "[-h uos] [-u users] JOB[.TASKS]...", qhold},
      {"qrls", sge_only, "h: t: u:", "[-h uos] [-u users] JOB[.TASKS]...", qhold},
      {"qmod", sge_only, "c cj cq d e f r rj rq s sj sq us usj usq",
       "-d|-e|-sq|-usq|-cq|-rq QUEUE... | -sj|-usj|-cj|-rj JOB...", qmod},
      {"qstat", sge_only, "cb explain: ext f F? g: j? l: ncb ne pe: pri q: qs: r s: t u: U: urg xml",
       "[-f] [-r] [-g c|d|t] [-s states] [-u users] [-q queues] [-xml] | -j JOB", qstat},
      {"qhost", sge_only, "cb F? h: j l: ncb q u: xml", "[-q] [-j] [-F resources] [-h hosts] [-l resources] [-xml]",
       qhost},
      {"qselect", sge_only, "l: pe: q: qs: U:", "[-q queues] [-l resources] [-pe names] [-qs states] [-U users]",
       qselect},
      {"qquota", sge_only, "h: l: P: pe: q: u: xml", "[-u users] [-l resources] [-h hosts] [-q queues] [-xml]", qquota},
      {"qacct", sge_only, "A: b: d: D? e: f: g? h? j? o? P? pe? q? slots? t:",
       "[-j [JOB]] [-o [owner]] [-q [queue]] [-b time] [-e time] [-d days]", qacct},
      {"qrsub", sge_only, "a: A: d: e: l: masterq: N: pe:: q: terse u: w:",
       "[-a start] -d duration|-e end [-N name] [-l resources] [-q queues] [-pe name slots] [-u users]", qrsub},
      {"qrstat", sge_only, "ar: explain u: xml", "[-ar ids] [-u users] [-explain] [-xml]", qrstat},
      {"qrdel", sge_only, "f u:", "[-u users] ID|NAME...", qrdel},
      {"qconf", sge_only, qconf_flags(),
       "-s|-a|-A|-m|-M|-d with q, p, hgrp, e, c, u, prj, cal, rqs, conf, sconf... | -aattr|-mattr|-rattr|-dattr|-purge",
       qconf},
  };
}

void judge(event::Ended& ended) {
  using Cause = Outcome::Cause;
  constexpr int run_again = 99;
  constexpr int wait_in_error = 100;
  Outcome& outcome = ended.outcome;
  const bool by_prologue = outcome.cause == Cause::prologue_failed;
  const bool by_epilogue = outcome.epilogue_status != 0;
  const int own = outcome.cause == Cause::finished || by_prologue ? outcome.exit_code : 0;
  const int status = by_epilogue && !by_prologue ? outcome.epilogue_status : own;
  if (status == wait_in_error || outcome.cause == Cause::not_started) {
    ended.sequel = Sequel::park;
    if (outcome.message.empty()) outcome.message = "the job exited with status 100";
    return;
  }
  // A job that did run is not run again for its epilog's failure.
  if (status == run_again || by_prologue) ended.sequel = Sequel::requeue;
  ended.blames_queue = status != run_again && (by_prologue || by_epilogue);
}

void report(Command& command, const Refusal& refusal) {
  command.status = 1;
  if (command.call.submission) return command.err("Unable to run job: {}\nExiting.\n", refusal.what());
  const bool denied = refusal.kind() == Refusal::Kind::forbidden;
  command.err("{}{}\n", denied ? "denied: " : refusal.kind() == Refusal::Kind::usage ? "error: " : "", refusal.what());
}

}  // namespace

StatusCodes status_codes(Dialect /*dialect*/) { return {}; }

std::string scaled_size(Amount bytes, int decimals) {
  std::string unit;
  for (const char next : std::string_view("KMGT")) {
    if (std::abs(bytes) < kibibyte) break;
    bytes /= kibibyte;
    unit = next;
  }
  return fmt::format("{:.{}f}{}", bytes, decimals, unit);
}

const Personality& personality() {
  static const Personality sge{commands(), complete_launch, judge, record, report, status_codes};
  return sge;
}

}  // namespace oneq::sge
