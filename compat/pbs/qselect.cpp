#include "compat/flags.hpp"
#include "compat/job_walk.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/pbs/listing.hpp"
#include "compat/pbs/request.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

/// `walltime.gt.1:00:00`, or without a name `.gt.5`.
struct Comparison {
  std::string name;
  Relation relation = Relation::equal;
  std::string value;

  explicit Comparison(std::string_view text) : value(text) {
    // The job's value is on the left, where `compares` has what is asked.
    static const ByName<Relation> relations{{".eq.", Relation::equal},    {".ne.", Relation::unequal},
                                            {".ge.", Relation::at_least}, {".gt.", Relation::above},
                                            {".le.", Relation::at_most},  {".lt.", Relation::below}};
    std::size_t first = std::string_view::npos;
    for (const auto& [sign, meaning] : relations) {
      if (const std::size_t at = text.find(sign); at < first) {
        first = at;
        name = text.substr(0, at);
        relation = meaning;
        value = text.substr(at + sign.size());
      }
    }
  }
};

bool has_resource(const Command& command, const Job& job, const Comparison& wanted) {
  const Value value = parse_resource(command.site(), wanted.name, wanted.value);
  const Settings listed =
      listed_resources(command.site(), description_of(command.backend, job), job.demand->request, command.dialect);
  const std::string* own = find_in(listed, wanted.name);
  if (own == nullptr) return false;
  if (resource_type(command.site(), wanted.name) == ValueType::text)
    return (*own == value.text) == (wanted.relation == Relation::equal);
  return compares(parse_resource(command.site(), wanted.name, *own).amount, wanted.relation, value.amount);
}

bool is_selected(const Command& command, const Listed& listed, const Option& option) {
  const Outline& outline = listed.job.outline;
  const auto description = [&] { return description_of(command.backend, listed.job); };
  const std::string text = option.values.empty() ? "" : option.values[0];
  const Comparison comparison(text);
  const auto seconds = [](Time time) { return static_cast<Amount>(unix_time(time)); };
  const auto is_owner = [&](std::string_view user) { return cut(user, '@').first == listed.job.demand->owner; };
  switch (option.name[0]) {
    case 'a':
      return outline.not_before &&
             compares(seconds(*outline.not_before), comparison.relation,
                      seconds(parse_date_time(comparison.value, command.now, command.call.utc_offset)));
    case 'A':
      return description().account == text;
    case 'c':
      return (setting_or(description().extras, extra::checkpoint, "u") == comparison.value) ==
             (comparison.relation == Relation::equal);
    case 'e':
      return !queue_named(command.site(),
                          listed.job.demand->queue.empty() ? command.site().default_queue : listed.job.demand->queue)
                  .routes.value_or(false);
    case 'h':
      return std::ranges::is_permutation(hold_letters(command.state(), listed), text);
    case 'l':
      return std::ranges::all_of(split(text, ","), [&](std::string item) {
        // Only an = right after the name compares; the value may have more.
        if (item.find('=') < item.find('.')) item.replace(item.find('='), 1, ".eq.");
        return has_resource(command, listed.job, Comparison(item));
      });
    case 'J':
      return listed.job.is_array();
    case 'P':
      return description().project == text;
    case 'N':
      return outline.name == text;
    case 'p':
      return compares(description().priority, comparison.relation, parse_real(comparison.value));
    case 'q':
      return text.starts_with('@') || queue_of(listed.job, listed.run) ==
                                          queue_named(command.site(), queue_in_destination(command.site(), text)).name;
    case 'r':
      return outline.rerunnable.value_or(false) == parse_boolean(text);
    case 's':
      return contains(text, listed.state);
    case 'u':
      return std::ranges::any_of(split(text, ","), is_owner);
    default:
      return true;
  }
}

}  // namespace

void qselect(Command& command, const Options& options) {
  if (!options.operands.empty()) refuse(Refusal::Kind::usage, "\"{}\" follows no option", options.operands[0]);
  if (const auto states = options.value("s")) flag::check_letters(*states, "BCEFHQRSTWX");
  const auto select = [options](Command& selecting, const Job& job, const std::optional<IndexSet>& tasks = {}) {
    if (!options.has("x") && !is_still_listed(selecting, job)) return;
    visit_lines(selecting, job, tasks, [&](const Listed& listed) {
      const auto holds = [&](const Option& option) { return is_selected(selecting, listed, option); };
      if (std::ranges::all_of(options.given, holds))
        selecting.out("{}\n", job_id_text(selecting.site(), job, listed.task));
    });
  };
  const std::optional<Time> since = options.has("x") ? Time{} : listed_since(command);
  if (command.dialect == Dialect::torque || options.has("T")) return for_each_part(command, since, select);
  for_each_job(command, since, select);
}

}  // namespace oneq::pbs
