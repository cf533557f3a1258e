#include "compat/pbs/attributes.hpp"

#include "compat/pbs/access.hpp"
#include "compat/pbs/attribute_rows.hpp"
#include "compat/pbs/defaults.hpp"
#include "compat/pbs/inert_attributes.hpp"
#include "compat/pbs/limits.hpp"
#include "compat/pbs/request.hpp"
#include "compat/resources.hpp"
#include "parsers/nodes_file.hpp"
#include "parsers/pbs_limits.hpp"
#include "parsers/requests.hpp"

namespace oneq::pbs {
namespace {

Settings printed(const Values& values, const Site& site) {
  Settings texts;
  for (const auto& [name, value] : values) {
    const Resource* defined = find_resource(site, name);
    if (name == counted::slots) continue;
    const ValueType type = defined != nullptr ? defined->type : resource_type(site, name);
    texts[name] =
        type == ValueType::boolean ? boolean_text(value.amount != 0) : print_value(value, type, Notation::pbs);
  }
  return texts;
}

Value amount_given(const Edit& edit) { return parse_resource(edit.site.read(), edit.member, *edit.text); }

void put(Values& values, const std::string& name, const Edit& edit) {
  values.erase(name);
  if (edit.text) values[name] = amount_given(edit);
}

template <class Object, Values Object::*Field>
Attribute<Object> resource_family(std::string_view name) {
  return {name, Attribute<Object>::Shape::word,
          [](const Object& object, const Site& site) { return printed(object.*Field, site); },
          [](Object& object, Edit& edit) { put(object.*Field, edit.member, edit); }};
}

/// Torque has no command to define a resource, so giving an amount of an unknown one defines it.
void put_capacity(Values& values, Edit& edit, Resource::Consumed consumed) {
  if (edit.text && edit.dialect == Dialect::torque && find_resource(edit.site.read(), edit.member) == nullptr) {
    check_object_name(edit.member);
    const bool countable = is_number(edit.text->substr(0, 1));
    const ValueType amount = is_number(*edit.text) ? ValueType::integer : ValueType::size;
    edit.site.write().resources.push_back({.name = edit.member,
                                           .shortcut = edit.member,
                                           .type = countable ? amount : ValueType::text,
                                           .relation = countable ? Relation::at_most : Relation::equal,
                                           .consumed = countable ? consumed : Resource::Consumed::no});
  }
  const Resource* resource = find_resource(edit.site.read(), edit.member);
  if (resource == nullptr)
    refuse("unknown resource; define it first: qmgr -c 'create resource {} type=string,flag=h'", edit.member);
  values.erase(resource->name);
  if (edit.text) values[resource->name] = parse_value(*edit.text, resource->type, Notation::pbs);
  if (resource->open_where_unstated && resource->consumed == Resource::Consumed::no) {
    find_named(edit.site.write().resources, resource->name)->open_where_unstated = false;
  }
}

/// Torque sites overstate these so that jobs are accepted for nodes yet to come. Only ncpus and mem bound anything.
bool is_nominal_capacity(std::string_view name) {
  return contains(std::array{"nodect", "nodes", "ncpus", "procct", "procs", "mem", "vmem"}, name);
}

template <class Object>
Attribute<Object> capacity_family(Values& (*values_of)(Object&)) {
  constexpr std::string_view family = "resources_available.";
  return {family, Attribute<Object>::Shape::word,
          [values_of, family](const Object& object, const Site& site) {
            Settings texts = printed(values_of(const_cast<Object&>(object)), site);
            for (const auto& [name, text] : object.options) {
              if (name.starts_with(family)) texts[name.substr(family.size())] = option_text(text);
            }
            return texts;
          },
          [values_of, family](Object& object, Edit& edit) {
            if (!is_nominal_capacity(edit.member) || find_resource(edit.site.read(), edit.member) != nullptr) {
              return put_capacity(values_of(object), edit, Resource::Consumed::per_job);
            }
            if (edit.member == "ncpus" || edit.member == "mem") {
              const std::string counted_name(edit.member == "mem" ? counted::memory : counted::slots);
              put(object.ceilings.together, counted_name, edit);
            }
            const std::string key = std::string(family) + edit.member;
            object.options.erase(key);
            if (edit.text) option_text(object.options[key]) = amount_given(edit).text;
          }};
}

/// What PBS Pro's server and its queues both have.
template <class Object>
void add_pbspro_rows(AttributeTable<Object>& table) {
  using Shape = typename Attribute<Object>::Shape;
  table.push_back(option_family<Object>("default_chunk.", Shape::word, [](Object& /*object*/, const Edit& edit) {
    return edit.text ? amount_given(edit).text : "";
  }));
  for (const std::string_view name : {"max_queued", "queued_jobs_threshold", "max_run", "max_run_res."}) {
    table.push_back(option_family<Object>(name, Shape::list, [name](Object& object, const Edit& edit) {
      std::string queue;
      if constexpr (std::is_same_v<Object, Queue>) queue = object.name;
      std::vector<RuleSet> rules = run_limit_rules(edit.site.read(), queue, edit.member, edit.text.value_or(""));
      object.ceilings.stated.erase(std::string(name) + edit.member);
      if (name.starts_with("max_run") && !rules.empty())
        object.ceilings.stated[std::string(name) + edit.member] = std::move(rules);
      Names entries;
      for (const EntityLimit& limit : parse_entity_limits(edit.text.value_or(""))) entries.push_back(limit.text());
      return join(entries, ",");
    }));
  }
  table.push_back(option_family<Object>("node_group_key", Shape::list, [](Object& /*object*/, const Edit& edit) {
    for (const std::string& name : split(edit.text.value_or(""), ", ")) resource_type(edit.site.read(), name);
    return tidy(Form::list, edit.text.value_or(""));
  }));
}

void set_extra_resources(Site& site, Edit& edit) {
  option<Site>("extra_resc", Form::list).write(site, edit);
  for (const std::string& name : split(edit.text.value_or(""), ", ")) {
    check_object_name(name);
    if (find_resource(site, name) == nullptr) site.resources.push_back(plain_resource(name));
  }
}

/// Where a queue does not check its list of hosts at submission, Maui takes that for the queue's nodes.
template <class Row>
Row steering_hosts(Row row) {
  row.write = [write = row.write](Queue& queue, Edit& edit) {
    const auto steers = [&] { return !queue.option("acl_hosts").empty() && queue.option("acl_host_enable") != "True"; };
    const bool steered = steers();
    write(queue, edit);
    if (steers() || steered)
      queue.hosts = steers() ? std::optional(split(queue.option("acl_hosts"), ",+")) : std::nullopt;
  };
  return row;
}

Attribute<Queue> queue_type() {
  return {"queue_type", Attribute<Queue>::Shape::word,
          [](const Queue& queue, const Site& /*site*/) {
            return only(queue.routes ? Text(*queue.routes ? "Route" : "Execution") : std::nullopt);
          },
          [](Queue& queue, Edit& edit) {
            const std::string word = lower(edit.text.value_or("execution"));
            if (word.empty() ||
                !(std::string_view("execution").starts_with(word) || std::string_view("route").starts_with(word))) {
              refuse("\"{}\" is not execution or route", word);
            }
            queue.routes = word[0] == 'r';
          }};
}

Attribute<Queue> disallowed_types() {
  Attribute<Queue> row = option<Queue>("disallowed_types", Form::list);
  row.write = [write = row.write](Queue& queue, Edit& edit) {
    for (const std::string& kind : split(edit.text.value_or(""), ", ")) {
      if (!job_kinds({}).contains(kind)) refuse("\"{}\" is not a type of job, as interactive and batch are", kind);
    }
    write(queue, edit);
  };
  return row;
}

Attribute<Queue> queue_maxima() {
  return {"resources_max.", Attribute<Queue>::Shape::word,
          [](const Queue& queue, const Site& site) {
            Values values;
            for (const auto& [name, limit] : queue.maximum) {
              if (limit.value && !name.starts_with("h_") && !name.starts_with("s_")) values[name] = *limit.value;
            }
            return printed(values, site);
          },
          [](Queue& queue, Edit& edit) {
            if (edit.text) {
              queue.maximum[edit.member].value = amount_given(edit);
            } else {
              queue.maximum.erase(edit.member);
            }
          }};
}

Attribute<Site> default_arguments() {
  Attribute<Site> row =
      option_family<Site>("default_qsub_arguments", Attribute<Site>::Shape::word, [](Site& /*site*/, const Edit& edit) {
        default_description(edit.text.value_or(""));  // refuses what qsub would
        return edit.text.value_or("");
      });
  row.guarded = true;  // it can name every job's shell
  return row;
}

Attribute<Queue> queue_defaults() {
  Attribute<Queue> row = resource_family<Queue, &Queue::defaults>("resources_default.");
  row.write = [](Queue& queue, Edit& edit) {
    put(queue.defaults, edit.member, edit);
    if (edit.member != "neednodes") return;
    queue.needs = {};
    for (const Chunk& chunk : edit.text ? parse_node_request(*edit.text) : std::vector<Chunk>{})
      queue.needs.require(chunk.where);
  };
  return row;
}

void set_node_slots(Node& node, Edit& edit) {
  node.declared.slots = parse_integer(edit.text.value_or("1"), 1, max_node_slots);
}

void set_node_gpus(Node& node, Edit& edit) {
  node.declared.gpus =
      edit.text ? std::optional<std::uint32_t>(parse_integer(*edit.text, 0, max_node_slots)) : std::nullopt;
}

void set_node_resource(Node& node, Edit& edit) {
  const bool own = find_resource(edit.site.read(), edit.member) == nullptr;
  if (own && contains(std::array{"arch", "host", "vnode", "vmem"}, edit.member)) return;  // the node itself says
  if (own && edit.member == "mem") {
    node.memory = edit.text ? std::optional(parse_value(*edit.text, ValueType::size, Notation::pbs)) : std::nullopt;
  } else if (own && edit.member == "ncpus") {
    set_node_slots(node, edit);
  } else if (own && (edit.member == "ngpus" || edit.member == "gpus")) {
    set_node_gpus(node, edit);
  } else {
    put_capacity(node.resources, edit, Resource::Consumed::per_piece);
  }
}

void set_node_state(Node& node, Edit& edit) {
  const Names states = split(lower(edit.text.value_or("")), ", ");
  for (const std::string& state : states) {
    if (!contains(std::array{"free", "offline", "down", "job-exclusive", "job-busy", "busy", "state-unknown"}, state))
      refuse("\"{}\" is not free or offline", state);
  }
  node.offline = contains(states, "offline") || states == Names{"down"};
}

/// For a resource that was defined by other means than qmgr.
std::string_view implied_flags(const Resource& resource) {
  if (resource.consumed == Resource::Consumed::per_job) return "q";
  if (resource.consumed == Resource::Consumed::per_piece) return "nh";
  return resource.open_where_unstated ? "" : "h";
}

void set_resource_flags(Resource& resource, Edit& edit) {
  const std::string flags = edit.text.value_or("");
  if (edit.text) flag::check_letters(flags, "fhimnqr");
  resource.options["flag"] = flags;
  resource.consumed = contains(flags, 'q') ? Resource::Consumed::per_job : Resource::Consumed::no;
  if (contains(flags, 'n') || contains(flags, 'f')) resource.consumed = Resource::Consumed::per_piece;
  resource.open_where_unstated = !contains(flags, 'h');
}

const ByName<ValueType> resource_types{{"boolean", ValueType::boolean}, {"long", ValueType::integer},
                                       {"float", ValueType::real},      {"size", ValueType::size},
                                       {"string", ValueType::text},     {"string_array", ValueType::text}};

}  // namespace

Resource plain_resource(const std::string& name) {
  return {.name = name,
          .shortcut = name,
          .type = ValueType::text,
          .relation = Relation::equal,
          .open_where_unstated = true};
}

const AttributeTable<Site>& server_attributes() {
  using Shape = Attribute<Site>::Shape;
  static const AttributeTable<Site> table = [] {
    AttributeTable<Site> rows{
        field<Site, &Site::scheduling>("scheduling"),
        field<Site, &Site::ceilings, &RunCeilings::total>("max_running"),
        field<Site, &Site::ceilings, &RunCeilings::per_user>("max_user_run"),
        field<Site, &Site::ceilings, &RunCeilings::per_group>("max_group_run"),
        option<Site>("max_user_queuable", Form::count),
        option<Site>("acl_user_enable", Form::flag, true),
        option<Site>("acl_users", Form::list, true),
        option<Site>("acl_logic_or", Form::flag, true),
        option<Site>("acl_group_sloppy", Form::flag, true),
        field<Site, &Site::managers>("managers", true),
        field<Site, &Site::operators>("operators", true),
        {"default_queue", Shape::word, field<Site, &Site::default_queue>("").read,
         [](Site& site, Edit& edit) { site.default_queue = edit.text ? queue_named(site, *edit.text).name : ""; }},
        option<Site>("mail_from", Form::word, true),
        option<Site>("mail_domain", Form::word, true),
        option<Site>("mail_subject_fmt", Form::word, true),
        option<Site>("mail_body_fmt", Form::word, true),
        option<Site>("query_other_jobs", Form::flag, true),
        capacity_family<Site>([](Site& site) -> Values& { return site.global_resources; }),
        resource_family<Site, &Site::defaults>("resources_default."),
        resource_family<Site, &Site::maximum>("resources_max."),
        {"extra_resc", Shape::list, option<Site>("extra_resc", Form::list).read, set_extra_resources},
        option<Site>("keep_completed", Form::count),
        option<Site>("job_history_duration", Form::time),
        option<Site>("kill_delay", Form::count),
        option<Site>("max_job_array_size", Form::count),
        option<Site>("max_array_size", Form::count),
        option<Site>("max_slot_limit", Form::count),
        option<Site>("comment", Form::word),
        {"scheduling_order", Shape::word,
         [](const Site& site, const Site& /*same*/) {
           return only(site.order ? Text(order_names.at(static_cast<std::size_t>(*site.order))) : Text());
         },
         [](Site& site, Edit& edit) { site.order = edit.text ? std::optional(parse_order(*edit.text)) : std::nullopt; },
         true},
        option<Site>("submit_hosts", Form::list, true),
        option<Site>("allow_node_submit", Form::flag, true),
        option<Site>("acl_roots", Form::list, true),
        option<Site>("node_check_script", Form::word, true),
        option<Site>("node_check_interval", Form::count, true),
        {"node_fail_requeue", Shape::number,
         [](const Site& site, const Site& /*same*/) {
           return only(site.silence_margin == Site{}.silence_margin ? Text()
                                                                    : std::to_string(site.silence_margin.count()));
         },
         [](Site& site, Edit& edit) {
           constexpr std::int64_t unbounded_seconds = 1'000'000'000;
           // In PBS Pro 0 means never.
           const std::int64_t seconds = edit.text ? parse_integer(*edit.text, -unbounded_seconds, unbounded_seconds)
                                                  : Site{}.silence_margin.count();
           site.silence_margin = Seconds{seconds == 0 ? unbounded_seconds : std::max<std::int64_t>(seconds, 1)};
         },
         true},
        {"bind_cores", Shape::word,
         [](const Site& site, const Site& /*same*/) { return only(site.bind_cores ? std::nullopt : text_of(false)); },
         [](Site& site, Edit& edit) { site.bind_cores = parse_boolean(edit.text.value_or("true")); }},
    };
    add_pbspro_rows(rows);
    rows.insert(
        rows.end(),
        {option<Site>("node_group_enable", Form::flag), option<Site>("resv_enable", Form::flag, true),
         option<Site>("acl_resv_user_enable", Form::flag, true), option<Site>("acl_resv_users", Form::list, true),
         default_arguments(), option_family<Site>("backfill_depth", Shape::number, [](Site& site, const Edit& edit) {
           site.ranking.depth = parse_count(edit.text.value_or("1"));
           return edit.text.value_or("");
         })});
    add_inert(rows, Form::word, inert::words);
    add_inert(rows, Form::list, inert::lists);
    add_inert(rows, Form::count, inert::counts);
    add_inert(rows, Form::flag, inert::flags);
    return rows;
  }();
  return table;
}

const AttributeTable<Queue>& queue_attributes() {
  static const AttributeTable<Queue> table = [] {
    AttributeTable<Queue> rows{
        queue_type(),
        field<Queue, &Queue::priority>("Priority"),
        option<Queue>("max_queuable", Form::count),
        option<Queue>("max_user_queuable", Form::count),
        field<Queue, &Queue::ceilings, &RunCeilings::total>("max_running"),
        steering_hosts(option<Queue>("acl_host_enable", Form::flag, true)),
        steering_hosts(option<Queue>("acl_hosts", Form::list, true)),
        field<Queue, &Queue::users, &AccessList::enabled>("acl_user_enable", true),
        field<Queue, &Queue::users, &AccessList::entries>("acl_users", true),
        field<Queue, &Queue::from_route_only>("from_route_only"),
        queue_maxima(),
        resource_family<Queue, &Queue::minimum>("resources_min."),
        queue_defaults(),
        field<Queue, &Queue::groups, &AccessList::enabled>("acl_group_enable", true),
        field<Queue, &Queue::groups, &AccessList::entries>("acl_groups", true),
        option<Queue>("acl_logic_or", Form::flag, true),
        option<Queue>("acl_group_sloppy", Form::flag, true),
        capacity_family<Queue>([](Queue& queue) -> Values& { return queue.resources.value; }),
        disallowed_types(),
        option<Queue>("max_array_size", Form::count),
        option<Queue>("kill_delay", Form::count),
        field<Queue, &Queue::ceilings, &RunCeilings::per_user>("max_user_run"),
        field<Queue, &Queue::ceilings, &RunCeilings::per_group>("max_group_run"),
        option<Queue>("keep_completed", Form::count),
        field<Queue, &Queue::destinations>("route_destinations"),
    };
    add_pbspro_rows(rows);
    add_inert(rows, Form::flag, "route_held_jobs route_waiting_jobs is_transit alt_router ghost_queue");
    add_inert(rows, Form::count, "route_retry_time route_lifetime");
    add_inert(rows, Form::word, "checkpoint_dir checkpoint_min checkpoint_defaults");
    rows.push_back(field<Queue, &Queue::enabled>("enabled"));
    rows.push_back(field<Queue, &Queue::started>("started"));
    return rows;
  }();
  return table;
}

const AttributeTable<Node>& node_attributes() {
  using Shape = Attribute<Node>::Shape;
  static const AttributeTable<Node> table = [] {
    AttributeTable<Node> rows{
        {"state", Shape::list,
         [](const Node& node, const Site& /*site*/) { return only(node.offline ? "offline" : "free"); },
         set_node_state},
        {"np", Shape::number, field<Node, &Node::declared, &Declaration::slots>("").read, set_node_slots},
        {"properties", Shape::list, field<Node, &Node::declared, &Declaration::properties>("").read,
         [](Node& node, Edit& edit) {
           node.declared.properties.clear();
           for (const std::string& property : split(edit.text.value_or(""), ", ")) {
             check_property(property);
             add_once(node.declared.properties, property);
           }
         }},
        {"ntype", Shape::word, [](const Node& /*node*/, const Site& /*site*/) { return only("cluster"); },
         [](Node& /*node*/, Edit& edit) {
           if (edit.text.value_or("cluster") != "cluster" && edit.text != "PBS")
             refuse("only nodes of type cluster are supported");
         }},
        field<Node, &Node::note>("note"),
        {"comment", Shape::word, [](const Node& /*node*/, const Site& /*site*/) { return Settings{}; },
         field<Node, &Node::note>("").write},
        {"gpus", Shape::number, field<Node, &Node::declared, &Declaration::gpus>("").read, set_node_gpus},
        {"resources_available.", Shape::word,
         [](const Node& node, const Site& site) {
           Settings texts = printed(node.resources, site);
           if (node.memory) texts.try_emplace("mem", print_value(*node.memory, ValueType::size, Notation::pbs));
           return texts;
         },
         set_node_resource},
    };
    add_inert(rows, Form::count, "mom_service_port mom_manager_port num_node_boards");
    add_inert(rows, Form::word,
              "power_state numa_board_str Mom Port resv_enable pcpus last_state_change_time last_used_time");
    rows.push_back(option_family<Node>("sharing", Shape::word, [](Node& /*node*/, const Edit& edit) {
      if (edit.text.value_or("default_shared") != "default_shared")
        refuse("only default_shared is supported; NODECFG ACCESS in maui.cfg keeps a node for one job");
      return std::string();
    }));
    return rows;
  }();
  return table;
}

const AttributeTable<Resource>& resource_attributes() {
  using Shape = Attribute<Resource>::Shape;
  static const AttributeTable<Resource> table{
      {"type", Shape::word,
       [](const Resource& resource, const Site& /*site*/) {
         const auto named =
             std::ranges::find_if(resource_types, [&](const auto& entry) { return entry.second == resource.type; });
         return only(setting_or(resource.options, "pbs type", named != resource_types.end() ? named->first : "string"));
       },
       [](Resource& resource, Edit& edit) {
         const ValueType* type = find_in(resource_types, lower(edit.text.value_or("string")));
         if (type == nullptr) refuse("\"{}\" is not boolean, long, float, size, string or string_array", *edit.text);
         resource.type = *type;
         resource.options["pbs type"] = lower(edit.text.value_or("string"));
         resource.relation =
             *type == ValueType::text || *type == ValueType::boolean ? Relation::equal : Relation::at_most;
       },
       true},
      {"flag", Shape::word,
       [](const Resource& resource, const Site& /*site*/) {
         return only(setting_or(resource.options, "flag", implied_flags(resource)));
       },
       set_resource_flags, true}};
  return table;
}

}  // namespace oneq::pbs
