// What is written down about jobs: accounting records, mail, and `tracejob`.

#include <fmt/chrono.h>

#include "compat/launching.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/listing.hpp"
#include "compat/pbs/request.hpp"
#include "compat/phrases.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

/// Readers split a record at blanks and semicolons.
std::string one_word(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == ' ' || letter == ';'; }, '_');
  return text;
}

std::string run_fields(Backend& backend, const Job& job, const Run& run) {
  const Description description = description_of(backend, job);
  std::string text = fmt::format("user={} group={} ", job.demand->owner, job.demand->group);
  if (!description.account.empty()) text += fmt::format("account={} ", one_word(description.account));
  const bool pbspro = description.dialect == Dialect::pbspro;
  if (pbspro)
    text += fmt::format("project={} ",
                        description.project.empty() ? "_pbs_project_default" : one_word(description.project));
  text += fmt::format(
      "jobname={} queue={} ctime={} qtime={} etime={} start={}{} exec_host={}",
      one_word(job_name(job, run.key.task, description.dialect)), queue_of(job, &run), unix_time(job.submitted),
      unix_time(job.submitted), unix_time(std::max(job.submitted, description.not_before.value_or(Time{}))),
      unix_time(run.started), pbspro ? "" : fmt::format(" owner={}@{}", job.demand->owner, job.submit_host),
      exec_host(run.allocation, description.dialect));
  if (pbspro) text += " exec_vnode=" + exec_vnode(job.demand->request, run.allocation);
  for (const auto& [name, value] :
       listed_resources(backend.state().site, description, job.demand->request, description.dialect))
    text += fmt::format(" Resource_List.{}={}", name, one_word(value));
  if (!run.ended) return text;
  const std::string size = fmt::format(" total_execution_slots={} unique_node_count={}", run.allocation.slots(),
                                       run.allocation.hosts().size());
  text += fmt::format(" session={}{} end={} Exit_status={}", run.session, pbspro ? "" : size, unix_time(*run.ended),
                      status_codes(description.dialect).status(run.outcome));
  Settings used = resources_used(run, *run.ended);
  if (description.dialect == Dialect::torque)
    used["cput"] = std::to_string(std::chrono::floor<Seconds>(run.usage.cpu_time()).count());
  if (pbspro) used["ncpus"] = std::to_string(run.allocation.slots());
  for (const auto& [name, value] : used) text += fmt::format(" resources_used.{}={}", name, value);
  return pbspro ? text + fmt::format(" run_count={}", run.key.attempt) : text;
}

std::optional<std::pair<char, std::string>> accounting_record(Backend& backend, const Happening& happening) {
  switch (happening.notice.kind) {
    case Notice::Kind::queued:
      return {{'Q', "queue=" + happening.job.demand->queue}};
    case Notice::Kind::deleted:
      return {{'D', "requestor=" + one_word(std::string(cut(happening.notice.by, ':').first))}};
    case Notice::Kind::aborted:
      return {{'A', ""}};
    case Notice::Kind::started:
      return {{'S', run_fields(backend, happening.job, *happening.run)}};
    case Notice::Kind::suspended:
    case Notice::Kind::resumed:
      return std::nullopt;
    case Notice::Kind::ended:
      break;
  }
  return happening.run->sequel == Sequel::requeue ? std::pair('R', std::string())
                                                  : std::pair('E', run_fields(backend, happening.job, *happening.run));
}

/// The letters of `-m` that ask for mail about this, and what the mail says.
std::pair<std::string, std::string> mail_text(const Happening& happening) {
  const Job& job = happening.job;
  const Run* run = happening.run;
  if (happening.notice.kind == Notice::Kind::started) return {"b", "Begun execution"};
  if (happening.notice.kind == Notice::Kind::aborted) return {"a", "Aborted by PBS Server\n" + job.remark};
  if (happening.notice.kind == Notice::Kind::deleted && !happening.notice.by.starts_with(job.demand->owner + "@")) {
    return {"a", "job deleted\nJob deleted at request of " + happening.notice.by};
  }
  if (happening.notice.kind != Notice::Kind::ended || run->sequel == Sequel::requeue) return {};
  const bool aborted = run->outcome.cause != Outcome::Cause::finished || !run->outcome.message.empty();
  std::string text = fmt::format(
      "{}\nExit_status={}", aborted ? "Aborted by PBS Server\nThe job " + describe_end(*run) : "Execution terminated",
      status_codes(job.outline.dialect).status(run->outcome));
  for (const auto& [name, value] : resources_used(*run, happening.now))
    text += fmt::format("\nresources_used.{}={}", name, value);
  return {std::string("e") + (aborted ? "a" : "") + (run->succeeded() ? "" : "f"), text};
}

