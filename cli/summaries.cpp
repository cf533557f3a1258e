#include "cli/summaries.hpp"

#include "model/names.hpp"

namespace oneq {
namespace {

const ByName<std::string_view> summaries{{"canceljob", "end jobs"},
                                         {"checkjob", "show a job, and why it waits"},
                                         {"checknode", "show a node and its jobs"},
                                         {"diagnose", "show nodes, priorities or fair share"},
                                         {"oneq-rsh", "run a command on one of the job's hosts, in place of ssh"},
                                         {"pbs_rdel", "delete reservations"},
                                         {"pbs_rstat", "list reservations"},
                                         {"pbs_rsub", "make a reservation"},
                                         {"pbs_tmrsh", "run a program on one of the job's hosts"},
                                         {"pbsdsh", "run a program on the job's slots or hosts"},
                                         {"pbsnodes", "list nodes, or take them offline and back"},
                                         {"qacct", "report on finished jobs"},
                                         {"qalter", "change jobs"},
                                         {"qconf", "show and change the configuration"},
                                         {"qdel", "end jobs"},
                                         {"qdisable", "close queues to new jobs"},
                                         {"qenable", "open queues to new jobs"},
                                         {"qhold", "keep jobs from starting"},
                                         {"qhost", "list hosts"},
                                         {"qlogin", "get a shell in an interactive job"},
                                         {"qmgr", "show and change the configuration"},
                                         {"qmod", "disable, suspend, reschedule or clear queues and jobs"},
                                         {"qmove", "move jobs to another queue"},
                                         {"qorder", "swap the places of two jobs"},
                                         {"qquota", "show the use of resource quotas"},
                                         {"qrdel", "delete reservations"},
                                         {"qrerun", "end running jobs and queue them again"},
                                         {"qresub", "submit a copy of a job"},
                                         {"qrls", "release held jobs"},
                                         {"qrsh", "run a command as an interactive job, or as a task of a running one"},
                                         {"qrstat", "list reservations"},
                                         {"qrsub", "make a reservation"},
                                         {"qrun", "start jobs now"},
                                         {"qselect", "list the jobs or queue instances that meet conditions"},
                                         {"qsig", "signal, suspend or resume jobs"},
                                         {"qstart", "let queues start jobs"},
                                         {"qstat", "list jobs and queues"},
                                         {"qstop", "keep queues from starting jobs"},
                                         {"qsub", "submit a job"},
                                         {"qterm", "stop the server"},
                                         {"releaseres", "delete reservations"},
                                         {"setres", "make a reservation"},
                                         {"showbf", "show what could start now"},
                                         {"showq", "list jobs in the order in which they are considered"},
                                         {"showres", "list reservations"},
                                         {"showstart", "estimate when a job will start"},
                                         {"tracejob", "show a job's history"}};

struct Meaning {
  std::string_view flag;
  Speakers speakers;
  std::string_view text;
};

const std::vector<Meaning> job_flags{
    {"a", everyone, "[[CC]YY]MMDDhhmm[.SS]\tstart no earlier"},
    {"A", everyone, "ACCOUNT\tthe account to charge"},
    {"ac", sge_only, "NAME=VALUE,...\tadd to the job's context"},
    {"ar", sge_only, "ID\trun in this reservation"},
    {"b", sge_only, "y|n\trun a command, not a script"},
    {"b", torque_only, "SECONDS\thow long to try to reach the server"},
    {"binding", sge_only, "[set|env|pe] PATTERN\twhich cores to take"},
    {"C", everyone, "PREFIX\twhat the script's directives begin with"},
    {"clear", sge_only, "\tforget the options so far"},
    {"cwd", sge_only, "\tstart in the current folder"},
    {"d", torque_only, "FOLDER\tstart there"},
    {"dl", sge_only, "TIME\twhen it should have started"},
    {"e", everyone, "PATH\twhere standard error goes"},
    {"F", torque_only, "ARGUMENTS\tthe script's arguments"},
    {"hard", sge_only, "\tlater -l and -q are requirements"},
    {"hold_jid", sge_only, "JOBS\twait for these ids, names or patterns"},
    {"hold_jid_ad", sge_only, "JOBS\teach task waits for its like in these arrays"},
    {"i", sge_only, "PATH\twhere standard input comes from"},
    {"I", any_pbs, "\trun interactively"},
    {"j", any_pbs, "oe|eo|n\tjoin output and error"},
    {"j", sge_only, "y|n\tjoin error to output"},
    {"J", pbspro_only, "FIRST-LAST[:STEP][%LIMIT]\tmake an array"},
    {"js", sge_only, "SHARE\tits rank among its owner's jobs"},
    {"jsv", sge_only, "SCRIPT\ta verifier to run first"},
    {"k", any_pbs, "o|e|oe|n\tkeep these streams in the home folder"},
    {"l", everyone, "NAME=VALUE,...\tthe resources it needs"},
    {"m", everyone, "LETTERS\tmail at begin (b), end (e), abort (a) or never (n)"},
    {"M", everyone, "ADDRESSES\twhom to mail"},
    {"masterq", sge_only, "QUEUES\twhere the script of a parallel job may run"},
    {"N", everyone, "NAME\tthe job's name"},
    {"notify", sge_only, "\twarn by a signal before suspending or ending it"},
    {"now", sge_only, "y|n\tstart at once or not at all"},
    {"o", everyone, "PATH\twhere standard output goes"},
    {"p", everyone, "NUMBER\tits priority"},
    {"P", sge_only, "PROJECT\tits project"},
    {"P", pbspro_only, "PROJECT\tits project"},
    {"P", torque_only, "USER\tsubmit for this user, as root"},
    {"pe", sge_only, "PATTERN SLOTS\ta parallel environment, and a count or range of slots"},
    {"pty", sge_only, "y|n\tgive it a terminal"},
    {"q", everyone, "QUEUE\twhere it may run"},
    {"r", everyone, "y|n\twhether it may run again after a failure"},
    {"R", sge_only, "y|n\tprotect its start from smaller jobs"},
    {"S", everyone, "SHELL\twhat runs the script"},
    {"shell", sge_only, "y|n\twith -b y, whether a shell runs the command"},
    {"soft", sge_only, "\tlater -l and -q are wishes"},
    {"sync", sge_only, "y|n\twait for its end, and exit with its status"},
    {"t", sge_only, "FIRST-LAST[:STEP]\tmake an array"},
    {"t", torque_only, "LIST[%LIMIT]\tmake an array"},
    {"tc", sge_only, "COUNT\tthe most tasks at once"},
    {"terse", sge_only, "\tprint only the id"},
    {"v", everyone, "NAME[=VALUE],...\tpass these variables"},
    {"V", everyone, "\tpass all variables"},
    {"verify", sge_only, "\tshow the job, and submit nothing"},
    {"w", sge_only, "e|w|n|p|v\thow to check that it could run"},
    {"W", any_pbs, "NAME=VALUE,...\tdepend, stagein, stageout, umask, group_list and others"},
    {"wd", sge_only, "FOLDER\tstart there"},
    {"x", torque_only, "\twith -I, run the script in place of a shell"},
    {"z", any_pbs, "\tprint no id"}};

}  // namespace

std::string_view summary_of(std::string_view command) { return summaries.at(std::string(command)); }

std::string_view meaning_of(std::string_view command, Dialect dialect, std::string_view flag) {
  if (!contains(std::array{"qsub", "qalter", "qresub", "qrsh", "qlogin"}, command) ||
      (command == "qalter" && flag == "t"))
    return {};
  const auto found = std::ranges::find_if(
      job_flags, [&](const Meaning& each) { return each.flag == flag && speaks(each.speakers, dialect); });
  return found == job_flags.end() ? "" : found->text;
}

}  // namespace oneq
