#include "compat/pbs/request.hpp"

#include <cmath>

#include "compat/pbs/extras.hpp"
#include "compat/resources.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/maui.hpp"
#include "parsers/requests.hpp"

namespace oneq::pbs {
namespace {

using Type = ValueType;

/// A request in the making. Its chunks exist before any row is applied.
struct Making {
  const Layout& layout;
  const Description& description;
  Request request;

  void require_everywhere(const Condition& condition) {
    for (Chunk& chunk : request.chunks) chunk.where.require(condition);
  }
  /// Memory for the whole job is shared out by slots, or in PBS Pro by pieces.
  void spread_memory(Amount total) {
    const bool by_slots = description.dialect == Dialect::torque;
    const auto parts = static_cast<Amount>(by_slots ? request.least_slots() : request.least_pieces());
    for (Chunk& chunk : request.chunks)
      chunk.memory = std::max(chunk.memory, std::floor(total * (by_slots ? chunk.slots : 1) / parts));
  }
  void limit_memory(Amount bytes) {
    if (bytes > 0) request.limits.memory = std::min(bytes, request.limits.memory.value_or(bytes));
  }
  [[nodiscard]] bool asks_for(std::string_view name) const { return description.resources.contains(name); }
};

struct Row {
  std::string_view name;
  Type type;
  /// Null for those that shape the chunks, or that only the launch reads.
  void (*apply)(Making&, const Value&) = nullptr;
};

void memory_for_each_slot(Making& making, const Value& value) {
  const Amount total = value.amount * static_cast<Amount>(making.request.least_slots());
  making.spread_memory(total);
  if (!making.asks_for("mem")) making.limit_memory(total);
}

/// Address space says little about what a program uses, so these bound its resident memory.
void virtual_memory(Making& making, Amount total) {
  if (!making.asks_for("mem") && !making.asks_for("pmem")) making.spread_memory(total);
  making.limit_memory(total);
}

void features(Making& making, const Value& value) {
  for (const std::string& word : split(value.text, ":,"))
    making.require_everywhere(parse_expression(word, {.kind = Condition::Kind::label}));
}

void hosts(Making& making, const Value& value) {
  making.require_everywhere(parse_expression(join(split(value.text, "+,:"), "|"), {.kind = Condition::Kind::host}));
}

void gpus(Making& making, const Value& value) {
  std::vector<Chunk>& chunks = making.request.chunks;
  // Slots that may lie anywhere say nothing of hosts, so the GPUs go with the first of them.
  if (making.asks_for("procs") && chunks.size() == 1 && chunks[0].least > 1) {
    chunks.push_back(chunks[0]);
    chunks[1].most = --chunks[1].least;
    chunks[0].least = chunks[0].most = 1;
    chunks[0].gpus = parse_count(value.text);
    return;
  }
  for (Chunk& chunk : making.request.chunks) chunk.gpus = std::max(chunk.gpus, parse_count(value.text));
}

template <const std::string_view& Fact>
void fact_is(Making& making, const Value& value) {
  const Resource as_resource{.name = std::string(Fact), .type = Type::text, .relation = Relation::equal};
  making.require_everywhere(resource_condition(as_resource, replace_all(value.text, ":", "|"), Notation::pbs));
}

/// Licences and the like, counted once for the job.
void generic_resources(Making& making, const Value& value) {
  for (const auto& [name, count] : parse_generic_resources(value.text)) making.request.job_wide[name] += count;
}

void placement(Making& making, const Value& value) {
  static const ByName<Spread> spreads{
      {"free", Spread::fill}, {"pack", Spread::pack}, {"scatter", Spread::scatter}, {"vscatter", Spread::scatter}};
  Request& request = making.request;
  for (const std::string& word : split(value.text, ":")) {
    if (const Spread* spread = find_in(spreads, lower(word))) {
      request.spread = *spread;
    } else if (word == "excl" || word == "exclhost") {
      request.sharing = Sharing::exclusive;
    } else if (word.starts_with("group=")) {
      const Resource* resource = find_resource(making.layout.site(), word.substr(6));
      if (resource == nullptr) refuse("there is no resource \"{}\" to group by", word.substr(6));
      request.sets = {.by = SetChoice::By::value, .resource = resource->name, .rank = SetChoice::Rank::smallest};
    } else if (word != "shared") {
      refuse("\"{}\" is not free, pack, scatter, excl, shared or group=", word);
    }
  }
}

constexpr std::array rows{
    Row{"nodes", Type::text},
    Row{"select", Type::text},
    Row{"procs", Type::integer},
    Row{"ncpus", Type::integer},
    Row{"nodect", Type::integer},
    Row{"procct", Type::integer},
    Row{"mpiprocs", Type::integer},
    Row{"ompthreads", Type::integer},
    Row{"file", Type::size},
    Row{"pcput", Type::duration},
    Row{"nice", Type::integer},
    Row{"prologue", Type::text},
    Row{"epilogue", Type::text},
    Row{"other", Type::text},
    Row{"qos", Type::text},
    Row{"advres", Type::text},
    Row{"place", Type::text, placement},
    Row{"walltime", Type::duration,
        [](Making& making, const Value& value) {
          if (value.amount > 0) making.request.limits.walltime = value.amount;
        }},
    Row{"cput", Type::duration,
        [](Making& making, const Value& value) {
          if (value.amount > 0) making.request.limits.cpu_time = value.amount;
        }},
    Row{"mem", Type::size,
        [](Making& making, const Value& value) {
          making.spread_memory(value.amount);
          making.limit_memory(value.amount);
        }},
    Row{"pmem", Type::size, memory_for_each_slot},
    Row{"vmem", Type::size, [](Making& making, const Value& value) { virtual_memory(making, value.amount); }},
    Row{"pvmem", Type::size,
        [](Making& making, const Value& value) {
          virtual_memory(making, value.amount * static_cast<Amount>(making.request.least_slots()));
        }},
    Row{"gpus", Type::integer, gpus},
    Row{"ngpus", Type::integer, gpus},
    Row{"feature", Type::text, features},
    Row{"neednodes", Type::text, features},
    Row{"host", Type::text, hosts},
    Row{"hostlist", Type::text, hosts},
    Row{"arch", Type::text, fact_is<fact::architecture>},
    Row{"opsys", Type::text, fact_is<fact::system>},
    Row{"partition", Type::text, fact_is<fact::partition>},
    Row{"procspeed", Type::integer,
        [](Making& making, const Value& value) {
          making.require_everywhere(fact_at_least(fact::mhz, value, Type::integer));
        }},
    Row{"naccesspolicy", Type::text,
        [](Making& making, const Value& value) { making.request.sharing = parse_node_access(value.text); }},
    Row{"nmatchpolicy", Type::text,
        [](Making& making, const Value& value) {
          if (upper(value.text) != "EXACTNODE" && upper(value.text) != "EXACTPROC")
            refuse("\"{}\" is not EXACTNODE or EXACTPROC", value.text);
          if (std::exchange(making.request.spread_is_default, false) && upper(value.text) == "EXACTPROC")
            making.request.spread = Spread::fill;
        }},
    Row{"nodeset", Type::text,
        [](Making& making, const Value& value) { making.request.sets = parse_node_set(value.text); }},
    Row{"gres", Type::text, generic_resources},
    Row{"software", Type::text, generic_resources},
};

const Row* find_row(const Site& site, std::string_view name) {
  // A site may define a name that is built in here but was not in the originals.
  const bool replaceable =
      contains(std::array{"gpus", "ngpus", "procspeed", "feature", "partition", "software", "qos"}, name);
  return replaceable && find_resource(site, name) != nullptr ? nullptr : find_named(rows, lower(name));
}

[[noreturn]] void refuse_unknown(const Site& site, std::string_view name) {
  Names known = names_of(rows);
  std::ranges::move(names_of(site.resources), std::back_inserter(known));
  refuse("unknown resource \"{0}\"{1}; a manager can define it: qmgr -c 'create resource {0} type=string'", name,
         suggestion(name, known));
}

void add_to_chunk(Making& making, Chunk& chunk, const std::string& name, const std::string& text) {
  const Site& site = making.layout.site();
  if (const Resource* resource = find_resource(site, name)) {
    // One that no host or server has a value for only labels the job.
    const bool label = resource->consumed == Resource::Consumed::no && resource->open_where_unstated;
    if (label) {
      parse_value(text, resource->type, Notation::pbs);
    } else {
      request_resource(*resource, text, Notation::pbs, chunk, making.request);
    }
  } else if (const auto property = property_condition(making.layout, name, text)) {
    chunk.where.require(*property);
  } else if (site.policy.global_consumables.contains(name)) {
    making.request.job_wide[name] = parse_count(text);
  } else {
    refuse_unknown(site, name);
  }
}

void add_select_field(Making& making, Chunk& chunk, const Assignment& field) {
  const std::string name = lower(field.name);
  const bool built_in = find_row(making.layout.site(), name) != nullptr;
  const std::string text = field.value.value_or("true");
  if (!field.value && find_resource(making.layout.site(), field.name) == nullptr) {
    chunk.where.require(parse_expression(field.name, {.kind = Condition::Kind::label}));
  } else if (name == "ncpus" || name == "lprocs") {
    chunk.slots = parse_count(text, 1);
  } else if (name == "mem" || name == "memory" || name == "vmem") {
    if (name != "vmem" || chunk.memory == 0) chunk.memory = parse_size(text, Notation::pbs);
  } else if ((name == "ngpus" || name == "gpus") && built_in) {
    chunk.gpus = parse_count(text);
  } else if (name == "mpiprocs" || name == "ompthreads") {
    parse_count(text);
  } else if (name == "host" || name == "vnode") {
    chunk.where.require(parse_expression(text, {.kind = Condition::Kind::host}));
  } else if (name == "feature" && built_in) {
    chunk.where.require(parse_expression(text, {.kind = Condition::Kind::label}));
  } else if (name == "arch" && built_in) {
    chunk.where.require(resource_condition(
        {.name = std::string(fact::system), .type = Type::text, .relation = Relation::equal}, text, Notation::pbs));
  } else if (const Resource* own = find_resource(making.layout.site(), field.name);
             built_in || (own != nullptr && own->consumed == Resource::Consumed::per_job)) {
    refuse("it is for the whole job, and follows a comma");
  } else {
    add_to_chunk(making, chunk, field.name, text);
  }
}

/// With the queue's and the server's `default_chunk`.
std::vector<Part> selected_parts(const Description& description, std::string_view text) {
  std::vector<Part> parts = parse_parts(text);
  const std::string* defaults = find_in(description.extras, extra::chunk_defaults);
  for (const Assignment& usual : defaults != nullptr ? parse_assignments(*defaults) : std::vector<Assignment>{}) {
    for (Part& part : parts) {
      if (find_named(part.fields, usual.name) == nullptr) part.fields.push_back(usual);
    }
  }
  return parts;
}

void add_selected(Making& making, std::string_view text) {
  for (const Part& part : selected_parts(making.description, text)) {
    Chunk chunk{.least = part.count, .most = part.count};
    for (const Assignment& field : part.fields) {
      at_place(field.name, [&] {
        // Torque's -L puts the count in a field.
        if (field.name != "tasks") return add_select_field(making, chunk, field);
        chunk.least = chunk.most = parse_count(field.value.value_or(""), 1);
      });
    }
    making.request.chunks.push_back(std::move(chunk));
  }
  Amount memory = 0;
  for (const Chunk& chunk : making.request.chunks) memory += chunk.memory > 0 ? chunk.memory * chunk.least : HUGE_VAL;
  if (std::isfinite(memory)) making.limit_memory(memory);
}

bool names_a_host_twice(const Layout& layout, const std::vector<Chunk>& chunks) {
  std::set<std::string> named;
  return std::ranges::any_of(chunks, [&](const Chunk& chunk) {
    if (chunk.where.operands.empty() || chunk.where.operands.front().kind != Condition::Kind::label) return false;
    const std::string& name = chunk.where.operands.front().name;
    return !named.insert(lower(name)).second &&
           std::ranges::any_of(layout.hosts, [&](const Host& host) { return same_host(name, host.node().name); });
  });
}

void shape_chunks(Making& making) {
  const Settings& resources = making.description.resources;
  Request& request = making.request;
  const auto count = [&](const char* name) {
    return at_place(name, [&] { return parse_count(setting_or(resources, name, "1"), 1); });
  };
  const std::string* select = find_in(resources, "select");
  if (select == nullptr) select = find_in(making.description.extras, extra::task_request);
  if (select != nullptr) {
    for (const auto& [name, text] : resources) {
      if (name == "nodes" || name == "procs" || is_for_chunks(making.layout.site(), name))
        refuse("select= and {}= do not mix; put all that a chunk needs inside select=", name);
    }
    at_place("select", [&] { add_selected(making, *select); });
  } else if (const std::string* nodes = find_in(resources, "nodes")) {
    if (making.asks_for("place")) refuse("nodes= and place= do not mix; use select=");
    request.chunks = at_place("nodes", [&] { return parse_node_request(*nodes); });
    if (request.least_slots() == 1) request.chunks[0].slots = count("ncpus");
    request.spread_is_default = !names_a_host_twice(making.layout, request.chunks) && !making.asks_for("procs");
    if (request.spread_is_default) request.spread = Spread::scatter;
  } else if (!making.asks_for("procs")) {
    request.chunks = {{.slots = count("ncpus")}};
  }
  if (making.asks_for("procs")) request.chunks.push_back({.least = count("procs"), .most = count("procs")});
}

/// Maui's `-W x=NAME:VALUE;...` says the same as `-l name=VALUE`.
Settings with_extensions(const Description& description) {
  Settings resources = description.resources;
  for (const std::string& extension :
       split(replace_all(setting_or(description.extras, extra::extensions), "FLAGS:ADVRES", "ADVRES"), ";")) {
    const std::size_t end = std::min(extension.find_first_of(":="), extension.size());
    const std::string name = lower(extension.substr(0, end));
    const Row* row = find_named(rows, name);
    if (row == nullptr || (row->apply == nullptr && name != "qos" && name != "advres"))
      refuse("-W x: {} is not supported", upper(name));
    resources[name] = extension.substr(std::min(end + 1, extension.size()));
  }
  return resources;
}

/// `select=` as PBS Pro rewrites an older style of request.
std::string select_for(const Description& description, const Request& request) {
  const std::string nodes = setting_or(description.resources, "nodes");
  const std::vector<Part> parts = nodes.empty() ? std::vector<Part>{} : parse_parts(nodes);
  Names texts;
  for (const Chunk& chunk : request.chunks) {
    std::string text = fmt::format("{}:ncpus={}", chunk.least, chunk.slots);
    if (texts.size() < parts.size() && chunk.slots > 1) text += fmt::format(":mpiprocs={}", chunk.slots);
    if (chunk.memory > 0) text += ":mem=" + print_size(chunk.memory, Notation::pbs);
    texts.push_back(std::move(text));
  }
  return join(texts, "+");
}

void add_pbspro_totals(const Description& description, const Request& request, Settings& listed) {
  listed.try_emplace("place", request.spread == Spread::scatter ? "scatter"
                              : listed.contains("select")       ? "free"
                                                                : "pack");
  listed.try_emplace("select", select_for(description, request));
  listed["ncpus"] = std::to_string(request.least_slots());
  listed["nodect"] = std::to_string(request.least_pieces());
  Amounts totals;
  for (const Part& part : selected_parts(description, listed["select"])) {
    for (const auto& [name, value] : part.fields) {
      if (name == "mem") totals[name] += part.count * parse_size(value.value_or(""), Notation::pbs);
      if (name == "mpiprocs" || name == "ngpus") totals[name] += part.count * parse_real(value.value_or(""));
    }
  }
  for (const auto& [name, total] : totals)
    listed.try_emplace(name, name == "mem" ? print_size(total, Notation::pbs) : fmt::format("{}", total));
}

}  // namespace

ValueType resource_type(const Site& site, std::string_view name) {
  if (const Row* row = find_row(site, name)) return row->type;
  if (const Resource* resource = find_resource(site, name)) return resource->type;
  refuse_unknown(site, name);
}

std::string resource_name(const Site& site, const std::string& written) {
  return find_row(site, written) != nullptr && find_resource(site, written) == nullptr ? lower(written) : written;
}

bool is_for_chunks(const Site& site, std::string_view name) {
  const Resource* resource = find_resource(site, name);
  if (resource == nullptr) return name == "ncpus" || name == "mem";
  return resource->consumed == Resource::Consumed::per_piece && contains(setting_or(resource->options, "flag"), 'h');
}

Value parse_resource(const Site& site, std::string_view name, std::string_view text) {
  return at_place(name, [&] {
    Value value = parse_value(text, resource_type(site, name), Notation::pbs);
    if (name == "nodes") value.amount = static_cast<Amount>(Request{parse_node_request(text)}.least_pieces());
    if (value.amount < 0) refuse("the amount cannot be negative");
    return value;
  });
}

Request make_request(const Layout& layout, const Description& description) {
  Making making{layout, description};
  shape_chunks(making);
  for (const auto& entry : with_extensions(description)) {
    const auto& [name, text] = entry;
    if (const Row* row = find_row(layout.site(), name)) {
      const Value value = parse_resource(layout.site(), name, text);
      if (row->apply != nullptr) at_place(name, [&] { row->apply(making, value); });
    } else {
      for (Chunk& chunk : making.request.chunks)
        at_place(name, [&] { add_to_chunk(making, chunk, entry.first, entry.second); });
    }
  }
  if (description.extras.contains(extra::node_exclusive)) making.request.sharing = Sharing::exclusive;
  return std::move(making.request);
}

std::string asked_service(const Description& description) { return setting_or(with_extensions(description), "qos"); }

std::string asked_reservation(const State& state, const Description& description) {
  const std::string name = setting_or(with_extensions(description), "advres");
  const auto labelled = std::ranges::find(state.reservations(), name, &Reservation::label);
  return !name.empty() && labelled != state.reservations().end() ? labelled->name : name;
}

Settings listed_resources(const Site& site, const Description& description, const Request& request, Dialect dialect) {
  Settings listed;
  if (description.dialect == Dialect::sge) {
    listed["procs"] = std::to_string(request.least_slots());
    if (request.limits.walltime) listed["walltime"] = print_duration(*request.limits.walltime);
    return listed;
  }
  for (const auto& [name, text] : description.resources) {
    const Row* row = find_row(site, name);
    const bool tidied = row != nullptr && (row->type == Type::size || row->type == Type::duration);
    listed[name] = tidied ? print_value(parse_value(text, row->type, Notation::pbs), row->type, Notation::pbs) : text;
  }
  if (listed.contains("nodes")) listed["nodect"] = std::to_string(request.least_pieces());
  if (dialect == Dialect::pbspro) add_pbspro_totals(description, request, listed);
  return listed;
}

std::vector<ChunkShape> chunk_shapes(const Description& description, const Request& request) {
  std::vector<ChunkShape> shapes;
  shapes.reserve(request.chunks.size());
  for (const Chunk& chunk : request.chunks) shapes.push_back({chunk.slots, chunk.slots});
  if (description.dialect != Dialect::pbspro) return shapes;
  const std::vector<Part> parts =
      selected_parts(description, setting_or(description.resources, "select", select_for(description, request)));
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const auto field = [&](std::string_view name, std::uint32_t fallback) {
      const Assignment* found = find_named(parts[index].fields, name);
      return found != nullptr && found->value ? parse_count(*found->value) : fallback;
    };
    shapes.at(index) = {std::max(field("mpiprocs", 1), 1U), field("ompthreads", shapes[index].threads)};
  }
  return shapes;
}

std::optional<Amount> asked_amount(const Site& site, const Description& description, std::string_view name) {
  const std::string* text = find_in(description.resources, name);
  return text != nullptr ? std::optional(parse_resource(site, name, *text).amount) : std::nullopt;
}

}  // namespace oneq::pbs
