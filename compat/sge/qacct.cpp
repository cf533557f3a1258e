#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "base/system.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/root.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

using Next = Command::Next;

/// The fields of a line, in order, as accounting(5) has them.
constexpr std::array<std::string_view, 45> field_names{
    "qname",      "hostname",   "group",     "owner",     "jobname",     "jobnumber",    "account",   "priority",
    "qsub_time",  "start_time", "end_time",  "failed",    "exit_status", "ru_wallclock", "ru_utime",  "ru_stime",
    "ru_maxrss",  "ru_ixrss",   "ru_ismrss", "ru_idrss",  "ru_isrss",    "ru_minflt",    "ru_majflt", "ru_nswap",
    "ru_inblock", "ru_oublock", "ru_msgsnd", "ru_msgrcv", "ru_nsignals", "ru_nvcsw",     "ru_nivcsw", "project",
    "department", "granted_pe", "slots",     "taskid",    "cpu",         "mem",          "io",        "category",
    "iow",        "pe_taskid",  "maxvmem",   "arid",      "ar_sub_time"};

const std::map<int, std::string_view> failures{{1, "assumedly before job"},
                                               {8, "in prolog"},
                                               {15, "in epilog"},
                                               {25, "rescheduling"},
                                               {26, "opening input/output file"},
                                               {28, "changing into working directory"},
                                               {30, "rescheduling on application error"},
                                               {37, "qmaster enforced h_rt, h_cpu, or h_vmem limit"},
                                               {100, "assumedly after job"}};

class Record {
 public:
  explicit Record(std::string_view line) {
    for (std::string_view& field : fields_) std::tie(field, line) = cut(line, ':');
  }
  [[nodiscard]] std::string operator[](std::string_view name) const {
    return std::string(fields_.at(std::ranges::find(field_names, name) - field_names.begin()));
  }
  [[nodiscard]] Amount amount(std::string_view name) const { return std::strtod((*this)[name].c_str(), nullptr); }

 private:
  std::array<std::string_view, field_names.size()> fields_;
};

/// The flags that both filter records and, with no value or with one, give the summary a column.
struct Dimension {
  std::string_view flag;
  std::string_view field;
  std::string_view title;
};

constexpr std::array<Dimension, 8> dimensions{{{"h", "hostname", "HOST"},
                                               {"q", "qname", "CLUSTER QUEUE"},
                                               {"g", "group", "GROUP"},
                                               {"o", "owner", "OWNER"},
                                               {"P", "project", "PROJECT"},
                                               {"D", "department", "DEPARTMENT"},
                                               {"pe", "granted_pe", "PE"},
                                               {"slots", "slots", "SLOTS"}}};

constexpr std::array<std::string_view, 7> summed{"ru_wallclock", "ru_utime", "ru_stime", "cpu", "mem", "io", "iow"};

class Query {
 public:
  Query(const Command& command, const Options& options) : options_(options), job_(options.value("j").value_or("")) {
    const auto time = [&](const char* flag) {
      return parse_date_time(*options.value(flag), command.now, command.call.utc_offset);
    };
    const std::chrono::days days{options.has("d") ? parse_count(*options.value("d")) : 0};
    if (options.has("e")) until_ = time("e");
    if (options.has("b")) since_ = time("b");
    if (options.has("d") && options.has("b")) until_ = since_ + days;
    if (options.has("d") && !options.has("b")) since_ = (options.has("e") ? until_ : command.now) - days;
    if (const auto range = options.value("t")) tasks_ = parse_array(*range).array;
    if (is_number(job_)) needle_ = ":" + job_ + ":";
  }

  void take(Command& command, std::string_view line) {
    if (line.empty() || line.starts_with('#') || line.find(needle_) == std::string_view::npos) return;
    const Record record(line);
    if (!is_wanted(record)) return;
    found_ = true;
    if (options_.has("j")) return print(command, record);
    Names key;
    for (const Dimension& dimension : dimensions) {
      if (options_.has(dimension.flag)) key.push_back(record[dimension.field]);
    }
    for (std::size_t at = 0; at < summed.size(); ++at) totals_[key].at(at) += record.amount(summed.at(at));
  }

  void finish(Command& command) {
    if (!found_ && !job_.empty())
      refuse(Refusal::Kind::usage, "job {} {} not found", is_number(job_) ? "id" : "name", job_);
    if (options_.has("j")) return;
    Names titles;
    for (const Dimension& dimension : dimensions) {
      if (options_.has(dimension.flag)) titles.emplace_back(dimension.title);
    }
    if (titles.empty()) command.out("Total System Usage\n");
    if (titles.empty()) totals_.try_emplace({});
    const auto cells = [&](const Names& key) {
      std::string text;
      for (std::size_t at = 0; at < key.size(); ++at) {
        std::size_t width = titles[at].size();
        for (const auto& [other, sums] : totals_) width = std::max(width, other[at].size());
        text += fmt::format("{:{}} ", key[at], width);
      }
      return text;
    };
    const std::string heading =
        cells(titles) + fmt::format("{:>13} {:>13} {:>13} {:>13} {:>18} {:>18} {:>18}", "WALLCLOCK", "UTIME", "STIME",
                                    "CPU", "MEMORY", "IO", "IOW");
    command.out("{}\n{:=<{}}\n", heading, "", heading.size());
    for (const auto& [key, sum] : totals_) {
      command.out("{}{:>13.0f} {:>13.3f} {:>13.3f} {:>13.3f} {:>18.3f} {:>18.3f} {:>18.3f}\n", cells(key), sum[0],
                  sum[1], sum[2], sum[3], sum[4], sum[5], sum[6]);
    }
  }

