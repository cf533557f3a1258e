#include "cli/summaries.hpp"

#include "model/units.hpp"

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

}  // namespace

std::string_view summary_of(std::string_view command) { return summaries.at(std::string(command)); }

}  // namespace oneq
