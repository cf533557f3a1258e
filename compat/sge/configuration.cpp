#include "compat/sge/configuration.hpp"

#include "compat/sge/sensing.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/grid_files.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

struct Key {
  std::string_view name;
  /// Empty for a key that is shown only when set.
  std::string_view usual;
  /// Checks the value, and may put it into the model. Null for a key that has no effect.
  void (*take)(Site&, const std::string&) = nullptr;
  /// Null if the value is kept only as text.
  std::string (*show)(const Site&) = nullptr;
};

void any_text(Site& /*site*/, const std::string& /*text*/) {}
void check_count(Site& /*site*/, const std::string& text) { parse_count(text); }
void check_number(Site& /*site*/, const std::string& text) { parse_real(text); }
void check_none(Site& /*site*/, const std::string& text) {
  if (lower(text) != "none") refuse("this is not supported; write none");
}

template <Names Access::*List>
constexpr Key access_list(std::string_view name) {
  return {name, "none", [](Site& site, const std::string& text) { site.global_access.*List = parse_name_list(text); },
          [](const Site& site) {
            return (site.global_access.*List).empty() ? "none" : join(site.global_access.*List, " ");
          }};
}

/// The value of `ENABLE_BINDING`, if it is among the parameters.
std::optional<std::string> binding_in(const std::string& parameters) {
  std::optional<std::string> value;
  for (const std::string& item : split(parameters, ", ")) {
    if (upper(cut(item, '=').first) == "ENABLE_BINDING") value = cut(item, '=').second;
  }
  return value;
}

void execution_parameters(Site& site, const std::string& text) {
  site.bind_cores = parse_boolean(binding_in(text).value_or("true"));
}

const std::vector<Key> global_keys{
    {"execd_spool_dir", "none"},
    {"mailer", "/usr/bin/mail", any_text},
    {"xterm", "/usr/bin/xterm"},
    {"load_sensor", "none", any_text},
    {"prolog", "none", any_text},
    {"epilog", "none", any_text},
    {"shell_start_mode", "unix_behavior"},
    {"login_shells", "none", any_text},
    {"min_uid", "0", check_count},
    {"min_gid", "0", check_count},
    access_list<&Access::allowed>("user_lists"),
    access_list<&Access::denied>("xuser_lists"),
    access_list<&Access::projects>("projects"),
    access_list<&Access::denied_projects>("xprojects"),
    {"enforce_project", "false", [](Site& /*site*/, const std::string& text) { parse_boolean(text); }},
    {"enforce_user", "auto",
     [](Site& /*site*/, const std::string& text) {
       if (lower(text) != "auto") parse_boolean(text);
     }},
    {"load_report_time", "00:00:40",
     [](Site& /*site*/, const std::string& text) { parse_duration(text, Notation::grid); }},
    {"max_unheard", "00:05:00"},
    {"reschedule_unknown", "00:00:00"},
    {"loglevel", "log_warning"},
    {"administrator_mail", "none"},
    {"set_token_cmd", "none", check_none},
    {"pag_cmd", "none", check_none},
    {"token_extend_time", "none"},
    {"shepherd_cmd", "none", check_none},
    {"qmaster_params", "none"},
    {"execd_params", "none", execution_parameters},
    {"reporting_params", "accounting=true reporting=false"},
    {"finished_jobs", "100", check_count},
    {"gid_range", "20000-20100"},
    {"qlogin_command", "builtin"},
    {"qlogin_daemon", "builtin"},
    {"rlogin_command", "builtin"},
    {"rlogin_daemon", "builtin"},
    {"rsh_command", "builtin"},
    {"rsh_daemon", "builtin"},
    {"max_aj_instances", "0", check_count},
    {"max_aj_tasks", "10000000", check_count},
    {"max_u_jobs", "0", check_count},
    {"max_jobs", "0", check_count},
    {"max_advance_reservations", "0", check_count},
    {"auto_user_oticket", "0", check_count},
    {"auto_user_fshare", "0", check_count},
    {"auto_user_default_project", "none", any_text},
    {"auto_user_delete_time", "86400"},
    {"delegated_file_staging", "false"},
    {"reprioritize", "0"},
    {"jsv_url", "none", check_none},
    {"jsv_allowed_mod", "ac,h,i,e,o,j,M,N,p,w"},
    {"libjvm_path", ""},
    {"additional_jvm_args", ""}};

