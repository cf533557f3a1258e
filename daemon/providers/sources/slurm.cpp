// Agents as pilot jobs. All of a provider's have one job name, and each has its node's name as its comment.
#include "base/system.hpp"
#include "daemon/providers/sources/source.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/context.hpp"

namespace oneq {
namespace {

using Stage = Listing::Entry::Stage;

/// The log of a pilot that ends well is removed. Where Slurm does not confine the pilot to its CPUs, nobody can tell
/// which they are, so jobs are only counted against them.
constexpr std::string_view pilot_script = R"sh(#!/bin/sh
log={log}
if [ -w "${{log%/*}}" ]; then exec >>"$log" 2>&1; fi
trap : TERM
ONEQ_HOME=$(mktemp -d) || exit
export ONEQ_HOME
trap 'rm -rf "$ONEQ_HOME"' EXIT
[ "$(id -u)" != 0 ] || chmod 755 "$ONEQ_HOME"

set -- --give-up-after {patience}
unset OMP_NUM_THREADS OMP_THREAD_LIMIT
[ "$(nproc)" -le "$SLURM_CPUS_ON_NODE" ] || set -- "$@" --no-binding
memory=${{SLURM_MEM_PER_NODE:-$((${{SLURM_MEM_PER_CPU:-0}} * SLURM_CPUS_ON_NODE))}}
[ "$memory" -eq 0 ] || set -- "$@" --memory "${{memory}}mb"
left=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%L | tr - :)
case $left in [0-9]*) set -- "$@" --lifetime "$left" ;; esac

{oneq} agent "$@" --context /dev/stdin <<'END' && rm -f "$log"
{context}END
)sh";

std::string job_name(const Provider& provider) { return "oneq-" + provider.tag; }

Names check(const Names& arguments, const std::string& /*folder*/) {
  static const Names own{"--job-name", "-J", "--comment", "--nodes", "-N", "--ntasks",  "-n",         "--cpus-per-task",
                         "-c",         "-o", "--output",  "--error", "-e", "--array",   "-a",         "--clusters",
                         "-M",         "-W", "--wait",    "--wrap",  ":",  "--requeue", "--test-only"};
  for (const std::string& argument : arguments) {
    const std::string flag(argument.starts_with("--") ? cut(argument, '=').first : argument.substr(0, 2));
    if (contains(own, flag)) refuse("sbatch's {} is not for a pilot, which is one job with --cores CPUs", flag);
  }
  if (!arguments.empty() && !arguments[0].starts_with('-')) refuse("\"{}\" is no option of sbatch", arguments[0]);
  return arguments;
}

Errand request(const Provider& provider, const Home& home, const Settings& context) {
  const NodeShape& shape = provider.shape;
  const std::string& node = context.at("ONEQ_NAME");
  const std::string logs = home.path + "/pilots";
  make_folder(logs, 0700);
  Names words{"sbatch", "--chdir=/"};
  if (shape.memory) words.push_back(fmt::format("--mem={}M", std::ceil(*shape.memory / mebibyte)));
  if (shape.lifetime) words.push_back(fmt::format("--time=0:{}", shape.lifetime->count()));
  words.insert(words.end(), provider.arguments.begin(), provider.arguments.end());
  words.insert(words.end(), {"--job-name=" + job_name(provider), "--comment=" + node, "--nodes=1", "--ntasks=1",
                             "--no-requeue", fmt::format("--cpus-per-task={}", shape.cores), "--output=/dev/null"});
  // Long enough for the server to be restarted.
  const Seconds patience = std::max(provider.terms.idle_timeout, Seconds{300});
  return {std::move(words),
          fmt::format(pilot_script, fmt::arg("log", shell_word(logs + "/" + node + ".log")),
                      fmt::arg("patience", patience.count()), fmt::arg("oneq", shell_word(installed_program("oneq"))),
                      fmt::arg("context", print_context(context)))};
}

Errand list(const Provider& provider) {
  return {{"squeue", "--noheader", "--me", "--all", "--states=all", "--name=" + job_name(provider),
           "--format=%k %i %T %R"}};
}

Stage stage_of(const std::string& state) {
  static const Names over{"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                          "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  if (contains(over, state)) return Stage::over;
  if (state == "COMPLETING") return Stage::ending;
  return state == "PENDING" || state == "CONFIGURING" || state.ends_with("_HOLD") ? Stage::queued : Stage::started;
}

Listing read_list(const Provider& provider, const std::string& output) {
  Listing listing;
  for (const std::string& line : split(output, "\n")) {
    const Names words = split(line, " ");
    if (words.size() < 3 || !is_named_by(provider, words[0]) || !is_number(words[1]))
      refuse("squeue printed a line that is no pilot's: {}", one_line(line));
    listing.machines.push_back({words[0], words[1], stage_of(words[2]),
                                one_line("Slurm job " + join(Names(words.begin() + 1, words.end()), " "))});
  }
  return listing;
}

Errand release(const Provider& provider, const Lease& lease) {
  return {{"scancel", "--quiet", "--name=" + job_name(provider), lease.handle}};
}

}  // namespace

const Source slurm_source{
    .name = "slurm", .check = check, .request = request, .list = list, .read_list = read_list, .release = release};

}  // namespace oneq
