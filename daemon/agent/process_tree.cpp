#include "daemon/agent/process_tree.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/system.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

struct Process {
  pid_t id = 0;
  pid_t parent = 0;
  pid_t session = 0;
  ProcessTree::Sample use;
};

/// Empty if the process has gone.
std::string read_about(pid_t id, std::string_view file) {
  try {
    return read_file(fmt::format("/proc/{}/{}", id, file));
  } catch (const std::system_error&) {
    return {};
  }
}

std::optional<Process> read_process(pid_t id) {
  const std::string text = read_about(id, "stat");
  // The second field is the program's name, which may hold anything. Numbers are those of proc(5).
  const Names fields = split(std::string_view(text).substr(text.rfind(')') + 1), " ");
  if (fields.size() < 22) return std::nullopt;
  const auto field = [&](std::size_t number) { return std::stoll(fields[number - 3]); };
  const long long ticks = field(14) + field(15) + field(16) + field(17);
  return Process{id,
                 static_cast<pid_t>(field(4)),
                 static_cast<pid_t>(field(6)),
                 {Milliseconds{ticks * 1000 / ::sysconf(_SC_CLK_TCK)},
                  static_cast<Amount>(field(24) * ::sysconf(_SC_PAGESIZE)), static_cast<Amount>(field(23))}};
}

std::set<pid_t> all_ids() {
  std::set<pid_t> ids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (const std::string name = entry.path().filename(); is_number(name)) ids.insert(std::stoi(name));
  }
  return ids;
}

/// Parents come before their children. `strangers` are skipped, and brought up to date.
std::vector<Process> descendants(std::set<pid_t>& strangers) {
  std::set<pid_t> others;
  std::multimap<pid_t, Process> by_parent;
  for (const pid_t id : all_ids()) {
    if (strangers.contains(id)) {
      others.insert(id);
    } else if (const auto process = read_process(id)) {
      by_parent.emplace(process->parent, *process);
    }
  }
  std::vector<Process> found{{::getpid()}};
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (auto child = by_parent.extract(found[next].id)) found.push_back(child.mapped());
  }
  // One whose parent was not seen may be an orphan on its way to this process, so it is looked at again.
  for (const auto& [parent, process] : by_parent) {
    if (parent == 0 || strangers.contains(parent) || ::kill(parent, 0) == 0 || errno == EPERM)
      others.insert(process.id);
  }
  strangers = std::move(others);
  found.erase(found.begin());
  return found;
}

Amount proportional_memory(const Process& process) {
  const std::string text = read_about(process.id, "smaps_rollup");
  const std::size_t line = text.find("\nPss:");
  return line == std::string::npos ? 0 : std::strtod(text.c_str() + line + 5, nullptr) * kibibyte;
}

}  // namespace

ProcessTree::Sample ProcessTree::sample(std::optional<Amount> memory_limit) {
  Sample total;
  const std::vector<Process> processes = descendants(strangers_);
  for (const Process& process : processes) {
    total.cpu_time += process.use.cpu_time;
    total.memory += process.use.memory;
    total.virtual_memory += process.use.virtual_memory;
  }
  if (memory_limit && total.memory > *memory_limit) {
    total.memory = 0;
    for (const Process& process : processes) total.memory += proportional_memory(process);
  }
  return total;
}

void ProcessTree::signal(int number) {
  std::set<pid_t> none;
  for (const Process& process : descendants(none)) ::kill(process.id, number);
}

Settings::value_type mark_of(const Home& home, const RunKey& key) {
  return {run_variable, fmt::format("{}.{}.{}@{}", number(key.job), key.task, key.attempt, home.path)};
}

void ProcessTree::kill_orphans(const Home& home, const RunKey& key, pid_t session) {
  const auto [name, value] = mark_of(home, key);
  const std::string mark = '\0' + name + '=' + value + '\0';
  // Stopped first, so that none can have a child that is missed.
  std::set<pid_t> found;
  for (bool found_more = true; found_more;) {
    const std::size_t before = found.size();
    for (const pid_t id : all_ids()) {
      const std::optional<Process> process = read_process(id);
      if (!process || found.contains(id) || id == ::getpid()) continue;
      const bool is_its = (session != 0 && process->session == session) || found.contains(process->parent) ||
                          ('\0' + read_about(id, "environ")).find(mark) != std::string::npos;
      if (is_its && ::kill(id, SIGSTOP) == 0) found.insert(id);
    }
    found_more = found.size() > before;
  }
  for (const pid_t id : found) ::kill(id, SIGKILL);
}

}  // namespace oneq
