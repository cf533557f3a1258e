#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/places.hpp"
#include "compat/sge/rows.hpp"
#include "compat/xml.hpp"

namespace oneq::sge {
namespace {

struct Column {
  std::string_view name;
  std::string_view title;
  int width;
};

constexpr std::array<Column, 9> columns{{{"num_proc", "NCPU", 4},
                                         {"m_socket", "NSOC", 4},
                                         {"m_core", "NCOR", 4},
                                         {"m_thread", "NTHR", 4},
                                         {"load_avg", "LOAD", 5},
                                         {"mem_total", "MEMTOT", 7},
                                         {"mem_used", "MEMUSE", 7},
                                         {"swap_total", "SWAPTO", 7},
                                         {"swap_used", "SWAPUS", 7}}};

class HostListing {
 public:
  HostListing(Command& command, const Options& options)
      : command_(command), layout_(command.layout()), options_(options), xml_(options.has("xml")) {
    std::ranges::copy_if(columns, std::back_inserter(columns_),
                         [&](const Column& column) { return !options.has("ncb") || !column.name.starts_with("m_"); });
  }

  void print() {
    const Condition filter = options_.has("l") ? resource_filter(layout_, join(options_.list("l"), ",")) : Condition{};
    std::vector<bool> is_named(layout_.hosts.size(), !options_.has("h"));
    for (const std::string& name : options_.list("h")) {
      for (const std::uint32_t index : layout_.hosts_named(name)) is_named[index] = true;
      if (name != "global" && !name.starts_with('@') && command_.state().find_machine(name) == nullptr)
        refuse(Refusal::Kind::usage, "cannot resolve hostname \"{}\"", name);
    }
    std::string titles = fmt::format("{:<23} {:<12}", "HOSTNAME", "ARCH");
    for (const Column& column : columns_) titles += fmt::format(" {:>{}}", column.title, column.width);
    if (xml_) {
      command_.out("<?xml version='1.0'?>\n<qhost>\n");
    } else {
      command_.out("{}\n{:-<{}}\n", titles, "", titles.size());
    }
    print_host("global", nullptr);
    for (std::uint32_t index = 0; index < layout_.hosts.size(); ++index) {
      const Host& host = layout_.hosts[index];
      if (is_named[index] && layout_.holds(filter, {.host = index})) print_host(host.node().name, &host);
    }
    if (xml_) command_.out("</qhost>\n");
  }

 private:
  [[nodiscard]] std::string cell(const Host* host, const Column& column) const {
    const std::optional<Amount> amount = host != nullptr ? host_amount(layout_, *host, column.name) : std::nullopt;
    if (!amount) return "-";
    return column.width == 7 ? scaled_size(*amount, 1)
                             : fmt::format("{:.{}f}", *amount, column.name == "load_avg" ? 2 : 0);
  }

  void print_host(const std::string& name, const Host* host) {
    const std::string architecture = host != nullptr ? host_architecture(*host) : "-";
    if (xml_) {
      command_.out(" <host name='{}'>\n   <hostvalue name='arch_string'>{}</hostvalue>\n", name, architecture);
    } else {
      command_.out("{:<23} {:<12}", name, architecture);
    }
    for (const Column& column : columns_) {
      if (xml_) {
        command_.out("   <hostvalue name='{}'>{}</hostvalue>\n", column.name, cell(host, column));
      } else {
        command_.out(" {:>{}}", cell(host, column), column.width);
      }
    }
    if (!xml_) command_.out("\n");
    if (host != nullptr) print_details(*host);
    if (xml_) command_.out(" </host>\n");
  }

  void print_details(const Host& host) {
    const State& state = command_.state();
    std::string_view label = "    Host Resource(s):      ";
    const Instance whole{.host = static_cast<std::uint32_t>(&host - layout_.hosts.data())};
    for (const ResourceLine& line :
         options_.has("F") ? resource_lines(state, whole, options_.list("F")) : std::vector<ResourceLine>{}) {
      if (xml_) {
        command_.out("   <resourcevalue name='{}' dominance='{}'>{}</resourcevalue>\n", xml_text(line.name),
                     line.origin, xml_text(line.value));
      } else {
        command_.out("{}{}:{}={}\n", options_.list("F").empty() ? "   " : std::exchange(label, "   "), line.origin,
                     line.name, line.value);
      }
    }
    for (const std::uint32_t index : host.instances) {
      const Instance& instance = layout_.instances[index];
      if (options_.has("q")) print_queue(instance);
      if (!options_.has("j") && !options_.has("u")) continue;
      for (const auto& [run, share] : runs_in(state, instance)) print_job(running_row(state, *run, share), instance);
    }
  }

  void print_queue(const Instance& instance) {
    const std::string& name = instance.queue->name;
    const std::uint32_t used = slots_used(command_.state(), instance);
    const std::string letters = instance_state(command_.state(), instance);
    if (!xml_)
      return command_.out("   {:<20} {:<5} {:<13} {}\n", name, queue_type(layout_, instance),
                          fmt::format("0/{}/{}", used, instance.slots), letters);
    command_.out(" <queue name='{}'>\n", name);
    for (const auto& [key, value] : {std::pair("qtype_string", queue_type(layout_, instance)),
                                     {"slots_used", std::to_string(used)},
                                     {"slots", std::to_string(instance.slots)},
                                     {"slots_resv", "0"},
                                     {"state_string", letters}}) {
      command_.out("   <queuevalue qname='{}' name='{}'>{}</queuevalue>\n", name, key, value);
    }
    command_.out(" </queue>\n");
  }

  void print_job(const Row& row, const Instance& instance) {
    const Job& job = row.job;
    if (!command_.may_see(job) ||
        (options_.has("u") && !matches_any(users_named(command_, options_), job.demand->owner)))
      return;
    const std::string queue = instance_name(layout_, instance);
    for (const std::string& role : roles(command_.state(), row)) {
      if (xml_) {
        command_.out(" <job name='{}'>\n", number(job.id));
        for (const auto& [key, value] : {std::pair("job_name", job.outline.name),
                                         {"job_owner", job.demand->owner},
                                         {"job_state", row.state},
                                         {"start_time", std::to_string(unix_time(row.run->started))},
                                         {"queue_name", queue},
                                         {"pe_master", role}}) {
          command_.out("   <jobvalue jobid='{}' name='{}'>{}</jobvalue>\n", number(job.id), key, xml_text(value));
        }
        command_.out(" </job>\n");
        continue;
      }
      if (!std::exchange(has_job_heading_, true)) {
        command_.out(
            "   job-ID  prior   name       user         state submit/start at     queue      master ja-task-ID \n   "
            "{:-<94}\n",
            "");
      }
      command_.out("   {:>7} {:.5f} {:<10.10} {:<12.12} {:<5} {} {:<10.10} {:<6} {}\n", number(job.id),
                   shown_priority(job), job.outline.name, job.demand->owner, row.state,
                   command_.time_text(row.run->started, "%m/%d/%Y %H:%M:%S"), queue, role, task_text(row));
    }
  }

  Command& command_;
  const Layout& layout_;
  const Options& options_;
  bool xml_;
  std::vector<Column> columns_;
  bool has_job_heading_ = false;
};

}  // namespace

void qhost(Command& command, const Options& options) {
  if (!options.operands.empty())
    refuse(Refusal::Kind::usage, "\"{0}\" follows no option; qhost -h {0} shows one host", options.operands[0]);
  HostListing(command, options).print();
}

}  // namespace oneq::sge
