// Each request is one run of the command `oneq tm`, which answers on a pipe. A task's command lasts as long as the
// task, and passes its output on to this program's streams.

#include "compat/tm/tm.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "base/home.hpp"
#include "base/system.hpp"
#include "model/names.hpp"
#include "protocol/messages.hpp"

namespace oneq {
namespace {

class Errand {
 public:
  Errand(Names words, Settings environment) {
    words.insert(words.begin(), "oneq tm");
    for (const char* name : {"ONEQ_HOME", run_variable, "PBS_JOBID"}) environment[name] = variable(name);
    const Names assignments = assignments_of(environment);
    Pipe pipe;
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, pipe.write_end.get(), news_stream);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, news_stream + 1);
    // The command must outlast the pipe, and any signal for the whole job that its task outlasts.
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    sigset_t signals;
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const std::string program = Home::for_commands().commands() + "/qsub";
    pid_t child = 0;
    errno = ::posix_spawn(&child, program.c_str(), &actions, &attributes, pointers_to(words).data(),
                          pointers_to(assignments).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (child == 0) fail("cannot run " + program);
    while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;  // it goes into the background at once
    ::fcntl(pipe.read_end.get(), F_SETFL, O_NONBLOCK);
    news_ = std::make_shared<Descriptor>(std::move(pipe.read_end));
  }

  /// Null once the command has ended.
  [[nodiscard]] const std::shared_ptr<Descriptor>& news() const { return news_; }

  /// The number that has come after a word, if it has.
  std::optional<int> answer(const std::string& word) {
    std::array<char, 256> block;
    for (ssize_t got = 0; news_ && (got = ::read(news_->get(), block.data(), block.size())) >= 0;) {
      if (got == 0) news_.reset();
      heard_.append(block.data(), got);
    }
    const std::size_t at = heard_.find(word);
    return at == std::string::npos ? std::nullopt : std::optional(std::stoi(heard_.substr(at + word.size())));
  }

 private:
  /// Shared with any thread that polls it.
  std::shared_ptr<Descriptor> news_;
  std::string heard_;
};

struct Task {
  std::string key;
  tm_node_id node = 0;
  std::shared_ptr<Errand> request;
};

struct Event {
  tm_event_t id = TM_NULL_EVENT;
  std::shared_ptr<Errand> request;
  /// The answer that completes it.
  std::string word;
  std::function<void(int)> take;
};

class TaskManager {
 public:
  [[nodiscard]] int nodes() const { return nodes_; }

  int count_nodes(std::unique_lock<std::mutex>& lock) {
    tm_event_t event =
        expect(std::make_shared<Errand>(Names{"count"}, Settings{}), "ok", [this](int count) { nodes_ = count; });
    int error = TM_ESYSTEM;
    poll(lock, event, event, true, error);
    return error;
  }

  tm_event_t spawn(const Names& words, Settings environment, tm_node_id node, tm_task_id* result) {
    const tm_task_id id = ++last_task_;
    Task task{random_hex(12), node};
    Names request{"spawn", task.key, std::to_string(node), std::to_string(id)};
    request.insert(request.end(), words.begin(), words.end());
    task.request = std::make_shared<Errand>(std::move(request), std::move(environment));
    return expect(task.request, "ok", [this, id, task, result](int /*nodes*/) {
      *result = id;
      tasks_[id] = task;
    });
  }

  tm_event_t expect(std::shared_ptr<Errand> request, std::string word, std::function<void(int)> take) {
    return events_.emplace_back(Event{++last_event_, std::move(request), std::move(word), std::move(take)}).id;
  }

  /// Lets go of the lock while it waits.
  int poll(std::unique_lock<std::mutex>& lock, tm_event_t wanted, tm_event_t& result, bool waits, int& error) {
    for (;;) {
      std::vector<std::shared_ptr<Descriptor>> pipes;
      std::vector<pollfd> watched;
      for (auto event = events_.begin(); event != events_.end(); ++event) {
        if (wanted != TM_NULL_EVENT && event->id != wanted) continue;
        const std::optional<int> answer = event->request->answer(event->word);
        if (!answer && event->request->news()) {
          watched.push_back({pipes.emplace_back(event->request->news())->get(), POLLIN});
          continue;
        }
        if (answer) event->take(*answer);
        error = answer ? TM_SUCCESS : TM_ESYSTEM;
        result = event->id;
        events_.erase(event);
        return TM_SUCCESS;
      }
      result = watched.empty() ? TM_ERROR_EVENT : TM_NULL_EVENT;
      if (watched.empty()) return TM_ENOTFOUND;
      if (!waits) return TM_SUCCESS;
      // Another thread may add an event meanwhile.
      constexpr int look_again_ms = 500;
      lock.unlock();
      ::poll(watched.data(), watched.size(), look_again_ms);
      lock.lock();
    }
  }

