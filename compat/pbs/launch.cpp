#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "compat/launching.hpp"
#include "compat/mpi.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/pbs/ids.hpp"
#include "compat/pbs/listing.hpp"
#include "compat/pbs/request.hpp"
#include "compat/pbs/tasks.hpp"
#include "compat/sge/extras.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

/// `local@host:remote`
struct Staged {
  std::string local;
  std::string host;
  std::string remote;
};

std::vector<Staged> staged_files(const Description& description, std::string_view direction) {
  std::vector<Staged> files;
  for (const std::string& item : split(setting_or(description.extras, direction), ",")) {
    const auto [local, rest] = cut(item, '@');
    const auto [host, remote] = cut(rest, ':');
    if (local.empty() || host.empty() || remote.empty())
      refuse("{}: \"{}\" is not of the form file@host:file", direction, item);
    files.push_back({std::string(local), std::string(host), std::string(remote)});
  }
  return files;
}

class Launcher {
 public:
  Launcher(Backend& backend, const Home& home, const Job& job, const Description& description, const Run& run,
           Launch& launch)
      : backend_(backend),
        home_(home),
        site_(backend.state().site),
        job_(job),
        description_(description),
        run_(run),
        launch_(launch),
        torque_(description_.dialect == Dialect::torque),
        id_(job_id_text(site_, job, run.key.task)) {}

  void complete() {
    set_variables();
    write_node_files();
    set_program();
    set_limits();
    if (!launch_.is_outpost) add_stage_in();
    add_scripts();
    if (!launch_.is_outpost) add_stage_out();
  }

 private:
  void set_variables() {
    Settings& environment = launch_.environment;
    for (auto& [name, value] : origin_variables(site_, job_, description_)) environment[name] = std::move(value);
    const std::string index = std::to_string(job_.index_of(run_.key.task));
    Settings own{{"PBS_JOBID", id_},
                 {"PBS_JOBNAME", job_name(job_, run_.key.task, description_.dialect)},
                 {"PBS_QUEUE", job_.demand->queue},
                 {"PBS_ENVIRONMENT", description_.interactive ? "PBS_INTERACTIVE" : "PBS_BATCH"},
                 {"PBS_NODENUM", "0"},
                 {"PBS_TASKNUM", "1"}};
    if (torque_) {
      own.insert({{"PBS_VNODENUM", "0"},
                  {"PBS_NP", std::to_string(run_.allocation.slots())},
                  {"PBS_NUM_NODES", std::to_string(run_.allocation.hosts().size())},
                  {"PBS_NUM_PPN", std::to_string(job_.demand->request.chunks.front().slots)},
                  {"PBS_VERSION", "TORQUE-6.1 (oneq " ONEQ_VERSION ")"},
                  {"PBS_JOBCOOKIE", job_.submission_key}});
      if (job_.is_array()) own["PBS_ARRAYID"] = index;
      if (launch_.limits.walltime) own["PBS_WALLTIME"] = fmt::format("{:.0f}", *launch_.limits.walltime);
      if (!description_.start_folder.empty()) own["PBS_O_INITDIR"] = description_.start_folder;
    } else {
      const std::string threads = std::to_string(chunk_shapes(description_, job_.demand->request).front().threads);
      own.insert(
          {{"NCPUS", threads}, {"OMP_NUM_THREADS", threads}, {"PBS_JOBDIR", setting_or(environment, "PBS_O_HOME")}});
      if (job_.is_array()) own.insert({{"PBS_ARRAY_INDEX", index}, {"PBS_ARRAY_ID", job_id_text(site_, job_)}});
      launch_.scratch = "/var/tmp/pbs." + id_;
    }
    for (auto& [name, value] : own) environment[name] = std::move(value);
  }

  void write_node_files() {
    Names hosts;
    for (const Share* share : node_file_lines(description_, job_.demand->request, run_)) hosts.push_back(share->host);
    std::string gpus;
    for (const Share& share : run_.allocation.shares) {
      for (const Index gpu : share.gpus.elements()) gpus += fmt::format("{}-gpu{}\n", share.host, gpu);
    }
    // Open MPI takes only the folder from PBS_NODEFILE, and adds the job's id.
    const std::string path = home_.spool() + "/" + id_;
    launch_.files.push_back({launch_.environment["PBS_NODEFILE"] = path, join(hosts, "\n") + "\n"});
    if (!gpus.empty()) launch_.files.push_back({launch_.environment["PBS_GPUFILE"] = path + "gpu", std::move(gpus)});
    direct_mpi_launchers(launch_, home_, hosts);
  }