 private:
  static Time time_of(const Record& record, std::string_view field) {
    return Time{Seconds{std::llround(record.amount(field))}};
  }

  [[nodiscard]] bool is_wanted(const Record& record) const {
    const auto task = static_cast<Index>(record.amount("taskid"));
    const auto fits = [&](const Dimension& dimension) {
      const std::string wanted = options_.value(dimension.flag).value_or("");
      if (dimension.flag == "q" && contains(wanted, '@'))
        return matches(wanted, record["qname"] + "@" + record["hostname"]);
      return wanted.empty() || (dimension.flag == "h" ? host_matches : matches)(wanted, record[dimension.field]);
    };
    return (job_.empty() || matches(job_, record[is_number(job_) ? "jobnumber" : "jobname"])) &&
           (!tasks_ || !tasks_->tasks_in({task, task}).empty()) && time_of(record, "start_time") >= since_ &&
           time_of(record, "start_time") <= until_ &&
           options_.value("A").value_or(record["account"]) == record["account"] &&
           std::ranges::all_of(dimensions, fits);
  }

  static std::string shown(const Command& command, const Record& record, std::string_view name) {
    const Amount amount = record.amount(name);
    const int code = static_cast<int>(std::min(std::abs(amount), 1e6));
    if (name == "taskid" || name == "arid" || name == "ar_sub_time") return amount == 0 ? "undefined" : record[name];
    if (name.ends_with("_time")) return command.time_text(time_of(record, name), "%a %b %e %H:%M:%S %Y");
    if (name == "failed" && failures.contains(code)) return fmt::format("{:<3} : {}", code, failures.at(code));
    if (name == "exit_status" && code > 128 && code < 128 + 32)
      return fmt::format("{:<20} ({})", code, ::strsignal(code - 128));
    if (name == "ru_wallclock") return fmt::format("{:.0f}s", amount);
    if (name.ends_with("time") || name == "cpu" || name == "iow") return fmt::format("{:.3f}s", amount);
    if (name.ends_with("rss") || name == "maxvmem")
      return scaled_size(amount * (name == "ru_maxrss" ? kibibyte : 1)) + "B";
    if (name == "mem" || name == "io") return scaled_size(amount * gibibyte) + (name == "mem" ? "Bs" : "B");
    return record[name];
  }

  static void print(Command& command, const Record& record) {
    command.out("{:=<62}\n", "");
    const auto line = [&](std::string_view name) {
      command.out("{:<12} {:<20}\n", name, shown(command, record, name));
    };
    for (const std::string_view name :
         {"qname", "hostname", "group", "owner", "project", "department", "jobname", "jobnumber", "taskid", "account",
          "priority", "qsub_time", "start_time", "end_time", "granted_pe", "slots", "failed", "exit_status"}) {
      line(name);
    }
    for (const std::string_view name : field_names) {
      if (name.starts_with("ru_")) line(name);
    }
    for (const std::string_view name : {"cpu", "mem", "io", "iow", "maxvmem", "arid", "ar_sub_time", "category"})
      line(name);
  }

  Options options_;
  std::string job_;
  /// A line without this cannot be wanted, and need not be split.
  std::string needle_;
  Time since_{};
  Time until_ = Time::max();
  std::optional<ArraySpec> tasks_;
  bool found_ = false;
  std::map<Names, std::array<Amount, summed.size()>> totals_;
};

}  // namespace

void qacct(Command& command, const Options& options) {
  if (!options.operands.empty()) refuse(Refusal::Kind::usage, "\"{}\" follows no option", options.operands[0]);
  const auto file = std::make_shared<Descriptor>(
      options.has("f") ? memory_file(command.file(*options.value("f")))
                       : Descriptor(::open(accounting_file(command.backend.home()).c_str(), O_RDONLY | O_CLOEXEC)));
  command.then([file, query = Query(command, options), unread = std::string()](Command& reader) mutable {
    std::string block(1U << 18U, '\0');
    const ssize_t got = *file ? ::read(file->get(), block.data(), block.size()) : 0;
    unread.append(block, 0, std::max<ssize_t>(got, 0));
    std::string_view rest = unread;
    while (!rest.empty() && (got <= 0 || rest.find('\n') != std::string_view::npos)) {
      const auto [line, after] = cut(rest, '\n');
      query.take(reader, trim(line));
      rest = after;
    }
    unread = std::string(rest);
    if (got > 0) return Next::again;
    query.finish(reader);
    return Next::done;
  });
}

}  // namespace oneq::sge
