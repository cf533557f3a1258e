#include "compat/sge/complexes.hpp"

#include "compat/jobs.hpp"
#include "compat/resources.hpp"
#include "compat/sge/extras.hpp"
#include "compat/sge/root.hpp"
#include "compat/sge/sensing.hpp"
#include "parsers/grid_files.hpp"
#include "parsers/requests.hpp"

namespace oneq::sge {
namespace {

/// name, shortcut, type, relation and whether it can be requested; none is consumable but `slots`.
constexpr std::string_view stock_table =
    "arch a STRING == YES;calendar c STRING == YES;cpu cpu DOUBLE >= YES;display_win_gui dwg BOOL == YES;"
    "hostname h HOST == YES;load_avg la DOUBLE >= NO;load_long ll DOUBLE >= NO;load_medium lm DOUBLE >= NO;"
    "load_short ls DOUBLE >= NO;m_core core INT <= YES;m_socket socket INT <= YES;m_thread thread INT <= YES;"
    "m_topology topo STRING == YES;m_topology_inuse utopo STRING == YES;mem_free mf MEMORY <= YES;"
    "mem_total mt MEMORY <= YES;mem_used mu MEMORY >= YES;min_cpu_interval mci TIME <= NO;"
    "np_load_avg nla DOUBLE >= NO;np_load_long nll DOUBLE >= NO;np_load_medium nlm DOUBLE >= NO;"
    "np_load_short nls DOUBLE >= NO;num_proc p INT == YES;qname q STRING == YES;rerun re BOOL == NO;"
    "seq_no seq INT == NO;swap_free sf MEMORY <= YES;swap_rate sr MEMORY >= YES;swap_rsvd srsv MEMORY >= YES;"
    "swap_total st MEMORY <= YES;swap_used su MEMORY >= YES;tmpdir tmp STRING == NO;virtual_free vf MEMORY <= YES;"
    "virtual_total vt MEMORY <= YES;virtual_used vu MEMORY >= YES";

/// These are for each slot.
constexpr std::array memory_limits{"h_vmem",  "h_rss",         "h_data",   "m_mem_free", "mem",
                                   "mem_req", "mem_requested", "ram_free", "rmem",       "tmem"};
/// These say how much a host must have free, so they are for the job as a whole.
constexpr std::array free_memory{"mem_free", "virtual_free"};
constexpr std::array gpu_names{"gpu", "gpus", "ngpus"};

Condition negation(Condition condition) {
  return {.kind = Condition::Kind::negation, .operands = {std::move(condition)}};
}

template <class Replace>
void replace_leaves(Condition& condition, const Replace& replace) {
  if (condition.kind > Condition::Kind::negation) return replace(condition);
  for (Condition& operand : condition.operands) replace_leaves(operand, replace);
}

Condition architecture_condition(std::string_view text) {
  Condition condition = parse_expression(text, {.kind = Condition::Kind::label});
  replace_leaves(condition, [](Condition& leaf) {
    Condition any{.kind = Condition::Kind::any};
    for (const std::string machine : {"x86_64", "aarch64", "ppc64le", "riscv64", "s390x", "i686"}) {
      const std::string own = architecture_name(machine);
      const auto matching = [&](const std::string& name) { return matches(leaf.name, name); };
      if (std::ranges::any_of(Names{own, replace_all(own, "lx-", "lx24-"), replace_all(own, "lx-", "lx26-")},
                              matching)) {
        any.operands.push_back(
            {.kind = Condition::Kind::value, .name = std::string(fact::architecture), .value = {.text = machine}});
      }
    }
    leaf = any.operands.empty() ? Condition{.kind = Condition::Kind::value,
                                            .name = std::string(fact::architecture),
                                            .value = {.text = leaf.name}}
                                : any;
  });
  return condition;
}

/// One `-l` item, added to a chunk and its request.
class Asker {
 public:
  Asker(const Layout& layout, Chunk& chunk, Request& request)
      : layout_(layout), site_(layout.site()), chunk_(chunk), request_(request) {}

