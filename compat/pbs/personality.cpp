#include "compat/flags.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/ids.hpp"

namespace oneq::pbs {
namespace {

/// `qalter` takes `qsub`'s flags, but these with values of its own.
std::string alter_flags(Dialect dialect) {
  return (dialect == Dialect::torque ? "h: t: " : "h: ") + job_flag_specs(dialect);
}

std::vector<CommandRow> commands() {
  return {
      {"qsub", any_pbs, "", "[-N name] [-l resources] [-q queue] [-W attributes] [OPTIONS] [SCRIPT]", qsub},
      {"qalter", torque_only, alter_flags(Dialect::torque), "[OPTIONS OF QSUB] JOB...", qalter},
      {"qalter", pbspro_only, alter_flags(Dialect::pbspro), "[OPTIONS OF QSUB] JOB...", qalter},
      {"qstat", torque_only, "1 a B c C e f G i l M n q Q r R s t u: x",
       "[-a|-f|-x|-n|-t] [-u users] [JOB|QUEUE]... | -q | -Q | -B", qstat},
      {"qstat", pbspro_only, "1 a B D: E f F: G H i J M n q Q r s t T u: w x",
       "[-a|-f|-n|-t|-T|-w|-x] [-F json|dsv] [-u users] [JOB|QUEUE]... | -q | -Q | -B", qstat},
      {"qselect", torque_only, "a: A: c: e h: J l: N: p: P: q: r: s: u: x",
       "[-s states] [-u users] [-N name] [-q queue] [-l resource.op.value]", qselect},
      {"qselect", pbspro_only, "a: A: c: e h: J l: N: p: P: q: r: s: T u: x",
       "[-s states] [-u users] [-N name] [-q queue] [-l resource.op.value]", qselect},
      {"qdel", torque_only, "a b: m: p t: W:", "[-p] [-t tasks] [-W delay] JOB...|all", qdel},
      {"qdel", pbspro_only, "W: x", "[-W force] [-x] JOB...", qdel},
      {"qhold", any_pbs, "h: t:", "[-h uos] [-t tasks] JOB...", qhold},
      {"qrls", any_pbs, "h: t:", "[-h uos] [-t tasks] JOB...", qhold},
      {"qmove", any_pbs, "", "QUEUE JOB...", qmove},
      {"qorder", any_pbs, "", "JOB JOB", qorder},
      {"qrerun", any_pbs, "f", "[-f] JOB...", qrerun},
      {"qrun", any_pbs, "a H:", "[-H hosts] JOB...", qrun},
      {"qsig", any_pbs, "a s:", "[-s signal|suspend|resume] JOB...", qsig},
      {"qstart", any_pbs, "", "QUEUE...", switch_queues},
      {"qstop", any_pbs, "", "QUEUE...", switch_queues},
      {"qenable", any_pbs, "", "QUEUE...", switch_queues},
      {"qdisable", any_pbs, "", "QUEUE...", switch_queues},
      {"qterm", any_pbs, "t:", "[-t quick|delay|immediate]", qterm},
      {"qmgr", any_pbs, "a c: e n z", "[-a] [-e] [-n] [-z] [-c COMMAND]", qmgr},
      {"pbsnodes", pbspro_only, "a c C: D: F: H j l L o q r s: S v",
       "[-a|-l|-o|-r] [-S [-j]] [-F json|dsv] [-C comment] [NODE]...", pbsnodes},
      {"pbs_rsub", pbspro_only, "D: E: G: -hosts I: l: N: R: U:",
       "-R start -D duration|-E end [-N name] [-l resources] [-U users] [-G groups] [-I seconds] [--hosts HOST...]",
       pbs_rsub},
      {"pbs_rstat", pbspro_only, "B f F S", "[-f|-B|-S] [RESERVATION]...", pbs_rstat},
      {"pbs_rdel", pbspro_only, "", "RESERVATION...", pbs_rdel},
      {"pbsnodes", torque_only, "a A: c C: d l n N: o q r s: v x",
       "[-a|-x|-l [STATE]|-o|-c|-r] [-N note] [NODE|:PROPERTY]...", pbsnodes},
      {"pbsdsh", any_pbs, "+ c: e: E h: n: o s u v", "[-c copies|-n slot|-h host] [-u] [-s] [-v] PROGRAM [ARGUMENTS]",
       pbsdsh},
      {"tracejob", any_pbs, "a l m n: q s v z", "[-n days] JOB...", tracejob},
  };
}

void judge(event::Ended& ended) {
  // A prologue that exits with 1 rejects the job; any other failure of it blames the node.
  if (ended.outcome.cause == Outcome::Cause::prologue_failed && ended.outcome.exit_code != 1)
    ended.sequel = Sequel::requeue;
}

}  // namespace

const Personality& personality() {
  static const Personality pbs{commands(), complete_launch, judge, record, report, status_codes};
  return pbs;
}

}  // namespace oneq::pbs
