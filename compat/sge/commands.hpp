#pragma once

#include "compat/batches.hpp"
#include "compat/jobs.hpp"
#include "compat/personality.hpp"
#include "compat/sge/selection.hpp"

namespace oneq::sge {

void qsub(Command& command, const Options& options);
void qrsh(Command& command, const Options& options);
/// Ends the command as an interactive job or a task has ended.
void take_status(Command& command, const Outcome& outcome);
void qalter(Command& command, const Options& options);
void qresub(Command& command, const Options& options);

void qdel(Command& command, const Options& options);
void qhold(Command& command, const Options& options);
void qmod(Command& command, const Options& options);

/// Sets holds as `qhold -h` and `qalter -h` give them: small letters set, and capitals release.
class HoldChange {
 public:
  HoldChange(Command& command, std::string letters);
  HoldChange(const HoldChange&) = delete;

  void add(const Job& job, const Selection& selection);
  void finish() { batch_.finish(); }

 private:
  Command& command_;
  std::string letters_;
  TaskBatch batch_;
};

void qstat(Command& command, const Options& options);
void show_job_details(Command& command, const Options& options);
void print_job_details(Command& command, const Job& job, const Description& description);
void qhost(Command& command, const Options& options);
void qselect(Command& command, const Options& options);
void qquota(Command& command, const Options& options);
void qrsub(Command& command, const Options& options);
void qrstat(Command& command, const Options& options);
void qrdel(Command& command, const Options& options);
void qacct(Command& command, const Options& options);
void qconf(Command& command, const Options& given);
std::string qconf_flags();

void complete_launch(Backend& backend, const Home& home, const Job& job, const Description& description, const Run& run,
                     Launch& launch);
/// What tells a process which host of the job it is on, and which cores it has there.
void localise(const State& state, const Job& job, const Run& run, const Share& share, Program& program);
void record(Backend& backend, const Happening& happening, Paperwork& paperwork);
StatusCodes status_codes(Dialect dialect);

/// With Grid Engine's three decimals and a unit, as in `2.000G`.
std::string scaled_size(Amount bytes, int decimals = 3);

}  // namespace oneq::sge