  void ask(const std::string& name, const std::string& text) {
    const Resource* complex = find_complex(site_, name);
    if (complex == nullptr) return ask_convenience(name, text);
    if (complex->requestable == Resource::Requestable::no) refuse("it cannot be requested");
    if (name == "slots") {
      chunk_.slots = parse_count(text, 1);
    } else if (name == "hostname" || name == "qname") {
      chunk_.where.require(
          parse_expression(text, {.kind = name == "qname" ? Condition::Kind::queue : Condition::Kind::host}));
    } else if (name == "arch") {
      chunk_.where.require(architecture_condition(text));
    } else if (find_named(stock_complexes(), name) != nullptr) {
      ask_stock(*complex, text);
    } else {
      request_resource(*complex, text, Notation::grid, chunk_, request_);
    }
  }

 private:
  void ask_stock(const Resource& complex, const std::string& text) {
    const std::string& name = complex.name;
    const std::string_view key = limit_key(name);
    if (!key.empty() && upper(text) == "INFINITY") return;
    const Value value = parse_value(text, complex.type, Notation::grid);
    if (!key.empty())
      chunk_.where.require({.kind = Condition::Kind::within_limit, .name = std::string(key), .value = value});
    if (name == "h_rt") request_.limits.walltime = value.amount;
    if (complex.consumed != Resource::Consumed::no)
      return request_resource(complex, text, Notation::grid, chunk_, request_);
    if (contains(memory_limits, name)) chunk_.memory = std::max(chunk_.memory, value.amount);
    if (contains(free_memory, name)) chunk_.memory = std::max(chunk_.memory, std::floor(value.amount / chunk_.least));

    // A value that the site has stated for a host goes before what is detected there.
    Condition detected;
    if (!fact_for(name).empty())
      detected = {Condition::Kind::value, std::string(fact_for(name)), complex.relation, complex.type, value};
    const Condition stated = resource_condition(complex, text, Notation::grid);
    if (key.empty() && detected.always() && !contains(free_memory, name)) return chunk_.where.require(stated);
    if (find_resource(site_, name) == nullptr) return chunk_.where.require(detected);
    const Condition unstated = negation({Condition::Kind::value, name, Relation::at_most, complex.type, {0, "0"}});
    chunk_.where.require({.kind = Condition::Kind::any, .operands = {stated, {.operands = {unstated, detected}}}});
  }

  /// What works on a new cluster, until the site defines the name.
  void ask_convenience(const std::string& name, const std::string& text) {
    if (contains(memory_limits, name)) {
      chunk_.memory = std::max(chunk_.memory, parse_size(text, Notation::grid));
    } else if (const auto property = is_number(text) && contains(gpu_names, name)
                                         ? std::nullopt
                                         : property_condition(layout_, name, text)) {
      chunk_.where.require(*property);
    } else if (contains(gpu_names, name)) {
      chunk_.gpus = upper(text) == "TRUE" ? 1 : parse_count(text);
    } else if (name == "exclusive" || name == "excl") {
      if (parse_boolean(text)) request_.sharing = Sharing::exclusive;
    } else if (name == "feature") {
      chunk_.where.require(parse_expression(text, {.kind = Condition::Kind::label}));
    } else {
      const std::string_view type = is_number(text) ? "INT <=" : upper(text) == "TRUE" ? "BOOL ==" : "RESTRING ==";
      refuse(
          "unknown resource \"{0}\"{1}; a manager can define it: (qconf -sc; echo '{0} {0} {2} YES NO 0 0') >c; qconf "
          "-Mc c",
          name, suggestion(name, names_of(all_complexes(site_))), type);
    }
  }

