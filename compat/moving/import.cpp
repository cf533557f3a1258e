#include "base/system.hpp"
#include "compat/moving/commands.hpp"
#include "compat/moving/export.hpp"
#include "compat/moving/loading.hpp"
#include "compat/phrases.hpp"
#include "parsers/lines.hpp"
#include "parsers/maui.hpp"
#include "parsers/qmgr.hpp"

namespace oneq::moving {
namespace {

/// In the order in which they are loaded.
enum class Source { exported, nodes, qmgr, maui, grid_engine };

bool is_same_queue(const Queue& one, const Queue& other) {
  return encode(Site{.queues = {one}}) == encode(Site{.queues = {other}});
}

Source source_of(const SiteFile& file) {
  const std::string name = lower(file.name.substr(file.name.rfind('/') + 1));
  if (trim(without_byte_order_mark(file.text)).starts_with('{')) return Source::exported;
  if (name == "sched_config")
    refuse("{}: PBS Pro's sched_config is not read; docs/pbspro.md says what takes its place", file.name);
  if (name == "nodes") return Source::nodes;
  if (name == "maui.cfg") return Source::maui;
  for (const std::string& line : split(clean_text(file.text, file.name), "\n")) {
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    if (!is_refused([&] { parse_qmgr(line, ""); })) return Source::qmgr;
    return line.find("np=") != std::string::npos || is_refused([&] { parse_maui(line, ""); }) ? Source::nodes
                                                                                              : Source::maui;
  }
  refuse("{} has no settings", file.name);
}

class Importer {
 public:
  Importer(Command& command, const Options& options)
      : command_(command), options_(options), rehearsal_(command.site(), command.state().nodes()) {
    for (const std::string& item : options.list("-rename")) {
      if (cut(item, '=').second.empty()) refuse("--rename takes OLD=NEW");
      loading_.renames.emplace(cut(item, '='));
    }
    loading_.may_define = [this](std::string_view kind, const std::string& name) { return may_define(kind, name); };
    loading_.next_job = std::max<std::uint64_t>(command.state().next_job,
                                                parse_integer(options.value("-next-job").value_or("1"), 1, 1LL << 50));
  }

  void run() {
    for (const auto& [source, path] : sources()) {
      load(source, path);
      if (!contains(options_.operands, path)) found_in_folders_.push_back(path);
    }
    if (!findings_.malformed.empty()) refuse("nothing was imported:\n{}", join(findings_.malformed, "\n"));
    for (const auto& [from, to] : loading_.renames) {
      if (find_named(rehearsal_.state().site.queues, to) == nullptr)
        findings_.without_effect.push_back(fmt::format("--rename: there is no queue {}", from));
    }
    if (!clashes_.empty()) {
      refuse(
          "nothing was imported, because the server has another {} already. Choose:\n"
          "  --rename OLD=NEW      import a queue under a new name\n"
          "  --on-clash keep       keep the server's\n"
          "  --on-clash replace    take the imported one",
          join(clashes_, ", "));
    }
    Site site = finished_site();
    report(site);
    if (!options_.has("-dry-run")) apply(std::move(site));
  }

 private:
  [[nodiscard]] const Settings& files() const { return command_.call.supplied; }
  [[nodiscard]] SiteFile file(const std::string& path) const { return {path, files().at(path)}; }

  [[nodiscard]] std::multimap<Source, std::string> sources() const {
    std::multimap<Source, std::string> found;
    for (const std::string& path : options_.operands) {
      const auto holds = [&](const char* name) { return files().contains(path + name); };
      if (std::ranges::any_of(grid_engine_marks, holds)) {
        found.emplace(Source::grid_engine, path);
      } else if (files().contains(path)) {
        found.emplace(source_of(file(path)), path);
      } else if (std::ranges::none_of(torque_home_files, holds)) {
        refuse("{} holds no nodes file, maui.cfg or saved Grid Engine site", path);
      } else {
        for (const char* name : torque_home_files) {
          if (holds(name)) found.emplace(source_of(file(path + name)), path + name);
        }
      }
    }
    return found;
  }

