#include "compat/personality.hpp"

#include "compat/jobs.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

Options options_for(const Invocation& call, Dialect dialect) {
  if (call.submission) return {};  // the command has read them already
  return read_options(call.arguments, find_row(call.command, dialect)->flags, facts(dialect).style);
}

Dialect choose_dialect(const Command& command) {
  const Invocation& call = command.call;
  if (std::ranges::count(all_commands(), call.command, &CommandRow::name) == 0)
    refuse(Refusal::Kind::usage, "oneq has no such command");
  Candidates candidates;
  candidates.narrow([&](Dialect dialect) { return find_row(call.command, dialect) != nullptr; });
  candidates.prefer(call.dialect);
  candidates.narrow(
      [&](Dialect dialect) { return has_word_flag(call.arguments, find_row(call.command, dialect)->flags, 3); });
  candidates.narrow([&](Dialect dialect) { return !is_refused([&] { options_for(call, dialect); }); });
  // A job is altered in the terms it was written in.
  if (const auto id =
          call.command == "qalter" && !call.arguments.empty() ? job_number(call.arguments.back()) : std::nullopt) {
    if (const LiveJob* live = find_in(command.state().jobs, *id)) candidates.prefer(live->job.outline.dialect);
  }
  // Only PBS writes an id with its server or with brackets.
  const bool pbs_ids = std::ranges::any_of(call.arguments, [&](const std::string& word) {
    return is_number(word.substr(0, 1)) && (word.ends_with("." + command.site().server_name) || word.ends_with(']'));
  });
  if (pbs_ids) candidates.narrow([](Dialect dialect) { return speaks(any_pbs, dialect); });
  return candidates.settle(call.sge_root_set, [&] { return command.site().dialect; });
}

}  // namespace

const std::vector<CommandRow>& all_commands() {
  static const std::vector<CommandRow> rows = [] {
    std::vector<CommandRow> all;
    for (const auto& some : {pbs::personality().commands, sge::personality().commands, maui::commands(),
                             native::commands(), native::provider_commands()}) {
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }();
  return rows;
}

const CommandRow* find_row(std::string_view name, Dialect dialect) {
  const auto& rows = all_commands();
  const auto row = std::ranges::find_if(
      rows, [&](const CommandRow& each) { return each.name == name && speaks(each.speakers, dialect); });
  return row == rows.end() ? nullptr : &*row;
}

const Personality& personality_of(Dialect dialect) {
  return dialect == Dialect::sge ? sge::personality() : pbs::personality();
}

void start_command(Command& command) {
  const Invocation& call = command.call;
  command.dialect = choose_dialect(command);
  const CommandRow* row = find_row(call.command, command.dialect);
  row->run(command, options_for(call, command.dialect));
}

Names command_names() {
  Names names;
  for (const CommandRow& row : all_commands()) {
    if (!row.name.starts_with("oneq ")) add_once(names, std::string(row.name));
  }
  return names;
}

Site new_site(Dialect dialect, std::string server_name) {
  const std::string queue(facts(dialect).first_queue);
  const std::string everyone(all_hosts_group);
  return {.server_name = std::move(server_name),
          .dialect = dialect,
          .default_queue = queue,
          .first_queue = queue,
          .queues = {{.name = queue, .routes = false, .enabled = true, .started = true, .hosts = Names{everyone}}},
          .host_groups = {{everyone}},
          .options = {{std::string(setting::keep_completed), "300"}}};
}

Seconds history_duration(const Site& site) {
  const Amount seconds =
      std::max(parse_duration(setting_or(site.options, setting::history, "14:00:00:00"), Notation::pbs),
               parse_duration(setting_or(site.options, setting::keep_completed, "0"), Notation::pbs));
  return Seconds{static_cast<std::int64_t>(seconds)};
}

}  // namespace oneq
