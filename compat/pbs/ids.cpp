#include "compat/pbs/ids.hpp"

#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

using Kind = Refusal::Kind;

struct Wording {
  std::string_view text;
  int torque_status;
  int pbspro_status;
};

/// The statuses are the originals' error numbers, modulo 256.
const std::map<Kind, Wording> wordings{{Kind::bad_value, {"Illegal attribute or resource value", 168, 166}},
                                       {Kind::forbidden, {"Unauthorized Request", 159, 159}},
                                       {Kind::unknown_job, {"Unknown Job Id", 153, 153}},
                                       {Kind::unknown_queue, {"Unknown queue", 172, 170}},
                                       {Kind::wrong_state, {"Request invalid for state of job", 170, 168}},
                                       {Kind::impossible, {"Job exceeds queue resource limits", 190, 188}},
                                       {Kind::queue_full, {"Maximum number of jobs already in queue", 228, 187}},
                                       {Kind::usage, {"", 2, 2}}};

constexpr int finished_status = 35;

bool is_this_server(const Site& site, std::string_view name) {
  return name.empty() || name == "localhost" || name == "default" || same_host(cut(name, ':').first, site.server_name);
}

std::string unknown_job_line(const Command& command, const std::string& given) {
  const std::string& name = command.call.command;
  if (command.dialect == Dialect::torque && name == "qdel") return "nonexistent job id: " + given;
  const std::string full = given.find('.') == std::string::npos ? given + "." + command.site().server_name : given;
  return fmt::format("Unknown Job Id {}{}", command.dialect == Dialect::torque && name == "qstat" ? "Error " : "",
                     full);
}

std::string finished_line(const Command& command, const std::string& id) {
  if (command.call.command == "qstat")
    return id + " Job has finished, use -x or -H to obtain historical job information";
  return command.call.command == "qdel" ? "Job has finished " + id : "Job has finished";
}

}  // namespace

std::optional<JobRef> parse_job_ref(const Site& site, std::string_view text) {
  const auto [local, server] = cut(cut(text, '@').first, '.');
  const auto [digits, brackets] = cut(local, '[');
  const std::optional<JobId> id = job_number(digits);
  if (!id || !is_this_server(site, server)) return std::nullopt;
  if (digits.size() == local.size() || brackets == "]") return JobRef{*id};
  const auto index = brackets.ends_with(']') ? job_number(cut(brackets, ']').first) : std::nullopt;
  if (!index || number(*index) > unbounded) return std::nullopt;
  return JobRef{*id, static_cast<Index>(number(*index))};
}

std::string job_id_text(const Site& site, const Job& job, std::optional<Index> task) {
  std::string text = std::to_string(number(job.id));
  if (job.is_array()) text += task ? fmt::format("[{}]", job.index_of(*task)) : "[]";
  return text.append(".").append(site.server_name);
}

Target find_target(Command& command, const std::string& text) {
  const std::optional<JobRef> ref = parse_job_ref(command.site(), text);
  if (!ref && !is_number(text.substr(0, 1))) refuse(Kind::usage, "illegally formed job identifier: {}", text);
  Target target{ref ? find_job(command.backend, ref->id) : nullptr};
  if (target.job && ref->index) {
    const auto& array = target.job->outline.array;
    const IndexSet task = array ? array->tasks_in({*ref->index, *ref->index}) : IndexSet{};
    if (task.empty()) {
      target.job.reset();
    } else {
      target.task = task.front();
    }
  }
  if (!target.job) throw Refusal(text, Kind::unknown_job);
  return target;
}

void for_each_target(Command& command, const Options& options, const std::function<void(const Target&)>& act) {
  if (options.operands.empty()) refuse(Kind::usage, "no job is named; see {} --help", command.call.command);
  for (const std::string& operand : options.operands) {
    reporting(command, [&] {
      const Target target = find_target(command, operand);
      command.require_control_of(*target.job);
      const std::string id = job_id_text(command.site(), *target.job, target.task);
      if (target.job->unfinished_among(target.tasks()).empty()) {
        if (command.dialect == Dialect::pbspro) throw JobHasFinished(id);
        refuse(Kind::wrong_state, "invalid state for job - COMPLETE {}", id);
      }
      act(target);
    });
  }
}

void reporting(Command& command, const std::function<void()>& action) {
  try {
    action();
  } catch (const Refusal& refusal) {
    report(command, refusal);
  }
}

void report(Command& command, const Refusal& refusal) {
  const Wording& wording = wordings.at(refusal.kind());
  const bool torque = command.dialect != Dialect::pbspro;
  command.status = torque ? wording.torque_status : wording.pbspro_status;
  std::string line = fmt::format("{} MSG={}", wording.text, refusal.what());
  if (dynamic_cast<const JobHasFinished*>(&refusal) != nullptr) {
    line = finished_line(command, refusal.what());
    command.status = finished_status;
  } else if (refusal.kind() == Kind::usage || command.call.command.starts_with("oneq")) {
    line = refusal.what();
    if (refusal.kind() != Kind::usage) command.status = 1;
  } else if (refusal.kind() == Kind::unknown_job && is_number(std::string_view(refusal.what(), 1))) {
    line = unknown_job_line(command, refusal.what());
  } else if (torque && command.call.command == "qsub") {
    line = fmt::format("submit error ({})", line);
  }
  command.err("{}: {}\n", command.call.command, line);
}

std::string queue_in_destination(const Site& site, std::string_view destination) {
  const auto [queue, server] = cut(destination, '@');
  if (!is_this_server(site, server)) refuse(Kind::unknown_queue, "this server is {}, not {}", site.server_name, server);
  return std::string(queue);
}

const Queue& queue_named(const Site& site, std::string_view name) {
  const Queue* queue = find_queue(site, name);
  if (queue == nullptr) {
    const Names known = names_of(site.queues);
    refuse(Kind::unknown_queue, "there is no queue \"{}\"{}; the queues are: {}", name, suggestion(name, known),
           list_some(known));
  }
  return *queue;
}

StatusCodes status_codes(Dialect dialect) {
  if (dialect == Dialect::pbspro) return {256, -29, -28, -27, -1, -10, -4};
  return {256, -11, -12, -10, -1, -2, -4};
}

}  // namespace oneq::pbs