  [[nodiscard]] bool is_untouched_first_queue(const std::string& name) const {
    const Site& site = command_.site();
    const Queue* queue = find_named(site.queues, name);
    Queue fresh = new_site(site.dialect, "").queues.front();
    fresh.name = name;
    return queue != nullptr && name == site.first_queue && is_same_queue(*queue, fresh);
  }

  bool resolve_clash(const std::string& subject) {
    if (!options_.has("-on-clash")) add_once(clashes_, subject);
    return options_.value("-on-clash") == "replace";
  }

  /// A site may replace what an import from the same kind of system made.
  bool may_define(std::string_view kind, const std::string& name) {
    const Site& site = rehearsal_.state().site;
    const std::string subject = fmt::format("{} {}", kind, name);
    const bool exists =
        kind == "queue" ? find_named(site.queues, name) != nullptr : find_named(site.resources, name) != nullptr;
    const std::string origin = setting_or(origins_, subject, setting_or(site.options, "imported " + subject));
    const bool is_free =
        !exists || origin == system_ || (origin.empty() && kind == "queue" && is_untouched_first_queue(name));
    if (!is_free && !resolve_clash(subject)) return false;
    origins_[subject] = system_;
    return true;
  }

  void take_maui_file(std::string text, const std::string& path) {
    for (const auto& [from, to] : loading_.renames)
      text = replace_all(text, "CLASSCFG[" + from + "]", "CLASSCFG[" + to + "]");
    const std::string present = read_file_if_present(command_.backend.home().maui_file()).value_or("");
    if (present != text && !trim(present).empty() && !resolve_clash("maui.cfg")) return;
    load_maui(loading_, {path, text});
    maui_text_ = std::move(text);
  }

  void load_export(const SiteFile& given) {
    Configuration read = parse_configuration(given.text, given.name);
    const Site& own = rehearsal_.state().site;
    if (!loading_.renames.empty() || options_.value("-on-clash") == "keep")
      refuse("an export is taken whole, without --rename or --on-clash keep");
    // It replaces the whole configuration, so it clashes with any queue that it would drop or change.
    for (const Queue& queue : own.queues) {
      const Queue* theirs = find_named(read.site.queues, queue.name);
      const bool is_same = theirs != nullptr && is_same_queue(queue, *theirs);
      if (!is_same && !is_untouched_first_queue(queue.name) && !options_.has("-on-clash"))
        refuse("nothing was imported, because the export would drop or change queue {}; --on-clash replace lets it",
               queue.name);
    }
    for (const auto field : {&Site::server_name, &Site::seed_nodes, &Site::listen}) read.site.*field = own.*field;
    read.site.virtual_nodes = own.virtual_nodes;
    read.site.reservations = own.reservations;
    read.site.next_reservation = own.next_reservation;
    for (Node& node : read.nodes) {
      if (const Machine* known = rehearsal_.state().find_machine(node.name)) node.hardware = known->node.hardware;
    }
    rehearsal_.apply(event::Reconfigure{.site = read.site, .nodes = std::move(read.nodes)});
    rehearsal_.apply(event::Reconfigure{.site = std::move(read.site)});
    if (!read.maui_cfg.empty()) take_maui_file(read.maui_cfg, given.name + " (maui.cfg)");
    loading_.next_job = std::max(loading_.next_job, read.next_job);
  }

  void load(Source source, const std::string& path) {
    system_ = source == Source::grid_engine ? "sge" : "pbs";
    if (source == Source::exported) return load_export(file(path));
    if (source == Source::nodes) return load_nodes(loading_, file(path));
    if (source == Source::grid_engine) {
      ByName<SiteFile> inside;
      for (const auto& [name, text] : files()) {
        if (name.starts_with(path + "/")) inside[name.substr(path.size() + 1)] = {name, text};
      }
      return load_grid_engine_site(loading_, inside);
    }
    if (source == Source::qmgr) {
      load_qmgr(loading_, file(path));
    } else {
      take_maui_file(files().at(path), path);
    }
    // The site keeps the order that it had.
    rehearsal_.command(Dialect::torque).change_site([&](Site& site) {
      if (!site.order || (source == Source::maui && site.order == JobOrder::fifo))
        site.order = source == Source::maui ? JobOrder::weighted : JobOrder::fifo;
    });
  }

