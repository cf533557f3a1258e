#include "daemon/server/recovery.hpp"

#include "compat/jobs.hpp"
#include "crypto/crypto.hpp"
#include "model/membership.hpp"
#include "protocol/framing.hpp"

namespace oneq {
namespace {

bool is_news(Cluster& cluster, const RunKey& key) {
  const Run* live = cluster.state().find_run(key.job, key.task);
  const std::vector<Run> past = cluster.store().past_runs(key.job, {key.task, key.task});
  if ((live != nullptr && live->key >= key) || (!past.empty() && past.back().key >= key)) return false;
  const std::uint64_t first_unknown = std::stoull(cluster.store().fact(stored::first_unknown_job).value_or("0"));
  return cluster.state().jobs.contains(key.job) || number(key.job) >= first_unknown;
}

/// All that is left of a job that was submitted after the backup is what it asked for.
Job remains_of(Store& store, Job job, Description description) {
  job.script = store.put_blob("");
  job.environment = store.put_blob(encode(Settings{}));
  job.outline.rerunnable = description.rerunnable = false;
  store.put(job.id, description);
  job.dependencies.clear();
  job.failed = job.tasks();
  job.waiting = job.running = job.parked = {};
  job.tasks_started = 0;
  if (job.is_array())
    job.remark = "it is not in the backup that the server was restored from, so its waiting tasks are lost";
  return job;
}

void adopt(Cluster& cluster, Dossier dossier) {
  Run& run = dossier.run;
  if (!is_news(cluster, run.key)) return;
  std::erase_if(run.allocation.shares,
                [&](const Share& share) { return !cluster.state().node_names.find_exact(share.host); });
  if (run.allocation.shares.empty() || run.outposts.contains(run.agent())) return;
  for (Share& share : run.allocation.shares) share.node = *cluster.state().node_names.find_exact(share.host);
  run.boot.clear();
  for (auto& [name, outpost] : run.outposts) outpost.boot.clear();
  const std::shared_ptr<const Job> known = find_job(cluster, run.key.job);
  // The run's shares refer to the chunks that the job had when it started.
  if (known && known->demand->request.chunks.size() != dossier.job.demand->request.chunks.size()) return;
  cluster.apply(
      event::Adopt{known ? *known : remains_of(cluster.store(), std::move(dossier.job), std::move(dossier.description)),
                   std::move(run)});
}

}  // namespace

void replay_journal(Cluster& cluster, const std::string& agent, std::string_view journal) {
  FrameReader reader;
  reader.append(journal);
  while (std::optional<Message> entry = reader.next()) {
    if (std::holds_alternative<Report>(*entry)) cluster.hear(agent, *entry);
    const auto* launch = std::get_if<Launch>(&*entry);
    const std::string dossier = launch != nullptr ? unseal(cluster.identity(), launch->dossier) : "";
    if (!dossier.empty()) adopt(cluster, decode<Dossier>(dossier));
  }
}

}  // namespace oneq
