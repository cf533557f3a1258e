// What is written down about jobs: the accounting file, and mail.

#include "compat/launching.hpp"
#include "compat/phrases.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/configuration.hpp"
#include "compat/sge/extras.hpp"
#include "compat/sge/root.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

int failure_code(const Run& run) {
  using Cause = Outcome::Cause;
  const Outcome& outcome = run.outcome;
  if (outcome.cause == Cause::not_started || outcome.cause == Cause::node_failed) {
    return outcome.message.starts_with("can't open") ? 26 : outcome.message.starts_with("can't chdir") ? 28 : 1;
  }
  if (outcome.cause == Cause::prologue_failed) return 8;
  if (outcome.cause != Cause::finished) return outcome.cause == Cause::lost ? 100 : 37;
  if (run.sequel == Sequel::requeue || run.sequel == Sequel::park) return run.sequel == Sequel::park ? 30 : 25;
  if (outcome.epilogue_status != 0) return 15;
  return outcome.signal != 0 ? 100 : 0;
}

std::string category(const Description& description) {
  Names parts;
  if (const std::string* queues = find_in(description.extras, extra::queues)) parts.push_back("-q " + *queues);
  if (!description.resources.empty()) parts.push_back("-l " + join_assignments(description.resources));
  if (const std::string* name = find_in(description.extras, extra::environment))
    parts.push_back("-pe " + *name + " " + setting_or(description.extras, extra::slot_range));
  return parts.empty() ? "NONE" : join(parts, " ");
}

std::string accounting_line(const Job& job, const Description& description, const Run& run, Time now) {
  const Share& master = run.allocation.shares.front();
  const Usage& usage = run.usage;
  const auto text = [](const std::string& words, const char* none) {
    return words.empty() ? none : replace_all(replace_all(words, ":", "_"), "\n", " ");
  };
  return fmt::format(
      "{}:{}:{}:{}:{}:{}:{}:{}:{}:{}:{}:{}:{}:{}:{:.6f}:{:.6f}:{:.6f}:0:0:0:0:{}:{}:0:{}:{}:0:0:0:{}:{}:{}:"
      "defaultdepartment:{}:{}:{}:{:.6f}:0.000000:0.000000:{}:0.000000:NONE:{:.6f}:0:0\n",
      master.queue, master.host, job.demand->group, job.demand->owner, text(description.name, ""), number(job.id),
      text(description.account, "sge"), description.priority, unix_time(job.submitted), unix_time(run.started),
      unix_time(run.ended.value_or(now)), failure_code(run), status_codes(Dialect::sge).status(run.outcome),
      run.elapsed(now).count(), in_seconds(usage.user_time), in_seconds(usage.system_time),
      usage.peak_memory / kibibyte, usage.minor_faults, usage.major_faults, usage.blocks_read, usage.blocks_written,
      usage.yields, usage.preemptions, text(job.demand->project, "NONE"), text(run.allocation.environment, "NONE"),
      run.allocation.slots(), job.index_of(run.key.task), in_seconds(usage.cpu_time()), text(category(description), ""),
      usage.peak_memory);
}

/// The letters of `-m` that ask for mail about this, and its subject's last word.
std::pair<std::string_view, std::string_view> occasion_of(Notice::Kind kind, const Run& run) {
  if (kind == Notice::Kind::started) return {"b", "Started"};
  if (kind == Notice::Kind::suspended) return {"s", "Suspended"};
  if (kind == Notice::Kind::resumed) return {"s", "Continued"};
  if (failure_code(run) != 0 || run.sequel == Sequel::cancel) return {"ae", "Aborted"};
  return {"e", "Complete"};
}

void add_mail(const Site& site, const Happening& happening, const Description& description, Paperwork& paperwork) {
  const Job& job = happening.job;
  const Run& run = *happening.run;
  const auto [letters, occasion] = occasion_of(happening.notice.kind, run);
  if (description.mail_points.find_first_of(letters) == std::string::npos) return;
  const std::string name = job.is_array()
                               ? fmt::format("Job-array task {}.{}", number(job.id), job.index_of(run.key.task))
                               : fmt::format("Job {}", number(job.id));
  const std::string subject = fmt::format("{} ({}) {}", name, job.outline.name, occasion);
  const Share& master = run.allocation.shares.front();
  std::string text = fmt::format("{}\n User             = {}\n Queue            = {}@{}\n Host             = {}\n",
                                 subject, job.demand->owner, master.queue, master.host, master.host);
  if (happening.notice.kind == Notice::Kind::ended) {
    text += fmt::format(" Wallclock Time   = {}\n Max vmem         = {}\n Exit Status      = {}\n The job {}\n",
                        print_duration(in_seconds(run.elapsed(happening.now))), scaled_size(run.usage.peak_memory),
                        status_codes(Dialect::sge).status(run.outcome), describe_end(run));
  }
  const std::string mailer = configured(site, "mailer");
  for (const std::string& address :
       mailer.empty() ? Names{} : mail_addresses(description.mail_users, job.demand->owner, job.submit_host))
    paperwork.mail.push_back({{mailer, "-s", subject, address}, text});
}

}  // namespace

void record(Backend& backend, const Happening& happening, Paperwork& paperwork) {
  if (happening.run == nullptr) return;
  const Description description = description_of(backend, happening.job);
  if (happening.notice.kind == Notice::Kind::ended)
    paperwork.records[accounting_file(backend.home())] +=
        accounting_line(happening.job, description, *happening.run, happening.now);
  add_mail(backend.state().site, happening, description, paperwork);
}

}  // namespace oneq::sge
