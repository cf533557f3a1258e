#include "model/site.hpp"

#include <set>

#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

template <class T, class Visit>
void for_each_value(const PerHost<T>& setting, const Visit& visit) {
  visit(setting.value);
  for (const auto& [where, value] : setting.overrides) visit(value);
}

class Validator {
 public:
  explicit Validator(const Site& site) : site_(site) {}

  void check_all() {
    for (const HostGroup& group : site_.host_groups) check_group(group, {});
    for (const Queue& queue : site_.queues) at_place("queue " + queue.name, [&] { check_queue(queue); });
    for (const ParallelEnvironment& environment : site_.environments) {
      at_place("parallel environment " + environment.name, [&] { check_access(environment.access); });
    }
    for (const Project& project : site_.projects) {
      at_place("project " + project.name, [&] { check_access(project.access); });
    }
    check_access(site_.global_access);
    check_resources(site_.global_resources);
  }

 private:
  template <class Objects>
  static void need(const Objects& objects, const Names& names, std::string_view kind) {
    for (const std::string& name : names) {
      if (find_named(objects, name) == nullptr) refuse("refers to {} \"{}\", which would not exist", kind, name);
    }
  }

  void need_groups(const Names& members) const {
    for (const std::string& member : members) {
      if (member.starts_with('@')) need(site_.host_groups, {member}, "host group");
    }
  }

  void check_group(const HostGroup& group, Names path) {
    if (sound_groups_.contains(group.name)) return;
    if (contains(path, group.name)) refuse("host group {} would contain itself through {}", group.name, path.back());
    at_place("host group " + group.name, [&] { need_groups(group.members); });
    path.push_back(group.name);
    for (const std::string& member : group.members) {
      if (member.starts_with('@')) check_group(*find_named(site_.host_groups, member), path);
    }
    sound_groups_.insert(group.name);
  }

  void check_access(const Access& access) const {
    for (const Names* sets : {&access.allowed, &access.denied}) need(site_.user_sets, *sets, "user set");
    for (const Names* names : {&access.projects, &access.denied_projects}) need(site_.projects, *names, "project");
  }

  void check_resources(const Values& values) const {
    for (const auto& [name, value] : values) {
      if (name != counted::slots) need(site_.resources, {name}, "resource");
    }
  }

  void check_queue(const Queue& queue) const {
    need_groups(queue.hosts.value_or(Names{}));
    for_each_value(queue.environments,
                   [&](const Names& names) { need(site_.environments, names, "parallel environment"); });
    for (const auto* sets : {&queue.allowed_sets, &queue.denied_sets}) {
      for_each_value(*sets, [&](const Names& names) { need(site_.user_sets, names, "user set"); });
    }
    for (const auto* projects : {&queue.projects, &queue.denied_projects}) {
      for_each_value(*projects, [&](const Names& names) { need(site_.projects, names, "project"); });
    }
    for_each_value(queue.resources, [&](const Values& values) { check_resources(values); });
    for_each_value(queue.calendar, [&](const std::string& name) {
      if (!name.empty()) need(site_.calendars, {name}, "calendar");
    });
    for_each_value(queue.subordinates, [&](const Amounts& subordinates) {
      for (const auto& [name, threshold] : subordinates) {
        if (name == queue.name) refuse("cannot be its own subordinate");
        need(site_.queues, {name}, "subordinate queue");
      }
    });
  }

  const Site& site_;
  std::set<std::string> sound_groups_;
};

}  // namespace

bool AccessList::admits(std::string_view name, const std::string& host, const std::string& server) const {
  if (!enabled.value_or(false)) return true;
  std::optional<std::tuple<bool, bool, std::size_t>> closest;
  bool admitted = false;
  for (std::string_view entry : entries) {
    const bool denies = entry.starts_with('-');
    if (denies || entry.starts_with('+')) entry.remove_prefix(1);
    const auto [who, written] = cut(entry, '@');
    const std::string where(equal_ignoring_case(written, "localhost") ? server : written);
    if ((who != name && who != "*" && !who.empty()) || (!where.empty() && !host_matches(where, host))) continue;
    const std::tuple closeness{who == name, !where.empty() && !is_pattern(where), where.size()};
    if (closest && closeness <= *closest) continue;
    closest = closeness;
    admitted = !denies;
  }
  return admitted;
}

