#include "compat/launching.hpp"

#include <cctype>
#include <filesystem>

#include "compat/jobs.hpp"
#include "compat/mpi.hpp"
#include "compat/personality.hpp"

namespace oneq {
namespace {

/// On a node with GPUs a job sees its own and no others, even if it has none.
std::optional<std::string> visible_devices(const State& state, const Run& run, NodeId node) {
  if (state.machines.at(node).node.gpus() == 0) return std::nullopt;
  IndexSet gpus;
  for (const Share& share : run.allocation.shares) {
    if (share.node == node) gpus |= share.gpus;
  }
  return fmt::format("{}", fmt::join(gpus.elements(), ","));
}

}  // namespace

IndexSet cores_of(const State& state, const Run& run, NodeId node, bool for_binding) {
  const Node& host = state.machines.at(node).node;
  const std::size_t count = host.hardware ? host.hardware->cores.size() : 0;
  IndexSet cores;
  for (const Share& share : run.allocation.shares) {
    if (share.node != node || count == 0) continue;
    for (const Index slot : share.slots.lowest(count * 2).elements()) cores |= IndexSet::of(slot % count);
  }
  // A job that has the node to itself has all of its cores.
  const Job* job = state.find_job(run.key.job);
  if (job == nullptr) return cores;
  const Request& request = job->demand->request;
  const bool alone = sharing_of(state.layout(), state.layout().host(node), request) == Sharing::exclusive;
  if (alone) cores = IndexSet::first_n(count);
  const IndexSet wished =
      request.cores && host.hardware ? cores_in_pattern(host.hardware->cores, cores, *request.cores) : IndexSet{};
  return wished.empty() || (for_binding && !request.cores->binds) ? cores : wished;
}

Program program_on(const State& state, const Run& run, NodeId node) {
  const Node& host = state.machines.at(node).node;
  Program program;
  if (host.hardware && host.hardware->cores.empty()) program.host = host.name;
  if (state.site.bind_cores && host.hardware) {
    for (const Index core : cores_of(state, run, node, true).elements())
      program.threads |= host.hardware->cores[core].threads;
  }
  if (const auto devices = visible_devices(state, run, node)) program.variables["CUDA_VISIBLE_DEVICES"] = *devices;
  return program;
}

std::string spool_path(const Home& home, const RunKey& key, std::string_view kind) {
  return fmt::format("{}/{}.{}.{}", home.spool(), number(key.job), key.task, kind);
}

Launch make_launch(Backend& backend, const Job& job, const Run& run, const std::string& agent) {
  const auto* speaker = find_in(backend.state().agents, agent);
  const Home home = speaker != nullptr ? Home{(*speaker)->home} : backend.home();

  const Description description = description_of(backend, job);
  const Personality& personality = personality_of(description.dialect);
  Launch launch{.key = run.key,
                .user = job.demand->owner,
                .group = job.demand->group,
                .folder = description.start_folder,
                .environment = environment_of(backend, job),
                .main = program_on(backend.state(), run, run.allocation.shares.front().node),
                .limits = job.demand->request.limits,
                .codes = personality.codes(description.dialect),
                .is_outpost = agent != run.agent()};
  Settings& environment = launch.environment;
  environment["ONEQ_HOME"] = home.path;
  environment["PATH"] = home.commands() + ":" + setting_or(environment, "PATH", "/usr/local/bin:/usr/bin:/bin");
  environment["ENVIRONMENT"] = "BATCH";
  prepare_for_mpi(environment);

  if (!description.is_command) {
    launch.files.push_back({spool_path(home, run.key, "sh"), backend.store().blob(job.script), true});
    launch.main.words = {launch.files.back().path};
  } else if (!description.script_name.empty()) {
    launch.main.words = {description.script_name};
  }
  launch.main.words.insert(launch.main.words.end(), description.arguments.begin(), description.arguments.end());
  if (description.interactive) launch.main.channel = number(job.id);
  if (const std::string* size = find_in(description.extras, extra::terminal)) {
    const auto dimension = [](std::string_view text) {
      return static_cast<std::uint16_t>(number(job_number(text).value_or(JobId{})));
    };
    launch.main.terminal = {dimension(cut(*size, 'x').first), dimension(cut(*size, 'x').second)};
  }
  personality.complete_launch(backend, home, job, description, run, launch);
  launch.limits.walltime = walltime_on(backend.state().layout(), launch.limits.walltime, run.allocation);
  if (std::ranges::count(run.allocation.shares, agent, &Share::agent) == 0) {
    // The host that the job came from only receives its output.
    return {.key = run.key, .user = launch.user, .group = launch.group, .umask = launch.umask, .is_outpost = true};
  }
  if (launch.is_outpost) {
    launch.main = {};
  } else if (agent != job.submit_agent) {
    launch.folders = description.folders;
    launch.courier = {home.commands() + "/oneq", "deliver", std::to_string(number(job.id)),
                      std::to_string(run.key.task)};
  }
  return launch;
}

std::vector<Destination> output_files(Backend& backend, const Job& job, const Run& run) {
  for (const Share& share : run.allocation.shares) {
    if (!backend.state().machines.contains(share.node))
      refuse("job {} ran on {}, which has left the cluster; `qstat` names its files", number(job.id), share.host);
  }
  const Launch launch = make_launch(backend, job, run, run.agent());
  const std::filesystem::path home = find_account(job.demand->owner).value_or(Account{}).home;
  const auto resolved = [&](const std::filesystem::path& start, const std::string& path) {
    return path == "~" || path.starts_with("~/") ? home / ("." + path.substr(1)) : start / path;
  };
  std::vector<Destination> files{launch.main.output};
  if (launch.main.error) files.push_back(*launch.main.error);
  for (Destination& file : files) file.path = resolved(resolved(home, launch.folder), file.path);
  return files;
}

std::string expand(std::string_view text, const Settings& values, char sign) {
  std::string result;
  for (std::size_t dollar = 0; (dollar = text.find(sign)) != std::string_view::npos;) {
    result += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    const bool braced = text.starts_with('{');
    const std::string_view rest = text.substr(braced ? 1 : 0);
    // The longest name that fits, so that "$JOB_NAME_$JOB_ID" works as it does in the originals.
    const Settings::value_type* best = nullptr;
    for (const auto& entry : values) {
      const bool fits = rest.starts_with(entry.first) && (!braced || rest.substr(entry.first.size()).starts_with('}'));
      if (fits && !entry.first.empty()) best = &entry;
    }
    result += best != nullptr ? best->second : std::string(1, sign);
    if (best != nullptr) text.remove_prefix(best->first.size() + (braced ? 2 : 0));
  }
  return result += text;
}

Names literally(Names words) {
  for (std::string& word : words) word = replace_all(replace_all(std::move(word), "{", "{{"), "}", "}}");
  return words;
}

Names mail_addresses(const std::string& given, const std::string& owner, const std::string& domain) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains(std::string_view("@._+-=%"), letter);
  };
  Names addresses;
  for (std::string address : split(given.empty() ? owner : expand(given, {{"USER", owner}}), ", ")) {
    if (address.find('@') == std::string::npos) address += "@" + domain;
    // Anything else could be taken for an option, a file or a pipe by the mail program.
    if (!address.starts_with('-') && std::ranges::all_of(address, plain)) addresses.push_back(std::move(address));
  }
  return addresses;
}

}  // namespace oneq
