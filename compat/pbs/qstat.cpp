#include "compat/cells.hpp"
#include "compat/job_walk.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/json.hpp"
#include "compat/pbs/listing.hpp"
#include "compat/pbs/request.hpp"
#include "compat/prospects.hpp"
#include "compat/xml.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

/// One dialect's way to lay out one of the two tables.
struct TableLayout {
  std::string_view heading;
  /// Empty for the plain table, which has the widths below.
  std::string_view row;
  std::size_t name_width;
  std::size_t id_width = 0;
  std::size_t owner_width = 0;
  /// Of the owner's and the queue's names.
  std::size_t longest = 0;
};

constexpr TableLayout torque_plain{
    "Job ID                    Name             User            Time Use S Queue\n"
    "------------------------- ---------------- --------------- -------- - -----\n",
    "",
    16,
    26,
    15,
    15};
constexpr TableLayout pbspro_plain{
    "Job id            Name             User              Time Use S Queue\n"
    "----------------  ---------------- ----------------  -------- - -----\n",
    "",
    16,
    17,
    17,
    16};
constexpr TableLayout pbspro_plain_wide{
    "Job id                         Name            User             Time Use S Queue\n"
    "-----------------------------  --------------- ---------------  -------- - ---------------\n",
    "",
    15,
    30,
    16,
    15};
constexpr TableLayout torque_requests{
    "                                                                                  Req'd       Req'd       Elap\n"
    "Job ID                  Username    Queue    Jobname          SessID  NDS   TSK   Memory      Time    S   Time\n"
    "----------------------- ----------- -------- ---------------- ------ ----- ------ --------- --------- - "
    "---------\n",
    "{:<23.23} {:<11.11} {:<8.8} {:<16.16} {:>6} {:>5} {:>6} {:>9} {:>9} {} {:>9}", 16};
constexpr TableLayout pbspro_requests{
    "                                                            Req'd  Req'd   Elap\n"
    "Job ID          Username Queue    Jobname    SessID NDS TSK Memory Time  S Time\n"
    "--------------- -------- -------- ---------- ------ --- --- ------ ----- - -----\n",
    "{:<15.15} {:<8.8} {:<8.8} {:<10} {:>6} {:>3} {:>3} {:>6} {:>5} {} {:>5}", 10};
constexpr TableLayout pbspro_requests_wide{
    "                                                                                                   Req'd  Req'd   "
    "Elap\n"
    "Job ID                         Username        Queue           Jobname         SessID   NDS  TSK   Memory Time  S "
    "Time\n"
    "------------------------------ --------------- --------------- --------------- -------- ---- ----- ------ ----- - "
    "-----\n",
    "{:<30.30} {:<15.15} {:<15.15} {:<15} {:>8} {:>4} {:>5} {:>6} {:>5} {} {:>5}", 15};

std::string xml_of(const Attributes& attributes) {
  std::string xml;
  std::string open_group;
  for (const auto& [name, value] : attributes) {
    const auto [group, member] = cut(name, '.');
    if (!open_group.empty() && open_group != group) xml += "</" + std::exchange(open_group, {}) + ">";
    if (!member.empty() && open_group.empty()) xml += "<" + (open_group = group) + ">";
    xml += xml_element(member.empty() ? group : member, value);
  }
  return open_group.empty() ? xml : xml + "</" + open_group + ">";
}

/// A listing of jobs in progress.
class JobListing {
 public:
  JobListing(const Command& command, const Options& options)
      : options_(options),
        torque_(command.dialect == Dialect::torque),
        users_(options.list("u")),
        expands_(options.has("t")) {
    for (std::string& user : users_) user = cut(user, '@').first;
    if (options.has("i")) states_ += "QHWT";
    if (options.has("r")) states_ += "RSEB";
    if (options.has("H")) states_ += "F";
    if (options.has("c")) states_ = states_.empty() ? "QHWTRSE" : states_;
    const bool requests = std::ranges::any_of(std::array{"a", "i", "r", "u", "n", "s", "G", "M", "R", "H", "T"},
                                              [&](const char* flag) { return options.has(flag); });
    form_ = requests ? Form::requests : Form::plain;
    if (options.has("f")) form_ = Form::full;
    if (options.has("F")) form_ = wants_json(options) ? Form::json : Form::delimited;
    if (torque_ && options.has("x")) form_ = Form::xml;
    const bool wide = options.has("w");
    layout_ = requests ? (torque_ ? torque_requests
                          : wide  ? pbspro_requests_wide
                                  : pbspro_requests)
                       : (torque_ ? torque_plain
                          : wide  ? pbspro_plain_wide
                                  : pbspro_plain);
    arrays_only_ = options.has("J");
    skips_routed_ = options.has("e");
  }

  [[nodiscard]] bool wants_history() const { return !torque_ && (options_.has("x") || options_.has("H")); }

  [[nodiscard]] bool expands_arrays() const { return expands_; }