  [[nodiscard]] std::string expanded(const std::string& path) const {
    Settings values = launch_.environment;
    values.insert({{"HOME", setting_or(values, "PBS_O_HOME", "~")}, {"USER", job_.demand->owner}});
    return expand(path, values);
  }

  [[nodiscard]] std::string with_index(std::string path) const {
    return replace_all(std::move(path), "^array_index^", std::to_string(job_.index_of(run_.key.task)));
  }

  [[nodiscard]] Destination destination(const std::string& written, char letter) const {
    std::string path = with_index(contains(written, '$') ? expanded(written) : written);
    if (torque_ && job_.is_array() && !path.starts_with("/dev/") && with_index(written) == written)
      path += with_index("-^array_index^");
    return {path, fmt::format("{}.{}{}", description_.name, letter, number(job_.id)), run_.key.attempt == 1};
  }

  void set_program() {
    Program& main = launch_.main;
    main.via = Program::Via::login_shell;
    main.shell = description_.shell;
    // No flag of PBS names an input file, but a DRMAA template can.
    main.input = with_index(setting_or(description_.extras, sge::extra::input));
    launch_.folder = with_index(launch_.folder);
    if (description_.extras.contains(extra::run_command) && !main.words.empty())
      main.words = {"/bin/sh", "-c", join(main.words, " ")};
    if (description_.interactive && !description_.is_command) main.words.clear();  // the script only gives directives
    if (const std::string* root = find_in(description_.extras, extra::root_folder);
        root != nullptr && !description_.is_command) {
      // In a user namespace changing the root gains nothing, so it needs no privilege. The script lies outside.
      launch_.environment["PBS_O_ROOTDIR"] = *root;
      main.words.insert(main.words.begin(),
                        {"/bin/sh", "-c", R"(exec unshare -c --root="$PBS_O_ROOTDIR" "$SHELL" -s "$@" <"$0")"});
    }
    if (!description_.interactive) {
      main.output = description_.join == Join::into_error ? destination(description_.error, 'e')
                                                          : destination(description_.output, 'o');
      if (description_.join == Join::none) main.error = destination(description_.error, 'e');
    }
    launch_.keep_undeliverable = true;
    launch_.umask =
        std::strtoul(setting_or(description_.extras, extra::umask, "077").c_str(), nullptr, 8) & ACCESSPERMS;
    // Torque's mask is for the output files alone, unless the job gave one.
    if (torque_ && !description_.extras.contains(extra::umask)) launch_.program_umask = 022;
  }

  void set_limits() {
    const auto asked = [&](std::string_view name) { return asked_amount(site_, description_, name); };
    if (const auto size = asked("file")) launch_.process_limits[RLIMIT_FSIZE].hard = *size;
    if (const auto time = asked("pcput")) launch_.process_limits[RLIMIT_CPU].hard = *time;
    launch_.niceness = static_cast<int>(std::min(asked("nice").value_or(0), 19.0));
    const Queue* queue = find_named(site_.queues, job_.demand->queue);
    std::string delay = setting_or(site_.options, "kill_delay", "2");
    if (queue != nullptr) delay = queue->option("kill_delay", delay);
    launch_.termination_at_limit = {SIGTERM, Seconds{parse_count(delay)}};
    launch_.termination = {SIGTERM, Seconds{parse_count(setting_or(description_.extras, extra::kill_delay, delay))}};
    launch_.notice = "=>> PBS: job killed: {limit} {used} exceeded limit {allowed}\n";
  }

