// `oneq explain`: how a submission is understood, with no server.
#include <boost/json.hpp>

#include "cli/tools.hpp"
#include "compat/client/client.hpp"
#include "compat/client/reading.hpp"
#include "compat/json_text.hpp"
#include "compat/moving/rehearsal.hpp"
#include "compat/pbs/request.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/extras.hpp"
#include "parsers/requests.hpp"

namespace oneq {
namespace {

namespace json = boost::json;

/// The queues, environments and resources that the job names are taken to exist.
Request understand(Description job, moving::Rehearsal& site) {
  if (job.dialect != Dialect::sge) {
    Settings named = job.resources;
    for (const Part& part :
         job.resources.contains("select") ? parse_parts(job.resources.at("select")) : std::vector<Part>{}) {
      for (const auto& [name, value] : part.fields) {
        if (value && name != "vnode") named[name] = *value;
      }
    }
    for (const std::string& word : split(setting_or(job.resources, "place"), ":")) {
      if (word.starts_with("group=")) named.emplace(cut(word, '=').second, "any");
    }
    for (const auto& [name, value] : named) {
      if (is_refused([&, &its = name] { pbs::resource_type(site.state().site, its); }))
        site.assume_resource(name, value, Notation::pbs);
    }
    return pbs::make_request(site.state().layout(), job);
  }
  for (Settings* resources : {&job.resources, &job.soft_resources}) {
    for (const auto& [name, value] : *resources) {
      if (sge::find_complex(site.state().site, name) == nullptr && name != "gpu")
        site.assume_resource(name, value, Notation::grid);
    }
    sge::normalise_resources(site.state().site, *resources);
  }
  for (const std::string_view list : {sge::extra::queues, sge::extra::soft_queues, sge::extra::master_queues}) {
    if (const auto written = job.extras.extract(std::string(list))) parse_queue_list(written.mapped());
  }
  if (job.extras.contains(sge::extra::environment)) job.extras[std::string(sge::extra::environment)] = "mpi";
  return sge::make_request(site.state().layout(), job);
}

json::object chunk_as_json(const Chunk& chunk, std::string_view nodes_part) {
  json::object object{{"count", chunk.least},
                      {"cpus", chunk.slots},
                      {"gpus", chunk.gpus},
                      {"mem_bytes", static_cast<std::uint64_t>(chunk.memory)},
                      {"host", nullptr}};
  json::array properties;
  const std::string_view first = cut(nodes_part, ':').first;
  for (const Condition& part : chunk.where.operands) {
    if (part.kind == Condition::Kind::within_limit) continue;
    const bool is_plain = part.kind == Condition::Kind::label;
    if (part.kind == Condition::Kind::host || (is_plain && part.name == first)) {
      object["host"] = part.name;
    } else {
      properties.emplace_back(is_plain ? part.name : describe(part));
    }
  }
  object["properties"] = std::move(properties);
  return object;
}

json::object as_json(const ReadJob& read, const Request& request, const Names& assumed) {
  const Description& job = read.submission.description;
  const std::string queue = job.dialect == Dialect::sge ? setting_or(job.extras, sge::extra::queues) : job.queue;
  json::object object{{"dialect", facts(job.dialect).name},
                      {"dialect_because", read.dialect_because},
                      {"name", job.name},
                      {"queue", nullptr},
                      {"walltime_s", nullptr},
                      {"join", job.join != Join::none},
                      {"pe", nullptr},
                      {"array", nullptr}};
  if (!queue.empty()) object["queue"] = queue;
  if (request.limits.walltime) object["walltime_s"] = std::llround(*request.limits.walltime);
  const Names parts = split(setting_or(job.resources, "nodes"), "+");
  json::array chunks;
  for (const Chunk& chunk : request.chunks)
    chunks.push_back(chunk_as_json(chunk, chunks.size() < parts.size() ? parts[chunks.size()] : ""));
  object["chunks"] = std::move(chunks);
  if (const std::string* pattern =
          job.dialect == Dialect::sge ? find_in(job.extras, sge::extra::environment) : nullptr) {
    const Chunk& slots = request.chunks.front();
    object["pe"] = {{"pattern", *pattern},
                    {"min", slots.least},
                    {"max", slots.most == unbounded ? json::value() : json::value(slots.most)}};
  }
  if (job.array)
    object["array"] = {{"count", job.array->tasks.size()},
                       {"limit", job.max_running ? json::value(*job.max_running) : json::value()}};
  json::array settings;
  for (const GivenSetting& setting : read.settings)
    settings.push_back({{"setting", setting.text}, {"from", setting.place}});
  object["settings"] = std::move(settings);
  object["no_effect"] = json::value_from(read.advice);
  object["assumed"] = json::value_from(assumed);
  return object;
}

void print_in_words(const ReadJob& read, const Request& request, const Names& assumed) {
  fmt::print("Dialect: {}, because {}.\n\nSettings:\n", facts(read.submission.description.dialect).name,
             read.dialect_because);
  for (const GivenSetting& setting : read.settings) fmt::print("  {:<44} {}\n", setting.text, setting.place);
  static constexpr std::array spreads{"wherever there is room", "all on one host", "each on a host of its own",
                                      "dealt round the hosts"};
  const std::string* environment = find_in(read.submission.description.extras, sge::extra::environment);
  fmt::print("\nIt asks for, {}:\n", environment != nullptr ? "spread as parallel environment " + *environment + " says"
                                                            : spreads.at(static_cast<std::size_t>(request.spread)));
  for (const Chunk& chunk : request.chunks) {
    std::string line = fmt::format("{}{} x {} slot{}", chunk.least,
                                   chunk.most == chunk.least ? ""
                                   : chunk.most == unbounded ? " or more"
                                                             : fmt::format(" to {}", chunk.most),
                                   chunk.slots, chunk.slots == 1 ? "" : "s");
    if (chunk.memory > 0) line += ", " + print_size(chunk.memory, Notation::pbs);
    if (chunk.gpus > 0) line += fmt::format(", {} GPU", chunk.gpus);
    for (const auto& [name, amount] : chunk.consumes) line += fmt::format(", {} of {}", amount, name);
    for (const Condition& part : chunk.where.operands)
      line += part.kind == Condition::Kind::within_limit ? "" : ", with " + describe(part);
    fmt::print("  {}\n", line);
  }
  if (request.limits.walltime) fmt::print("  for at most {}\n", print_duration(*request.limits.walltime));
  if (!assumed.empty()) fmt::print("\nThe site must define: {}\n", join(assumed, ", "));
  if (!read.advice.empty()) fmt::print("\nWithout effect:\n  {}\n", join(read.advice, "\n  "));
}

}  // namespace

void explain(Names arguments) {
  const bool wants_json = !arguments.empty() && (arguments.front() == "--json" || arguments.back() == "--json");
  if (wants_json) arguments.erase(arguments.front() == "--json" ? arguments.begin() : arguments.end() - 1);
  const ReadJob read = read_job(make_invocation("qsub", std::move(arguments)), Home::for_commands());
  moving::Rehearsal site(new_site(read.submission.description.dialect, "localhost"), {});
  const Request request = understand(read.submission.description, site);
  if (wants_json) {
    fmt::print("{}\n", json_text(as_json(read, request, site.assumed)));
  } else {
    print_in_words(read, request, site.assumed);
  }
}

}  // namespace oneq