  /// A new server's one queue makes way for the site's own, unless it has been used.
  Site finished_site() {
    Site site = rehearsal_.state().site;
    for (const auto& [subject, system] : origins_) site.options["imported " + subject] = system;
    const auto is_queue = [](const auto& entry) { return entry.first.starts_with("queue "); };
    if (std::ranges::none_of(origins_, is_queue) || site.options.contains("imported queue " + site.first_queue) ||
        !is_untouched_first_queue(site.first_queue) || !command_.state().jobs.empty()) {
      return site;
    }
    std::erase_if(site.queues, [&](const Queue& queue) { return queue.name == site.first_queue; });
    if (site.default_queue == site.first_queue)
      site.default_queue = (find_named(site.queues, "all.q") != nullptr ? "all.q" : site.queues.front().name);
    site.first_queue = site.default_queue;
    return site;
  }

  void report(const Site& site) {
    Names taken{counted_noun(rehearsal_.state().machines.size(), "node"), counted_noun(site.queues.size(), "queue")};
    for (const auto& [count, noun] : {std::pair(site.resources.size(), "resource"),
                                      {site.environments.size(), "parallel environment"},
                                      {site.host_groups.size(), "host group"},
                                      {site.user_sets.size(), "user set"},
                                      {site.projects.size(), "project"},
                                      {site.calendars.size(), "calendar"},
                                      {site.quotas.size(), "quota set"}}) {
      if (count > 0) taken.push_back(counted_noun(count, noun));
    }
    Names defined;
    for (const auto& [subject, system] : origins_) defined.push_back(subject);
    if (maui_text_) defined.emplace_back("maui.cfg");
    const bool is_dry = options_.has("-dry-run");
    if (!found_in_folders_.empty())
      command_.out("Read only {}; any other file, such as qmgr's output, must be named.\n",
                   join(found_in_folders_, " and "));
    if (!defined.empty()) command_.out("{}: {}\n", is_dry ? "Would take" : "Taken", join(defined, ", "));
    command_.out("The server {} {}. The order is {}, and the next job is {}.\n", is_dry ? "would have" : "now has",
                 join(taken, ", "), order_names.at(static_cast<std::size_t>(order_of(site))), loading_.next_job);
    for (const auto& [heading, lines] :
         {std::pair("Without effect", &findings_.without_effect), {"Cannot be honoured", &findings_.refused}}) {
      if (!lines->empty()) command_.out("\n{}:\n  {}\n", heading, join(*lines, "\n  "));
    }
  }

  void apply(Site site) {
    try {
      command_.backend.apply(
          event::Reconfigure{.site = site, .nodes = rehearsal_.state().nodes(), .next_job = loading_.next_job});
    } catch (const Refusal&) {
      command_.replies.clear();
      throw;
    }
    // Once more, since new nodes have joined @allhosts by themselves.
    command_.backend.apply(event::Reconfigure{.site = std::move(site)});
    if (maui_text_) replace_file(command_.backend.home().maui_file(), *maui_text_);
  }

  Command& command_;
  const Options& options_;
  Rehearsal rehearsal_;
  Findings findings_;
  Loading loading_{rehearsal_, findings_};
  std::string system_;
  /// The system that each queue and resource of this import comes from.
  Settings origins_;
  Names clashes_;
  Names found_in_folders_;
  std::optional<std::string> maui_text_;
};

}  // namespace

void import_site(Command& command, const Options& options) {
  command.require_manager();
  Importer(command, options).run();
}

void export_site(Command& command, const Options& /*options*/) {
  command.require_operator();
  Configuration configuration{1, command.site(), command.state().nodes(),
                              read_file_if_present(command.backend.home().maui_file()).value_or(""),
                              command.state().next_job};
  // What belongs to this machine, or to this moment, is not configuration.
  Site& site = configuration.site;
  while (!site.reservations.empty()) remove_reservation(site, std::string(site.reservations.back().name));
  site.next_reservation = 1;
  site.server_name = site.seed_nodes = site.listen = {};
  site.virtual_nodes.clear();
  site.policy = {};
  for (Node& node : configuration.nodes) {
    node.id = {};
    node.hardware.reset();
  }
  command.out("{}", print_configuration(configuration));
}

}  // namespace oneq::moving