std::pair<Calendar::Mode, Seconds> Calendar::mode_at(Seconds since_1970) const {
  constexpr Index day_length = 86400;
  constexpr Index first_weekday = 3;  // 1970 began on a Thursday
  const auto day = static_cast<Index>(since_1970.count() / day_length);
  const auto second = static_cast<Index>(since_1970.count() % day_length);
  Index next_edge = day_length;
  const auto decide = [&](const std::vector<Period>& periods, Index today) {
    std::optional<Mode> mode;
    for (const Period& period : periods) {
      for (const IndexRange& span : period.seconds.ranges) {
        for (const Index edge : {span.first, span.last + 1})
          next_edge = std::min(next_edge, edge > second ? edge : next_edge);
      }
      const bool covers = (period.days.empty() || period.days.contains(today)) &&
                          (period.seconds.empty() || period.seconds.contains(second));
      // Where periods overlap, "on" beats "suspended", which beats "off".
      if (covers && mode != Mode::on && (mode != Mode::suspended || period.mode == Mode::on)) mode = period.mode;
    }
    return mode;
  };
  const std::optional<Mode> by_week = decide(week, (day + first_weekday) % 7);
  const Mode mode = decide(dates, day).value_or(by_week.value_or(Mode::on));
  return {mode, Seconds{next_edge - second}};
}

const std::vector<ParallelEnvironment>& builtin_environments() {
  static const Settings tight{{"control_slaves", "TRUE"}, {"job_is_first_task", "FALSE"}};
  static const std::vector<ParallelEnvironment> builtin{
      {.name = "smp", .slots = unbounded, .spread = Spread::pack, .options = tight},
      {.name = "mpi", .slots = unbounded, .spread = Spread::fill, .options = tight}};
  return builtin;
}

const ParallelEnvironment* find_environment(const Site& site, std::string_view name) {
  const ParallelEnvironment* own = find_named(site.environments, name);
  return own != nullptr ? own : find_named(builtin_environments(), name);
}

std::vector<const ParallelEnvironment*> matching_environments(const Site& site, const Names& patterns) {
  std::vector<const ParallelEnvironment*> found;
  for (const auto* environments : {&site.environments, &builtin_environments()}) {
    for (const ParallelEnvironment& environment : *environments) {
      const auto matching = [&](const std::string& pattern) { return matches(pattern, environment.name); };
      if (std::ranges::any_of(patterns, matching)) found.push_back(&environment);
    }
    if (!found.empty()) break;
  }
  return found;
}

Names resolve_hosts(const Site& site, const Names& members) {
  Names hosts;
  std::set<std::string_view> seen;
  const auto collect = [&](const auto& self, const Names& names) -> void {
    for (const std::string& name : names) {
      if (!seen.insert(name).second) continue;
      if (!name.starts_with('@')) {
        hosts.push_back(name);
      } else if (const HostGroup* group = find_named(site.host_groups, name)) {
        self(self, group->members);
      }
    }
  };
  collect(collect, members);
  return hosts;
}

bool in_user_set(const Site& site, std::string_view set, const Demand& who) {
  const UserSet* found = find_named(site.user_sets, set);
  return found != nullptr && (contains(found->members, who.owner) || contains(found->members, "@" + who.group));
}

bool admits(const Site& site, const Access& access, const Demand& who) {
  const auto member = [&](const std::string& set) { return in_user_set(site, set, who); };
  return std::ranges::none_of(access.denied, member) &&
         (access.allowed.empty() || std::ranges::any_of(access.allowed, member)) &&
         !contains(access.denied_projects, who.project) &&
         (access.projects.empty() || contains(access.projects, who.project));
}

void remove_reservation(Site& site, const std::string& name) {
  const std::string queue = find_named(site.reservations, name)->queue;
  std::erase_if(site.queues, [&](const Queue& each) { return each.name == queue; });
  std::erase_if(site.reservations, [&](const Reservation& each) { return each.name == name; });
}

void validate(const Site& site) { Validator(site).check_all(); }

}  // namespace oneq