const std::vector<Key> scheduler_keys{
    {"algorithm", "default"},
    {"schedule_interval", "0:0:15"},
    {"maxujobs", "0",
     [](Site& site, const std::string& text) {
       site.ceilings.per_user = parse_count(text) > 0 ? std::optional(parse_count(text)) : std::nullopt;
     },
     [](const Site& site) { return std::to_string(site.ceilings.per_user.value_or(0)); }},
    {"queue_sort_method", "seqno",
     [](Site& site, const std::string& text) {
       if (!contains(std::array{"load", "seqno", "seq_no"}, lower(text))) refuse("\"{}\" is not load or seqno", text);
       site.order_by_load = lower(text) == "load";
     },
     [](const Site& site) { return std::string(site.order_by_load ? "load" : "seqno"); }},
    {"job_load_adjustments", "NONE"},
    {"load_adjustment_decay_time", "0:0:0"},
    {"load_formula", "np_load_avg"},
    {"schedd_job_info", "true"},
    {"flush_submit_sec", "0"},
    {"flush_finish_sec", "0"},
    {"params", "none"},
    {"reprioritize_interval", "0:0:0"},
    {"halftime", "168", check_number},
    {"usage_weight_list", "cpu=1.000000,mem=0.000000,io=0.000000"},
    {"compensation_factor", "5.000000"},
    {"weight_user", "0.250000", check_number},
    {"weight_project", "0.250000", check_number},
    {"weight_department", "0.250000", check_number},
    {"weight_job", "0.250000"},
    {"weight_tickets_functional", "0", check_number},
    {"weight_tickets_share", "0", check_number},
    {"share_override_tickets", "TRUE"},
    {"share_functional_shares", "TRUE"},
    {"max_functional_jobs_to_schedule", "200"},
    {"report_pjob_tickets", "TRUE"},
    {"max_pending_tasks_per_job", "50"},
    {"halflife_decay_list", "none"},
    {"policy_hierarchy", "OFS"},
    {"weight_ticket", "0.010000", check_number},
    {"weight_waiting_time", "0.000000", check_number},
    {"weight_deadline", "3600000.000000", check_number},
    {"weight_urgency", "0.100000", check_number},
    {"weight_priority", "1.000000", check_number},
    {"max_reservation", "0", check_count},
    {"default_duration", "INFINITY", [](Site& /*site*/, const std::string& text) {
       if (upper(text) != "INFINITY") parse_duration(text, Notation::grid);
     }}};

constexpr std::string_view option_prefix = "conf ";

std::string option_name(std::string_view scope, std::string_view key) {
  return fmt::format("{}{} {}", option_prefix, scope, key);
}
const std::vector<Key>& keys_of(std::string_view scope) {
  return scope == scheduler_scope ? scheduler_keys : global_keys;
}
bool is_host(std::string_view scope) { return scope != "global" && scope != scheduler_scope; }

std::string value_of(const Site& site, std::string_view scope, const Key& key) {
  return key.show != nullptr ? key.show(site) : setting_or(site.options, option_name(scope, key.name), key.usual);
}

}  // namespace

std::string configured(const Site& site, std::string_view key, std::string_view host) {
  const std::string* own = host.empty() ? nullptr : find_in(site.options, option_name(host, key));
  std::string value = own != nullptr ? *own : value_of(site, "global", *find_named(global_keys, key));
  return equal_ignoring_case(value, "none") ? "" : value;
}

std::string scheduler_setting(const Site& site, std::string_view key) {
  return value_of(site, scheduler_scope, *find_named(scheduler_keys, key));
}

std::vector<Entry> show_configuration(const Site& site, std::string_view scope) {
  std::vector<Entry> entries;
  for (const Key& key : keys_of(scope)) {
    if (is_host(scope) ? site.options.contains(option_name(scope, key.name)) : !value_of(site, scope, key).empty())
      entries.push_back({std::string(key.name), value_of(site, scope, key)});
  }
  return entries;
}

Names set_configuration(Site& site, std::string_view scope, const std::vector<Entry>& entries) {
  Names inert;
  if (is_host(scope))
    std::erase_if(site.options, [&](const auto& option) { return option.first.starts_with(option_name(scope, "")); });
  for (const Entry& entry : entries) {
    const Key* key = find_named(keys_of(scope), entry.key);
    if (key == nullptr)
      refuse("{}: unknown attribute name \"{}\"{}", entry.place, entry.key,
             suggestion(entry.key, names_of(keys_of(scope))));
    if (!is_host(scope) && entry.value == value_of(site, scope, *key)) continue;
    if (is_host(scope) && key->show != nullptr)
      refuse("{}: {} belongs in the global configuration", entry.place, entry.key);
    // Binding is the whole cluster's, and is all that oneq takes from these.
    const bool is_hosts_parameters = is_host(scope) && key->name == "execd_params";
    if (is_hosts_parameters && binding_in(entry.value))
      refuse("{}: ENABLE_BINDING belongs in the global configuration", entry.place);
    if (key->take == nullptr || is_hosts_parameters) {
      inert.push_back(entry.key);
    } else {
      at_place(entry.place + ": " + entry.key, [&] { key->take(site, entry.value); });
    }
    if (key->show == nullptr) site.options[option_name(scope, entry.key)] = entry.value;
  }
  return inert;
}

void add_usual_values(std::vector<Entry>& entries) {
  for (const Key& key : global_keys) {
    if (std::ranges::find(entries, key.name, &Entry::key) == entries.end())
      entries.push_back({std::string(key.name), std::string(key.usual)});
  }
}

Names hosts_with_configuration(const Site& site) {
  Names hosts;
  for (const auto& [name, value] : site.options) {
    if (!name.starts_with(option_prefix)) continue;
    const std::string scope = split(name, " ").at(1);
    if (is_host(scope) && (hosts.empty() || hosts.back() != scope)) hosts.push_back(scope);
  }
  return hosts;
}

Seconds load_report_interval(const Site& site) {
  return Seconds{
      std::max<std::int64_t>(1, std::llround(parse_duration(configured(site, "load_report_time"), Notation::grid)))};
}

Names load_sensors(const Site& site, const std::string& host) {
  Names sensors = split(configured(site, "load_sensor"), ", ");
  for (const std::string& own : hosts_with_configuration(site)) {
    if (host.empty() ? !same_host(own, site.server_name) && !contains(site.virtual_nodes, own) : !same_host(own, host))
      continue;
    for (const std::string& program : split(configured(site, "load_sensor", own), ", ")) add_once(sensors, program);
  }
  return sensors;
}

}  // namespace oneq::sge