  /// The shell expands wildcards in the source ($0), and nothing else. A file is never copied onto itself.
  [[nodiscard]] Step copy_step(const Staged& file, bool inward) const {
    constexpr std::string_view each = R"(IFS=; status=0; for from in $0; do
      to=$1; [ ! -d "$to" ] || to=$to/${from##*/}
      [ ! "$from" -ef "$to" ] || continue
      )";
    // Only what staging itself made is listed (in $2) for removal afterwards.
    constexpr std::string_view in = R"([ -e "$to" ] || printf '%s\0' "$to" >>"$2"; $3 $4 -- "$from" "$1" || exit 1)";
    constexpr std::string_view out = R"($3 $4 -- "$from" "$1" && rm -rf -- "$from" || status=1)";
    const bool here = same_host(file.host, site_.server_name) || file.host == "localhost" ||
                      backend_.state().find_machine(file.host) != nullptr;
    const std::string far = (here ? "" : file.host + ":") + expanded(file.remote);
    const std::string near = expanded(file.local);
    return {.program = {literally({"/bin/sh", "-c", fmt::format("{}{}; done; exit $status", each, inward ? in : out),
                                   inward ? far : near, inward ? near : far, staged_list(), here ? "cp" : "scp",
                                   here ? "-rp" : "-Brp"})},
            .into_job_files = true,
            .needs_the_job = !inward,
            .purpose = inward ? "staging in " + far : "staging out " + near + ", which is still there,"};
  }

  [[nodiscard]] std::string staged_list() const { return spool_path(home_, run_.key, "staged"); }

  void add_stage_in() {
    for (const Staged& file : staged_files(description_, extra::stage_in))
      launch_.before.push_back(copy_step(file, true));
  }

  void add_stage_out() {
    for (const Staged& file : staged_files(description_, extra::stage_out))
      launch_.after.push_back(copy_step(file, false));
    if (!description_.extras.contains(extra::stage_in)) return;
    launch_.files.push_back({staged_list()});
    launch_.after.push_back({.program = {literally({"xargs", "-0r", "-a", staged_list(), "rm", "-rf", "--"})},
                             .purpose = "removing the files that were staged in"});
  }

  void add_script(std::vector<Step>& steps, const std::string& kind, const Names& arguments) const {
    const auto add = [&](const std::string& path, const std::string& user, bool optional) {
      Program program{.words = literally({path}), .host = launch_.is_outpost ? "" : launch_.main.host};
      program.words.insert(program.words.end(), arguments.begin(), arguments.end());
      if (!user.empty())
        program.variables = {{"PBS_NODEFILE", launch_.environment["PBS_NODEFILE"]}, {"PBS_NODENUM", "0"}};
      steps.push_back({.program = std::move(program),
                       .user = user,
                       .optional = optional,
                       .into_job_files = !launch_.is_outpost,
                       .purpose = "the " + kind});
    };
    const std::string suffix = setting_or(description_.extras, extra::script_suffix);
    const std::string site_script = fmt::format("{}/{}", home_.site_scripts(), kind);
    if (launch_.is_outpost) {
      add(site_script + ".parallel", "root", true);
      return add(site_script + ".user.parallel", "", true);
    }
    const bool has_suffix = !suffix.empty() && !contains(suffix, '/') && !suffix.starts_with("user");
    if (has_suffix) add(site_script + "." + suffix, "root", true);
    add(site_script, "root", true);
    if (has_suffix) steps.back().replaced_by = site_script + "." + suffix;
    add(site_script + ".user", "", true);
    if (const std::string* own = find_in(description_.resources, kind))
      add(own->starts_with('/') ? *own : description_.submit_folder + "/" + *own, "", false);
  }

  void add_scripts() {
    const std::string resources =
        join_assignments(listed_resources(site_, description_, job_.demand->request, description_.dialect));
    const Names who = literally({id_, job_.demand->owner, job_.demand->group, description_.name});
    const Names what = literally({resources, job_.demand->queue, description_.account,
                                  description_.is_command ? "" : launch_.files.front().path});
    add_script(launch_.before, "prologue", {who[0], who[1], who[2], who[3], what[0], what[1], what[2], what[3]});
    add_script(launch_.after, "epilogue",
               {who[0], who[1], who[2], who[3], "{session}", what[0],
                "cput={cpu},mem={memory}kb,vmem={virtual_memory}kb,walltime={walltime}", what[1], what[2], "{status}",
                what[3]});
  }

  Backend& backend_;
  const Home& home_;
  const Site& site_;
  const Job& job_;
  const Description& description_;
  const Run& run_;
  Launch& launch_;
  bool torque_;
  std::string id_;
};

}  // namespace

void complete_launch(Backend& backend, const Home& home, const Job& job, const Description& description, const Run& run,
                     Launch& launch) {
  Launcher(backend, home, job, description, run, launch).complete();
}

void check_staging(const Description& description) {
  for (const std::string_view direction : {extra::stage_in, extra::stage_out}) staged_files(description, direction);
}

}  // namespace oneq::pbs
