#include "compat/flags.hpp"

#include "compat/sge/extras.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

template <const std::string_view& Key>
void keep(Draft& draft, const Names& values) {
  draft.job.extras[std::string(Key)] = values.empty() ? "y" : join(values, " ");
}

template <const std::string_view& Key>
void keep_boolean(Draft& draft, const Names& values) {
  draft.job.extras[std::string(Key)] = parse_boolean(values[0]) ? "y" : "n";
}

void append(Draft& draft, std::string_view key, const std::string& items) {
  std::string& list = draft.job.extras[std::string(key)];
  list += (list.empty() ? "" : ",") + items;
}

template <const std::string_view& Key>
void add_to_list(Draft& draft, const Names& values) {
  append(draft, Key, values[0]);
}

void resources(Draft& draft, const Names& values) {
  if (values[0].empty()) return;  // qalter -l '' leaves no request
  for (const auto& [name, value] : parse_assignments(values[0])) {
    append(draft, extra::resource_order, name);
    (draft.soft ? draft.job.soft_resources : draft.job.resources)[name] = value.value_or("TRUE");
  }
}

void name(Draft& draft, const Names& values) {
  const std::string& text = values[0];
  if (is_number(text.substr(0, 1))) refuse("\"{}\" is not a valid name: it starts with a digit", text);
  if (text.empty() || text.find_first_of(" /:@\\*?") != std::string::npos)
    refuse("\"{}\" is not a valid name: it has a blank or one of / : @ \\ * ?", text);
  draft.job.name = text;
}

void array(Draft& draft, const Names& values) {
  ArrayRequest request = parse_array(values[0]);
  if (request.array.first == 0) refuse("tasks are numbered from 1");
  if (request.array.tasks.ranges.size() > 1 || request.max_running)
    refuse("\"{}\" is not a single range such as 1-10:2", values[0]);
  draft.job.array = std::move(request.array);
}

void parallel_environment(Draft& draft, const Names& values) {
  parse_slot_range(values[1]);
  keep<extra::environment>(draft, {values[0]});
  keep<extra::slot_range>(draft, {values[1]});
}

/// `-ac`, `-dc` and `-sc`. The context is kept as `name=value` items in the order given.
template <bool Adds, bool Clears>
void context(Draft& draft, const Names& values) {
  std::string& kept = draft.job.extras[std::string(extra::context)];
  Names items = Clears ? Names{} : split(kept, ",");
  for (const Assignment& item : parse_assignments(values[0])) {
    std::erase_if(items, [&](std::string_view old) { return cut(old, '=').first == item.name; });
    if (Adds) items.push_back(item.name + "=" + item.value.value_or("NONE"));
  }
  kept = join(items, ",");
}

void clear(Draft& draft, const Names& /*values*/) {
  const Description& job = draft.job;
  draft.job = {.dialect = job.dialect, .submit_folder = job.submit_folder, .interactive = job.interactive};
  draft.variables.clear();
  draft.export_all = draft.soft = false;
}

void mail_points(Draft& draft, const Names& values) {
  flag::check_letters(values[0], "beasn,");
  if (contains(values[0], 'n')) draft.job.mail_points.clear();
  for (const char letter : std::string_view("abes")) {
    if (contains(values[0], letter) && !contains(draft.job.mail_points, letter)) draft.job.mail_points += letter;
  }
  std::ranges::sort(draft.job.mail_points);
}

void mail_users(Draft& draft, const Names& values) {
  Names users = split(draft.job.mail_users, ",");
  for (const std::string& user : split(values[0], ",")) add_once(users, user);
  draft.job.mail_users = join(users, ",");
}

constexpr bool fixed = false;