void add_mail(Backend& backend, const Happening& happening, const std::string& id, Paperwork& paperwork) {
  const auto [letters, text] = mail_text(happening);
  if (letters.empty()) return;
  const Site& site = backend.state().site;
  const Description description = description_of(backend, happening.job);
  const std::string points = description.mail_points.empty() ? "a" : description.mail_points;
  const std::string domain = setting_or(site.options, "mail_domain", happening.job.submit_host);
  if (points.find_first_of(letters) == std::string::npos || domain == "never") return;
  const Names addresses = mail_addresses(description.mail_users, happening.job.demand->owner, domain);
  if (addresses.empty()) return;
  Mail& mail =
      paperwork.mail.emplace_back(Mail{{"sendmail", "-i", "-f", setting_or(site.options, "mail_from", "adm")}});
  mail.command.insert(mail.command.end(), addresses.begin(), addresses.end());
  const std::string hosts = happening.run != nullptr ? exec_host(happening.run->allocation, description.dialect) : "";
  const auto filled = [&, news = text](const char* setting, std::string_view usual) {
    const auto [reason, details] = cut(news, '\n');
    return expand(replace_all(setting_or(site.options, setting, usual), "\\n", "\n"),
                  {{"i", id},
                   {"j", description.name},
                   {"h", hosts},
                   {"m", std::string(reason)},
                   {"r", std::string(reason)},
                   {"d", std::string(details)}},
                  '%');
  };
  mail.text = fmt::format("To: {}\nSubject: {}\nPrecedence: bulk\n\n{}\n", join(addresses, ", "),
                          cut(filled("mail_subject_fmt", "PBS JOB %i"), '\n').first,
                          filled("mail_body_fmt", "PBS Job Id: %i\nJob Name:   %j\nExec host:  %h\n%m\n%d"));
}

void trace(Command& command, const Target& target, const Options& options) {
  const Job& job = *target.job;
  const Site& site = command.site();
  if (!command.may_see(job))
    refuse(Refusal::Kind::forbidden, "job {} is not {}'s", number(job.id), command.caller.name);
  command.out("\nJob: {}\n\n", job_id_text(site, job, target.task));
  const Time since =
      options.has("n") ? command.now - std::chrono::days{parse_integer(*options.value("n"), 1, 100000)} : Time{};
  const auto line = [&](Time time, char source, const std::string& text) {
    if (time >= since && !options.has(source == 'A' ? "a" : "s"))
      command.out("{}  {}    {}\n", command.time_text(time, "%m/%d/%Y %H:%M:%S"), source, text);
  };
  line(job.submitted, 'S',
       fmt::format("Job Queued at request of {0}@{1}, owner = {0}@{1}, job name = {2}, queue = {3}", job.demand->owner,
                   job.submit_host, job.outline.name, job.demand->queue));
  line(job.submitted, 'A', "queue=" + job.demand->queue);
  std::vector<Run> runs = command.backend.store().past_runs(job.id, {target.tasks().front(), target.tasks().back()});
  for (const Index task : (target.tasks() & job.running).elements())
    runs.push_back(*command.state().find_run(job.id, task));
  for (const Run& run : runs) {
    line(run.started, 'S', "Job Run on " + describe_allocation(run.allocation));
    if (run.ended)
      line(*run.ended, 'S',
           fmt::format("Exit_status={}: it {}", status_codes(command.dialect).status(run.outcome), describe_end(run)));
    line(run.ended.value_or(run.started), 'A', run_fields(command.backend, job, run));
  }
  if (!job.remark.empty()) line(job.modified, 'S', job.remark);
}

}  // namespace

void record(Backend& backend, const Happening& happening, Paperwork& paperwork) {
  const auto entry = accounting_record(backend, happening);
  if (!entry) return;
  const Site& site = backend.state().site;
  const std::string id = job_id_text(site, happening.job,
                                     happening.run != nullptr ? std::optional(happening.run->key.task) : std::nullopt);
  const std::tm local = fmt::localtime(unix_time(happening.now));
  paperwork.records[fmt::format("{}/{:%Y%m%d}", backend.home().accounting_folder(), local)] +=
      fmt::format("{:%m/%d/%Y %H:%M:%S};{};{};{}\n", local, entry->first, id, entry->second);
  add_mail(backend, happening, id, paperwork);
}

void tracejob(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "no job is named");
  for (const std::string& operand : options.operands)
    reporting(command, [&] { trace(command, find_target(command, operand), options); });
}

}  // namespace oneq::pbs
