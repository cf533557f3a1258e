#include "parsers/maui.hpp"

#include <array>
#include <functional>

#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/lines.hpp"
#include "parsers/maui_ranking.hpp"
#include "parsers/nodes_file.hpp"
#include "parsers/requests.hpp"

namespace oneq {
namespace {

/// These tuned Maui's own daemon, or switched on what oneq always does.
constexpr std::array inert_keys{"SERVER*",
                                "ADMIN*",
                                "RM*",
                                "AM*",
                                "LOG*",
                                "STAT*",
                                "DEFER*",
                                "CHECKPOINT*",
                                "CLIENTTIMEOUT",
                                "*POLL*",
                                "*PURGETIME",
                                "*SYNCTIME",
                                "JOBAGGREGATIONTIME",
                                "ENABLEMULTI*",
                                "MAUIHOMEDIR",
                                "TOOLSDIR",
                                "DISPLAYFLAGS",
                                "PLOT*",
                                "SIM*",
                                "NODEDOWNSTATEDELAYTIME",
                                "JOBMAXSTARTTIME",
                                "NODEAVAILABILITYPOLICY",
                                "ENABLENEGJOBPRIORITY",
                                "RESDEPTH"};

/// Real keys of Maui's that oneq does not act on. A file with them still applies, and each is reported.
constexpr std::array unsupported_keys{"*WEIGHT",
                                      "*CAP",
                                      "FS*",
                                      "BACKFILL*",
                                      "BF*",
                                      "RES*",
                                      "SR*",
                                      "QOS*",
                                      "PREEMPT*",
                                      "SYSTEM*",
                                      "JOB*",
                                      "NODEMAXLOAD",
                                      "NODELOADPOLICY",
                                      "NODEUNTRACKED*",
                                      "REJECTNEGPRIOJOBS",
                                      "USESYSTEMQUEUETIME",
                                      "XF*",
                                      "MAX*",
                                      "SMAX*",
                                      "WCVIOLATIONACTION",
                                      "DEFAULT*",
                                      "FEATURE*",
                                      "TASKDISTRIBUTIONPOLICY",
                                      "NOTIFICATIONPROGRAM",
                                      "USAGE*",
                                      "ENFORCERESOURCELIMITS",
                                      "IGNORE*"};

template <class T>
T choose(std::string_view text, const ByName<T>& choices) {
  if (const T* found = find_in(choices, upper(text))) return *found;
  Names names;
  for (const auto& [name, choice] : choices) names.push_back(name);
  refuse("\"{}\" is not one of {}", text, join(names, ", "));
}

class MauiReader {
 public:
  void read(const Line& line, std::string_view file) {
    place_ = place_of(file, line.number);
    const auto [written_key, rest] = cut(line.words[0], '[');
    key_ = upper(written_key);
    subject_ = cut(rest, ']').first;
    values_.assign(line.words.begin() + 1, line.words.end());
    at_place(place_ + ": " + key_, [&] { apply_line(); });
  }

  MauiFile finish() {
    Policy& policy = file_.policy;
    ranking_.finish(policy);
    for (const auto& [name, place] : reservation_places_) {
      place_ = place;
      if (find_named(policy.standing_reservations, name) == nullptr)
        unsupported(fmt::format("SRCFG[{}] without HOSTLIST or TASKCOUNT", name));
    }
    if (!sets_on_) policy.sets.by = SetChoice::By::nothing;
    if (sets_on_ && policy.sets.by == SetChoice::By::nothing) policy.sets.by = SetChoice::By::label;
    if (set_rank_ && !first_of_) policy.sets.rank = *set_rank_;
    if (!sets_optional_) policy.sets.lapses_after.reset();
    for (auto& [name, limits] : limits_) {
      // Only the first rule that matches applies, so those for named subjects go before the default.
      std::ranges::stable_partition(limits.rules, [](const Rule& rule) { return !rule.name.ends_with("[DEFAULT]"); });
      policy.limits.push_back(std::move(limits));
    }
    return std::move(file_);
  }

 private:
  using Handler = void (*)(MauiReader&);

  static const ByName<Handler>& handlers();

  void apply_line() {
    const auto is_key = [&](const char* pattern) { return matches(pattern, key_); };
    if (const Handler* handler = find_in(handlers(), key_)) {
      if (values_.empty()) refuse("the value is missing");
      (*handler)(*this);
    } else if (key_ == "SYSCFG" && !values_.empty()) {
      subject_ = "DEFAULT";
      configure(Party::user, nullptr);
    } else if (std::ranges::any_of(inert_keys, is_key)) {
      file_.inert.push_back(fmt::format("{}: {} only tuned Maui itself", place_, key_));
    } else if (!ranking_.set(key_, [&] { return value(); })) {
      Names known = MauiRanking::keys();
      for (const auto& [name, each] : handlers()) known.push_back(name);
      const std::string similar = suggestion(key_, known);
      // Short keys resemble each other by chance.
      const bool misspelt = !similar.empty() && key_.size() > 10;
      if (misspelt || std::ranges::none_of(unsupported_keys, is_key)) refuse("no such setting{}", similar);
      unsupported(key_);
    }
  }