  const Layout& layout_;
  const Site& site_;
  Chunk& chunk_;
  Request& request_;
};

void add_parallel_environment(const Site& site, const Description& description, Request& request) {
  const std::string* pattern = find_in(description.extras, extra::environment);
  if (pattern == nullptr) return;
  const IndexRange range = parse_slot_range(setting_or(description.extras, extra::slot_range));
  request.chunks = {{.least = range.first, .most = range.last}};
  request.sets = {.by = SetChoice::By::environment, .values = split(*pattern, "|")};
  if (!matching_environments(site, request.sets.values).empty()) return;
  Names known = names_of(site.environments);
  for (const ParallelEnvironment& builtin : builtin_environments()) add_once(known, builtin.name);
  refuse("job rejected: the requested parallel environment \"{}\" does not exist; these do: {}", *pattern,
         list_some(known));
}

void add_binding(const Layout& layout, const Description& description, Request& request) {
  const Names words = split(setting_or(description.extras, extra::binding), " ");
  if (words.empty()) return;
  request.cores = at_place("-binding", [&] { return parse_core_pattern(words.back()); });
  request.cores->binds = words.size() == 1 || words[0] == "set";
  // A core is never given out twice, so a serial job that wants several takes a slot for each.
  const auto has_them = [&](const Host& host) {
    const Node& node = host.node();
    return node.hardware &&
           std::min<std::size_t>(node.hardware->cores.size(), node.declared.slots) >= request.cores->count;
  };
  if (request.sets.by == SetChoice::By::nothing && std::ranges::any_of(layout.hosts, has_them)) {
    request.chunks[0].slots = std::max(request.chunks[0].slots, request.cores->count);
  }
}

Condition condition_for(const Layout& layout, const std::string& name, const std::string& text) {
  Chunk chunk;
  Request request;
  at_place(name, [&] { Asker(layout, chunk, request).ask(name, text); });
  chunk.consumes.merge(request.job_wide);
  for (const auto& [consumable, amount] : chunk.consumes)
    chunk.where.require({Condition::Kind::value, consumable, Relation::at_most, ValueType::real, {amount, text}});
  if (chunk.memory > 0) chunk.where.require(fact_at_least(fact::memory, {chunk.memory, text}, ValueType::size));
  return chunk.where;
}

}  // namespace

const std::vector<Resource>& stock_complexes() {
  static const std::vector<Resource> stock = [] {
    std::string table = "slots s INT <= YES YES 1 1000\n";
    Names rows = split(stock_table, ";");
    for (const std::string_view name : limit_names) {
      rows.push_back(
          fmt::format("{0} {0} {1} <= YES", name, name.ends_with("rt") || name.ends_with("cpu") ? "TIME" : "MEMORY"));
    }
    for (const std::string& row : rows) {
      const std::string type = split(row, " ")[2];
      table += fmt::format("{} NO {} 0\n", row,
                           type == "TIME"                       ? "0:0:0"
                           : type == "STRING" || type == "HOST" ? "NONE"
                                                                : "0");
    }
    std::vector<Resource> resources = parse_complexes(table, "stock");
    for (Resource& resource : resources) resource.open_where_unstated = true;
    return resources;
  }();
  return stock;
}

const Resource* find_complex(const Site& site, std::string_view name) {
  if (const Resource* own = find_resource(site, name)) return own;
  const auto stock = std::ranges::find_if(
      stock_complexes(), [&](const Resource& each) { return each.name == name || each.shortcut == name; });
  return stock == stock_complexes().end() ? nullptr : &*stock;
}

std::vector<Resource> all_complexes(const Site& site) {
  std::vector<Resource> all = site.resources;
  std::ranges::copy_if(stock_complexes(), std::back_inserter(all),
                       [&](const Resource& stock) { return find_named(site.resources, stock.name) == nullptr; });
  std::ranges::sort(all, {}, &Resource::name);
  return all;
}

Values parse_values(const Site& site, std::string_view text) {
  Values values;
  for (const std::string& item : parse_name_list(text)) {
    const auto [name, value] = cut(item, '=');
    const Resource* complex = find_complex(site, name);
    if (complex == nullptr) refuse("unknown resource \"{}\"; qconf -mc defines one", name);
    values[complex->name] =
        at_place(name, [&, written = value] { return parse_value(written, complex->type, Notation::grid); });
  }
  return values;
}

std::string print_values(const Site& site, const Values& values) {
  Names items;
  for (const auto& [name, value] : values) {
    const Resource* complex = find_complex(site, name);
    const ValueType type = complex != nullptr ? complex->type : ValueType::text;
    items.push_back(name + "=" +
                    (type == ValueType::boolean ? (value.amount != 0 ? "TRUE" : "FALSE")
                                                : print_value(value, type, Notation::grid)));
  }
  return items.empty() ? "NONE" : join(items, ",");
}

Values sensed_values(const Site& site, const Settings& readings) {
  Values values;
  for (const auto& [name, text] : readings) {
    try {
      values.merge(parse_values(site, name + "=" + text));
    } catch (const Refusal&) {  // a sensor may report more than the site has defined
    }
  }
  return values;
}

std::string_view limit_key(std::string_view name) {
  if (name == "h_rt") return "walltime";
  if (name == "h_cpu") return "cput";
  const auto* const found = std::ranges::find(limit_names, name);
  return found != limit_names.end() ? *found : "";
}

std::string_view fact_for(std::string_view name) {
  static const ByName<std::string_view> facts{{"num_proc", fact::threads}, {"m_thread", fact::threads},
                                              {"m_core", fact::cores},     {"m_socket", fact::sockets},
                                              {"mem_total", fact::memory}, {"virtual_total", fact::memory},
                                              {"swap_total", fact::swap}};
  const std::string_view* found = find_in(facts, name);
  return found != nullptr ? *found : "";
}

std::string counted_as(const Site& site, std::string_view name) {
  const Resource* complex = find_complex(site, name);
  if (complex != nullptr && complex->consumed != Resource::Consumed::no) return complex->name;
  if (complex != nullptr) name = complex->name;
  if (contains(memory_limits, name) || contains(free_memory, name)) return std::string(counted::memory);
  if (complex == nullptr && contains(gpu_names, name)) return std::string(counted::gpus);
  refuse("\"{}\" is not a consumable resource, so there is nothing to count", name);
}

std::string quota_resource_name(const std::string& counted_name) {
  return counted_name == counted::memory ? "h_vmem" : counted_name == counted::gpus ? "gpu" : counted_name;
}

void normalise_resources(const Site& site, Settings& resources, const Names& order) {
  std::vector<std::pair<std::string, std::string>> written(resources.begin(), resources.end());
  for (const std::string& name : order) {
    if (const std::string* text = find_in(resources, name)) written.emplace_back(name, *text);
  }
  resources.clear();
  for (const auto& [name, text] : written) {
    const Resource* complex = find_complex(site, name);
    const bool is_time = complex != nullptr && complex->type == ValueType::duration && upper(text) != "INFINITY";
    const auto seconds = [&, time = text] { return fmt::format("{:.0f}", parse_duration(time, Notation::grid)); };
    resources[complex != nullptr ? complex->name : name] = is_time ? at_place(name, seconds) : text;
  }
}

Condition queue_condition(const Site& site, std::string_view list) {
  Condition condition = parse_queue_list(list);
  replace_leaves(condition, [&](Condition& leaf) {
    if (leaf.kind != Condition::Kind::queue || is_pattern(leaf.name)) return;
    const Queue* queue = find_queue(site, leaf.name);
    if (queue == nullptr)
      refuse(Refusal::Kind::unknown_queue, "Job was rejected because job requests unknown queue \"{}\"{}", leaf.name,
             suggestion(leaf.name, names_of(site.queues)));
    leaf.name = queue->name;
  });
  return condition;
}

Request make_request(const Layout& layout, const Description& description) {
  const Site& site = layout.site();
  const Settings& extras = description.extras;
  Request request{.chunks = {{}},
                  .immediate = setting_or(extras, extra::immediate, description.interactive ? "y" : "n") == "y"};
  add_parallel_environment(site, description, request);
  Chunk& chunk = request.chunks.front();
  for (const Resource& resource : site.resources) {
    const Amount usual = resource.relation == Relation::exclusive || resource.name == counted::slots
                             ? 0
                             : resource.default_request.amount;
    if (usual > 0 && resource.consumed != Resource::Consumed::no) {
      (resource.consumed == Resource::Consumed::per_job ? request.job_wide : chunk.consumes)[resource.name] = usual;
    }
  }
  for (const auto& entry : description.resources)
    at_place(entry.first, [&] { Asker(layout, chunk, request).ask(entry.first, entry.second); });
  for (const auto& [name, text] : description.soft_resources)
    request.preferences.push_back(condition_for(layout, name, text));
  if (const std::string* list = find_in(extras, extra::queues)) chunk.where.require(queue_condition(site, *list));
  if (const std::string* list = find_in(extras, extra::soft_queues))
    request.preferences.push_back(queue_condition(site, *list));
  if (const std::string* list = find_in(extras, extra::master_queues)) {
    request.first_piece = queue_condition(site, *list);
    // The master's queue need not be among the others.
    if (extras.contains(extra::queues)) chunk.where.operands.back().operands.push_back(request.first_piece);
  }
  add_binding(layout, description, request);
  return request;
}

Condition resource_filter(const Layout& layout, std::string_view list) {
  Settings resources;
  for (const auto& [name, value] : parse_assignments(list)) resources[name] = value.value_or("TRUE");
  normalise_resources(layout.site(), resources);
  Condition filter;
  for (const auto& [name, text] : resources) filter.require(condition_for(layout, name, text));
  return filter;
}

}  // namespace oneq::sge