  /// The job's own line, or that of each of these tasks.
  void show(Command& command, const Job& job, const std::optional<IndexSet>& tasks, std::string_view queue = {}) {
    if (!users_.empty() && !contains(users_, job.demand->owner)) return;
    if (arrays_only_ && !job.is_array()) return;
    const auto print = [&](const Listed& listed) {
      if (!states_.empty() && !contains(states_, listed.state)) return;
      const std::string own = queue_of(job, listed.run);
      const std::string& shown = own.empty() ? command.site().default_queue : own;
      const Queue* home = skips_routed_ ? find_queue(command.site(), shown) : nullptr;
      if (home != nullptr && home->routes.value_or(false)) return;
      if (queue.empty() || queue == shown) print_line(command, listed, shown);
    };
    visit_lines(command, job, tasks, std::cref(print));
  }

  /// For `-t`. PBS Pro puts an array's own line before its tasks.
  void show_part(Command& command, const Job& job, const IndexSet& tasks, std::string_view queue = {}) {
    if (job.is_array() && !torque_ && !arrays_only_ && tasks.front() == job.tasks().front())
      show(command, job, std::nullopt, queue);
    show(command, job, tasks, queue);
  }

  void finish(Command& command) {
    if (form_ == Form::json) json_.finish(command);
    if (form_ == Form::xml && has_begun_) command.out("</Data>\n");
  }

 private:
  enum class Form { plain, requests, full, xml, json, delimited };

  void print_line(Command& command, const Listed& listed, const std::string& queue) {
    if (form_ == Form::json || form_ == Form::delimited) {
      const std::string id = job_id_text(command.site(), listed.job, listed.task);
      const Attributes attributes = job_attributes(command, listed, false);
      return form_ == Form::json ? json_.add(command, id, attributes)
                                 : print_delimited(command, "Job Id: " + id, attributes, options_);
    }
    if (!std::exchange(has_begun_, true)) {
      if (form_ == Form::requests) command.out("\n{}:\n", command.site().server_name);
      if (form_ != Form::full) command.out("{}", form_ == Form::xml ? "<Data>" : heading());
    }
    const std::string id = job_id_text(command.site(), listed.job, listed.task);
    if (form_ == Form::xml)
      return command.out("<Job>{}{}</Job>", xml_element("Job_Id", id), xml_of(shown_attributes(command, listed)));
    if (form_ == Form::requests) return print_requests(command, listed, id, queue);
    if (form_ == Form::plain) {
      const Run* run = started_run(listed);
      const std::string used = run != nullptr ? print_duration(in_seconds(run->usage.cpu_time())) : "0";
      Cells cells;
      cells.left(id, layout_.id_width).left(short_name(command, listed), layout_.name_width);
      cells.left(listed.job.demand->owner, layout_.owner_width, layout_.longest)
          .right(used, 8)
          .left({&listed.state, 1}, 1);
      return command.print(cells.left(queue, layout_.longest, layout_.longest).finish());
    }
    command.out("Job Id: {}\n", id);
    for (const auto& [name, value] : shown_attributes(command, listed))
      print_attribute(command, name, value, options_.has("1") || options_.has("w"));
    command.out("\n");
  }

  [[nodiscard]] Attributes shown_attributes(Command& command, const Listed& listed) const {
    Attributes attributes = job_attributes(command, listed, form_ == Form::xml);
    if (!options_.has("C")) return attributes;
    std::erase_if(attributes, [](const auto& attribute) {
      return !contains(std::array{"Job_Name", "Job_Owner", "resources_used", "job_state", "queue"},
                       cut(attribute.first, '.').first);
    });
    return attributes;
  }

  [[nodiscard]] std::string heading() const {
    std::string usual(layout_.heading);
    if (!options_.has("T")) return usual;
    return fmt::format("{:{}}Est\n{}", "", usual.find("Elap"), replace_all(usual, "Elap", "Start"));
  }

  /// As precise as it is near.
  static std::string start_text(Command& command, const Listed& listed) {
    const std::optional<Time> start =
        listed.state == 'Q' ? expected_start(command.backend, listed.job, command.now) : std::nullopt;
    if (!start) return "-- ";
    const bool is_today = command.time_text(*start, "%F") == command.time_text(command.now, "%F");
    return is_today                                      ? command.time_text(*start, "%H:%M")
           : *start - command.now < std::chrono::days{7} ? command.time_text(*start, "%a %H").erase(2, 1)
                                                         : command.time_text(*start, "%b");
  }

  [[nodiscard]] std::string short_name(const Command& command, const Listed& listed) const {
    std::string name = job_name(listed.job, listed.task, command.dialect);
    const std::size_t width = layout_.name_width;
    if (name.size() <= width || (torque_ && (form_ == Form::requests || options_.has("l")))) return name;
    return torque_ ? "..." + name.substr(name.size() - width + 3) : name.substr(0, width - 1) + "*";
  }