  void unsupported(std::string_view what) {
    file_.unsupported.push_back(fmt::format("{}: {} is not supported, and has no effect", place_, what));
  }

  [[nodiscard]] const std::string& value() const {
    if (values_.empty()) refuse("the value is missing");
    if (values_.size() > 1) refuse("expected one value, but \"{}\" follows it", values_[1]);
    return values_[0];
  }

  void for_each_attribute(const std::function<void(const std::string&, std::string_view)>& apply) {
    if (subject_.empty()) refuse("expected a name in brackets, as in {}[name]", key_);
    for (const std::string& word : values_) {
      const std::string name = upper(cut(word, '=').first);
      if (name.empty() || name.size() == word.size()) refuse("\"{}\" is not of the form KEY=VALUE", word);
      at_place(name, [&] { apply(name, cut(word, '=').second); });
    }
  }

  [[nodiscard]] bool subject_is_default() const { return upper(subject_) == "DEFAULT"; }

  void add_limit(RuleFilter Rule::*subject, const std::string& attribute, std::string_view text) {
    static const ByName<std::string_view> resources{{"MAXJOB", counted::jobs},   {"MAXJOBPERUSER", counted::jobs},
                                                    {"MAXPROC", counted::slots}, {"MAXPROCPERUSER", counted::slots},
                                                    {"MAXNODE", counted::nodes}, {"MAXNODEPERUSER", counted::nodes}};
    const std::string_view* resource = find_in(resources, attribute);
    if (resource == nullptr) return unsupported(key_ + " " + attribute);
    // "soft,hard": the soft limit gives way whenever nothing else can run, so the hard one is the ceiling.
    const std::string_view hard = text.substr(text.find(',') + 1);
    Rule rule{.name = fmt::format("{} in {}[{}]", attribute, key_, subject_is_default() ? "DEFAULT" : subject_)};
    rule.*subject = {{subject_is_default() ? "*" : subject_}, true};
    rule.users.each = rule.users.each || attribute.ends_with("PERUSER");
    rule.ceilings[std::string(*resource)] = {static_cast<Amount>(parse_count(hard)), std::string(hard)};
    std::vector<Rule>& rules = limits_[key_ + attribute].rules;
    std::erase_if(rules, [&](const Rule& earlier) { return earlier.name == rule.name; });
    rules.push_back(std::move(rule));
  }

  void configure(Party party, RuleFilter Rule::*subject) {
    for_each_attribute([&](const std::string& name, std::string_view text) {
      if (ranking_.set_standing(party, subject_is_default() ? "" : subject_, name, text)) return;
      if (subject == nullptr) return unsupported(key_ + " " + name);
      add_limit(subject, name, text);
    });
  }

  void tune_node(const std::string& attribute, std::string_view text) {
    if (!subject_is_default()) check_node_name(subject_);
    NodeTuning& node = file_.policy.nodes[subject_is_default() ? "" : lower(subject_)];
    if (attribute == "FEATURES") {
      for (const std::string& property : split(text, ":,[]")) {
        check_property(property);
        add_once(node.properties, property);
      }
    } else if (attribute == "SPEED") {
      node.speed = parse_real(text);
      if (*node.speed < 0.01 || *node.speed > 100) refuse("{} is not between 0.01 and 100", text);
    } else if (attribute == "PROCSPEED") {
      node.mhz = parse_count(text, 1);
    } else if (attribute == "PARTITION") {
      check_property(text);
      node.partition = text;
    } else if (attribute == "GRES") {
      Values& consumables = upper(subject_) == "GLOBAL" ? file_.policy.global_consumables : node.consumables;
      for (const auto& [name, count] : parse_generic_resources(text))
        consumables[name] = {count, fmt::format("{}", count)};
    } else if (attribute == "ACCESS") {
      node.sharing = parse_node_access(text);
    } else if (attribute.starts_with("MAX") ||
               contains(std::array{"PRIORITY", "PRIORITYF", "FRAME", "SLOT", "NODETYPE", "OS", "ARCH"}, attribute)) {
      add_limit(&Rule::hosts, attribute, text);
    } else {
      refuse("no such attribute{}", suggestion(attribute, {"FEATURES", "SPEED", "PROCSPEED", "PARTITION", "ACCESS"}));
    }
  }

  void order_nodes() {
    static const ByName<std::optional<NodeOrder>> orders{
        {"FIRSTAVAILABLE", NodeOrder::first}, {"LASTAVAILABLE", NodeOrder::last}, {"FASTEST", NodeOrder::fastest},
        {"MINRESOURCE", NodeOrder::smallest}, {"CPULOAD", NodeOrder::least_busy}, {"CONTIGUOUS", std::nullopt},
        {"MAXBALANCE", std::nullopt},         {"PRIORITY", std::nullopt},         {"LOCAL", std::nullopt}};
    const std::optional<NodeOrder> order = choose(value(), orders);
    if (!order) return unsupported(key_ + " " + upper(value()));
    file_.policy.node_order = *order;
  }