  [[nodiscard]] const Task* find(tm_task_id id) const { return find_in(tasks_, id); }

  const tm_task_id own_task = std::max(std::atoi(variable("PBS_TASKNUM").c_str()), 1);

 private:
  int nodes_ = 0;
  tm_task_id last_task_ = own_task;
  tm_event_t last_event_ = TM_NULL_EVENT;
  std::map<tm_task_id, Task> tasks_;
  std::list<Event> events_;
};

std::mutex mutex;
std::shared_ptr<TaskManager> current;

/// Runs `action` with the lock held. No exception may reach the calling program.
template <class Action>
int locked(const Action& action) noexcept {
  try {
    std::unique_lock lock(mutex);
    return action(lock);
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, std::string("libtorque: ") + error.what() + "\n");
    return TM_ESYSTEM;
  }
}

template <class Action>
int with_manager(std::initializer_list<const void*> results, const Action& action) {
  return locked([&](std::unique_lock<std::mutex>& lock) {
    const std::shared_ptr<TaskManager> manager = current;
    if (!manager) return TM_BADINIT;
    return contains(results, nullptr) ? TM_EBADENVIRONMENT : action(*manager, lock);
  });
}

template <class Action>
int with_task(tm_task_id id, std::initializer_list<const void*> results, const Action& action) {
  return with_manager(results, [&](TaskManager& manager, auto& /*lock*/) {
    const Task* task = manager.find(id);
    if (task == nullptr) return TM_ENOTFOUND;
    action(manager, *task);
    return TM_SUCCESS;
  });
}

}  // namespace
}  // namespace oneq

using namespace oneq;

int tm_init(void* /*info*/, tm_roots* roots) {
  return locked([&](std::unique_lock<std::mutex>& lock) {
    if (current) return TM_BADINIT;
    if (roots == nullptr || variable("PBS_JOBID").empty()) return TM_EBADENVIRONMENT;
    const auto manager = std::make_shared<TaskManager>();
    if (const int error = manager->count_nodes(lock); error != TM_SUCCESS) return error;
    *roots = {.tm_me = manager->own_task, .tm_nnodes = manager->nodes(), .tm_taskpoolid = -1};
    current = manager;
    return TM_SUCCESS;
  });
}

int tm_nodeinfo(tm_node_id** list, int* count) {
  return with_manager({list, count}, [&](TaskManager& manager, auto& /*lock*/) {
    *list = static_cast<tm_node_id*>(std::calloc(manager.nodes(), sizeof **list));
    if (*list == nullptr) return TM_ESYSTEM;
    *count = manager.nodes();
    for (tm_node_id node = 0; node < *count; ++node) (*list)[node] = node;
    return TM_SUCCESS;
  });
}

int tm_spawn(int argc, char* argv[], char* environment[], tm_node_id where, tm_task_id* task, tm_event_t* event) {
  return with_manager({task, event}, [&](TaskManager& manager, auto& /*lock*/) {
    if (argc <= 0 || argv == nullptr || argv[0] == nullptr || *argv[0] == '\0' || where < 0 || where >= manager.nodes())
      return TM_ENOTFOUND;
    Settings variables;
    for (char** entry = environment; entry != nullptr && *entry != nullptr; ++entry)
      variables.insert_or_assign(std::string(cut(*entry, '=').first), cut(*entry, '=').second);
    *event = manager.spawn({argv, std::find(argv, argv + argc, nullptr)}, std::move(variables), where, task);
    return TM_SUCCESS;
  });
}

int tm_obit(tm_task_id task, int* status, tm_event_t* event) {
  return with_task(task, {status, event}, [&](TaskManager& manager, const Task& found) {
    *event = manager.expect(found.request, "end", [status](int value) { *status = value; });
  });
}

int tm_kill(tm_task_id task, int signal, tm_event_t* event) {
  return with_task(task, {event}, [&](TaskManager& manager, const Task& found) {
    const Names words{"signal", found.key, std::to_string(found.node), std::to_string(signal)};
    *event = manager.expect(std::make_shared<Errand>(words, Settings{}), "ok", [](int /*nodes*/) {});
  });
}

int tm_atnode(tm_task_id task, tm_node_id* node) {
  return with_task(task, {node}, [&](TaskManager& /*manager*/, const Task& found) { *node = found.node; });
}

int tm_poll(tm_event_t wanted, tm_event_t* event, int wait, int* error) {
  return with_manager({event, error}, [&](TaskManager& manager, auto& lock) {
    return manager.poll(lock, wanted, *event, wait != TM_POLL_NOWAIT, *error);
  });
}

int tm_finalize() {
  return with_manager({}, [](TaskManager& /*manager*/, auto& /*lock*/) {
    current.reset();
    return TM_SUCCESS;
  });
}
