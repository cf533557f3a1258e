#pragma once

#include "compat/personality.hpp"

namespace oneq::pbs {

void qsub(Command& command, const Options& options);
void qalter(Command& command, const Options& options);
void qmove(Command& command, const Options& options);

void qdel(Command& command, const Options& options);
void qhold(Command& command, const Options& options);
void qorder(Command& command, const Options& options);
void qrerun(Command& command, const Options& options);
void qrun(Command& command, const Options& options);
void qsig(Command& command, const Options& options);
/// qstart, qstop, qenable and qdisable.
void switch_queues(Command& command, const Options& options);
void qterm(Command& command, const Options& options);
void pbsdsh(Command& command, const Options& options);

void qstat(Command& command, const Options& options);
/// `qstat -q`, `-Q` and `-B`.
void summarise_queues(Command& command, const Options& options);
void qselect(Command& command, const Options& options);
void tracejob(Command& command, const Options& options);
void pbs_rsub(Command& command, const Options& options);
void pbs_rstat(Command& command, const Options& options);
void pbs_rdel(Command& command, const Options& options);

void qmgr(Command& command, const Options& options);
void pbsnodes(Command& command, const Options& options);

void complete_launch(Backend& backend, const Home& home, const Job& job, const Description& description, const Run& run,
                     Launch& launch);
/// Refuses `-W stagein` or `stageout` that is not a list of `file@host:file`.
void check_staging(const Description& description);
void record(Backend& backend, const Happening& happening, Paperwork& paperwork);

}  // namespace oneq::pbs