  MauiFile file_{.policy = {.sets = {.rank = SetChoice::Rank::most_even, .lapses_after = Seconds{0}}}};
  ByName<RuleSet> limits_;
  MauiRanking ranking_;
  Settings reservation_places_;
  bool sets_on_ = false;
  bool first_of_ = false;
  bool sets_optional_ = true;
  std::optional<SetChoice::Rank> set_rank_;
  std::string place_;
  std::string key_;
  std::string subject_;
  Names values_;
};

const ByName<MauiReader::Handler>& MauiReader::handlers() {
  using Rank = SetChoice::Rank;
  static const ByName<Handler> table{
      {"NODESETPOLICY",
       [](MauiReader& in) {
         in.sets_on_ = upper(in.value()) != "NONE";
         in.first_of_ = upper(in.value()) == "FIRSTOF";
         if (in.sets_on_) set_node_set_policy(in.file_.policy.sets, in.value());
       }},
      {"ADMIN1", [](MauiReader& in) { std::ranges::copy(in.values_, std::back_inserter(in.file_.policy.operators)); }},
      {"ADMIN2", [](MauiReader& in) { std::ranges::copy(in.values_, std::back_inserter(in.file_.policy.operators)); }},
      {"NODESETATTRIBUTE", [](MauiReader& in) { set_node_set_attribute(in.file_.policy.sets, in.value()); }},
      {"NODESETLIST", [](MauiReader& in) { in.file_.policy.sets.values = split(join(in.values_, " "), " ,:"); }},
      {"NODESETDELAY",
       [](MauiReader& in) {
         const Amount delay = parse_duration(in.value(), Notation::pbs);
         in.file_.policy.sets.lapses_after = Seconds{static_cast<std::int64_t>(delay)};
       }},
      {"NODESETISOPTIONAL", [](MauiReader& in) { in.sets_optional_ = parse_boolean(in.value()); }},
      {"NODESETTOLERANCE",
       [](MauiReader& in) {
         in.file_.policy.sets.tolerance = parse_real(in.value());
         if (in.file_.policy.sets.tolerance < 0) refuse("the tolerance cannot be negative");
       }},
      {"NODESETPRIORITYTYPE",
       [](MauiReader& in) {
         in.set_rank_ = choose<Rank>(in.value(), {{"BESTFIT", Rank::smallest},
                                                  {"WORSTFIT", Rank::largest},
                                                  {"BESTRESOURCE", Rank::fastest},
                                                  {"MINLOSS", Rank::most_even}});
       }},
      {"NODEALLOCATIONPOLICY", [](MauiReader& in) { in.order_nodes(); }},
      {"NODEACCESSPOLICY", [](MauiReader& in) { in.file_.policy.sharing = parse_node_access(in.value()); }},
      {"JOBNODEMATCHPOLICY",
       [](MauiReader& in) {
         in.file_.policy.exact_nodes =
             choose<bool>(in.value(), {{"EXACTNODE", true}, {"EXACTPROC", false}, {"NONE", false}});
       }},
      {"USEMACHINESPEED", [](MauiReader& in) { in.file_.policy.scale_walltime = parse_boolean(in.value()); }},
      {"NODECFG",
       [](MauiReader& in) {
         in.for_each_attribute([&](const std::string& name, std::string_view text) { in.tune_node(name, text); });
       }},
      {"USERCFG", [](MauiReader& in) { in.configure(Party::user, &Rule::users); }},
      {"GROUPCFG", [](MauiReader& in) { in.configure(Party::group, &Rule::groups); }},
      {"ACCOUNTCFG", [](MauiReader& in) { in.configure(Party::account, &Rule::accounts); }},
      {"CLASSCFG", [](MauiReader& in) { in.configure(Party::queue, &Rule::queues); }},
      {"QOSCFG", [](MauiReader& in) { in.configure(Party::service, &Rule::services); }},
      {"SRCFG",
       [](MauiReader& in) {
         in.reservation_places_.try_emplace(in.subject_, in.place_);
         in.for_each_attribute([&](const std::string& name, std::string_view text) {
           if (!in.ranking_.set_reservation(in.subject_, name, text)) in.unsupported("SRCFG " + name);
         });
       }},
  };
  return table;
}

}  // namespace

Sharing parse_node_access(std::string_view text) {
  return choose<Sharing>(text, {{"SHARED", Sharing::shared},
                                {"SINGLEUSER", Sharing::own_user},
                                {"SINGLEJOB", Sharing::exclusive},
                                {"SINGLETASK", Sharing::exclusive},
                                {"DEDICATED", Sharing::exclusive}});
}

MauiFile parse_maui(std::string_view text, std::string_view file) {
  MauiReader reader;
  for (const Line& line : read_lines(text, file, Quotes::group_words)) reader.read(line, file);
  return reader.finish();
}

}  // namespace oneq