  [[nodiscard]] std::string memory_text(const std::string& asked) const {
    if (options_.has("G")) return fmt::format("{:.0f}gb", std::ceil(parse_size(asked, Notation::pbs) / gibibyte));
    return options_.has("M") ? fmt::format("{:.0f}mw", std::ceil(parse_size(asked, Notation::pbs) / mebibyte / 8))
                             : asked;
  }

  void print_requests(Command& command, const Listed& listed, const std::string& id, const std::string& queue) const {
    const Job& job = listed.job;
    const Run* run = started_run(listed);
    const Settings asked =
        listed_resources(command.site(), description_of(command.backend, job), job.demand->request, command.dialect);
    const std::string none = "-- ";
    const auto clock = [&](const std::string& time) { return torque_ ? time : time.substr(0, time.size() - 3); };
    const std::string* memory = find_in(asked, "mem");
    const std::string* walltime = find_in(asked, "walltime");
    command.out(fmt::runtime(layout_.row), id, job.demand->owner, queue, short_name(command, listed),
                run != nullptr ? std::to_string(run->session) : none, setting_or(asked, "nodect", none),
                job.demand->request.least_slots(), memory != nullptr ? memory_text(*memory) : none,
                walltime != nullptr ? clock(*walltime) : none, listed.state,
                options_.has("T") ? start_text(command, listed)
                : run != nullptr  ? clock(print_duration(in_seconds(run->elapsed(command.now))))
                                  : none);
    if (options_.has("n")) {
      const std::string hosts = run != nullptr ? exec_host(run->allocation, command.dialect) : " -- ";
      command.out("{}{}", options_.has("1") ? (torque_ ? "   " : " ") : "\n   ", hosts);
    }
    if (options_.has("s")) command.out("\n   {}", comment_on(command, listed));
    command.out("\n");
  }

  Options options_;
  bool torque_;
  Names users_;
  bool expands_;
  bool arrays_only_ = false;
  bool skips_routed_ = false;
  /// Empty for all.
  std::string states_;
  Form form_ = Form::plain;
  TableLayout layout_{};
  JsonListing json_{"Jobs"};
  bool has_begun_ = false;
};

void list_destination(Command& command, const std::shared_ptr<JobListing>& listing, const std::string& queue) {
  const bool history = listing->wants_history();
  const std::optional<Time> since = history ? Time{} : listed_since(command);
  if (listing->expands_arrays()) {
    return for_each_part(command, since,
                         [listing, history, queue](Command& lister, const Job& job, const IndexSet& tasks) {
                           if (history || is_still_listed(lister, job)) listing->show_part(lister, job, tasks, queue);
                         });
  }
  for_each_job(command, since, [listing, history, queue](Command& lister, const Job& job) {
    if (history || is_still_listed(lister, job)) listing->show(lister, job, std::nullopt, queue);
  });
}

/// Returns the step that does the rest, if there is more to do.
Command::Step list_job(Command& command, const std::shared_ptr<JobListing>& listing, const std::string& id) {
  const Target target = find_target(command, id);
  const Job& job = *target.job;
  if (!command.may_see(job)) refuse(Refusal::Kind::forbidden, "job {} is not {}'s", id, command.caller.name);
  if (job.ended && command.dialect == Dialect::pbspro && !listing->wants_history())
    throw JobHasFinished(job_id_text(command.site(), job, target.task));
  if (command.dialect == Dialect::torque && !is_still_listed(command, job))
    throw Refusal(id, Refusal::Kind::unknown_job);
  if (listing->expands_arrays() && !target.task)
    return parts_of(job.id, [listing](Command& lister, const Job& array, const IndexSet& tasks) {
      listing->show_part(lister, array, tasks);
    });
  listing->show(command, job, target.task ? std::optional(target.tasks()) : std::nullopt);
  return {};
}

}  // namespace

void qstat(Command& command, const Options& options) {
  if (options.has("q") || options.has("Q") || options.has("B")) return summarise_queues(command, options);
  const auto listing = std::make_shared<JobListing>(command, options);
  if (options.operands.empty()) list_destination(command, listing, "");
  Names operands = options.operands;
  if (options.has("E")) {
    std::ranges::stable_sort(operands, {}, [&](const std::string& operand) {
      const JobRef ref = parse_job_ref(command.site(), operand).value_or(JobRef{});
      return std::pair(number(ref.id), ref.index.value_or(0));
    });
  }
  for (const std::string& operand : operands) {
    if (is_number(operand.substr(0, 1))) {
      command.then([listing, operand, rest = Command::Step()](Command& lister) mutable {
        if (!rest) reporting(lister, [&] { rest = list_job(lister, listing, operand); });
        return rest ? rest(lister) : Command::Next::done;
      });
      continue;
    }
    reporting(command, [&] {
      const std::string queue = queue_in_destination(command.site(), operand);
      list_destination(command, listing, queue.empty() ? "" : queue_named(command.site(), queue).name);
    });
  }
  command.afterwards([listing](Command& lister) { listing->finish(lister); });
}

}  // namespace oneq::pbs