constexpr std::array flags{
    JobFlag{"@:", sge_only, flag::read_earlier, fixed},
    JobFlag{"a:", sge_only, flag::start_time},
    JobFlag{"A:", sge_only, flag::text<&Description::account>},
    JobFlag{"ac:", sge_only, context<true, false>},
    JobFlag{"ar:", sge_only, keep<extra::reservation>},
    JobFlag{"b:", sge_only, keep_boolean<extra::binary>, fixed},
    JobFlag{"binding:", sge_only, keep<extra::binding>},
    JobFlag{"c:", sge_only,
            [](Draft& draft, const Names& /*values*/) { draft.advice.emplace_back("-c has no effect without -ckpt"); }},
    JobFlag{"C:", sge_only, flag::read_earlier, fixed},
    JobFlag{"ckpt:", sge_only,
            [](Draft& /*draft*/, const Names& values) {
              refuse("the checkpointing environment \"{}\" does not exist; oneq has none", values[0]);
            }},
    JobFlag{"clear", sge_only, clear, fixed},
    JobFlag{"cwd", sge_only, [](Draft& draft, const Names& /*values*/) { draft.job.start_folder = draft.folder; }},
    JobFlag{"dc:", sge_only, context<false, false>},
    JobFlag{"display:", sge_only, [](Draft& draft, const Names& values) { draft.variables["DISPLAY"] = values[0]; }},
    JobFlag{"dl:", sge_only,
            [](Draft& draft, const Names& values) {
              parse_date_time(values[0], draft.now);
              keep<extra::deadline>(draft, values);
            }},
    JobFlag{"e:", sge_only, flag::text<&Description::error>},
    JobFlag{"h", sge_only, [](Draft& draft, const Names& /*values*/) { draft.job.hold = true; }, fixed},
    JobFlag{"hard", sge_only, [](Draft& draft, const Names& /*values*/) { draft.soft = false; }},
    JobFlag{"hold_jid:", sge_only, add_to_list<extra::hold_jobs>},
    JobFlag{"hold_jid_ad:", sge_only, add_to_list<extra::hold_tasks>},
    JobFlag{"i:", sge_only, keep<extra::input>},
    JobFlag{"j:", sge_only,
            [](Draft& draft, const Names& values) {
              draft.job.join = parse_boolean(values[0]) ? Join::into_output : Join::none;
            }},
    JobFlag{"js:", sge_only,
            [](Draft& draft, const Names& values) {
              parse_count(values[0]);
              keep<extra::share>(draft, values);
            }},
    JobFlag{"jsv:", sge_only,
            [](Draft& draft, const Names& values) {
              const std::string& address = values[0];
              draft.verifiers.push_back(
                  draft.absolute(address.starts_with("script:") ? address.substr(address.find(':') + 1) : address));
            },
            fixed},
    JobFlag{"l:", sge_only, resources},
    JobFlag{"m:", sge_only, mail_points},
    JobFlag{"M:", sge_only, mail_users},
    JobFlag{"masterq:", sge_only, add_to_list<extra::master_queues>},
    JobFlag{"N:", sge_only, name},
    JobFlag{"noshell", sge_only, [](Draft& draft, const Names& /*values*/) { keep<extra::use_shell>(draft, {"n"}); },
            fixed},
    JobFlag{"nostdin", sge_only,
            [](Draft& draft, const Names& values) {
              if (!draft.job.interactive) draft.advice.emplace_back("-nostdin has no effect on a batch job");
              keep<extra::no_input>(draft, values);
            },
            fixed},
    JobFlag{"notify", sge_only, keep<extra::notify>},
    JobFlag{"now:", sge_only, keep_boolean<extra::immediate>, fixed},
    JobFlag{"o:", sge_only, flag::text<&Description::output>},
    JobFlag{"p:", sge_only, flag::priority},
    JobFlag{"P:", sge_only, flag::text<&Description::project>},
    JobFlag{"pe::", sge_only, parallel_environment},
    JobFlag{"pty:", sge_only, keep_boolean<extra::pseudo_terminal>, fixed},
    JobFlag{"q:", sge_only,
            [](Draft& draft, const Names& values) {
              append(draft, draft.soft ? extra::soft_queues : extra::queues, values[0]);
            }},
    JobFlag{"r:", sge_only, flag::rerunnable},
    JobFlag{"R:", sge_only, keep_boolean<extra::reserve>},
    JobFlag{"S:", sge_only, flag::text<&Description::shell>},
    JobFlag{"sc:", sge_only, context<true, true>},
    JobFlag{"shell:", sge_only, keep_boolean<extra::use_shell>, fixed},
    JobFlag{"soft", sge_only, [](Draft& draft, const Names& /*values*/) { draft.soft = true; }},
    JobFlag{"sync:", sge_only, keep_boolean<extra::synchronous>, fixed},
    JobFlag{"t:", sge_only, array, fixed},
    JobFlag{"tc:", sge_only,
            [](Draft& draft, const Names& values) {
              const std::uint32_t most = parse_count(values[0]);
              draft.job.max_running = most > 0 ? std::optional(most) : std::nullopt;
            }},
    JobFlag{"terse", sge_only, keep<extra::terse>, fixed},
    JobFlag{"v:", sge_only, flag::variables},
    JobFlag{"V", sge_only, flag::export_all, fixed},
    JobFlag{"verbose", sge_only,
            [](Draft& draft, const Names& values) {
              if (!draft.job.interactive) draft.advice.emplace_back("-verbose has no effect on a batch job");
              keep<extra::verbose>(draft, values);
            },
            fixed},
    JobFlag{"verify", sge_only, keep<extra::verify>, fixed},
    JobFlag{"w:", sge_only,
            [](Draft& draft, const Names& values) {
              if (values[0].size() != 1) refuse("\"{}\" is not e, w, n, p or v", values[0]);
              flag::check_letters(values[0], "ewnpv");
              keep<extra::validation>(draft, values);
            }},
    JobFlag{"wd:", sge_only,
            [](Draft& draft, const Names& values) {
              draft.job.start_folder = values[0].starts_with('$') ? values[0] : draft.absolute(values[0]);
            }},
};

}  // namespace

std::span<const JobFlag> job_flags() { return flags; }

}  // namespace oneq::sge
