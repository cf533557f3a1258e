#include "daemon/server/server.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "compat/furnishing.hpp"
#include "compat/native/backup.hpp"
#include "daemon/agent/agent.hpp"
#include "daemon/io/log.hpp"
#include "daemon/io/process.hpp"
#include "daemon/providers/providers.hpp"
#include "daemon/server/gate.hpp"
#include "daemon/server/live_files.hpp"
#include "daemon/server/paperwork.hpp"
#include "daemon/web/status_page.hpp"

namespace oneq {
namespace {

/// Everything that arrives together is applied, then scheduled, then committed once, and only then answered.
class Server {
 public:
  Server(const Home& home, const ServerOptions& options, std::function<void()> on_ready)
      : on_ready_(std::move(on_ready)),
        cluster_(home, home.database(),
                 new_site(options.dialect.value_or(Dialect::torque), options.server_name.value_or(host_name())),
                 [this] { plan_commit(); }),
        files_(loop_, cluster_, [this] { turn([&] { files_.reread(); }); }),
        clients_(loop_, cluster_, [this](const auto& action) { turn(action); }),
        agents_(loop_, cluster_, clients_, [this](const auto& action) { turn(action); }),
        providers_(loop_, cluster_, [this](const auto& action) { turn(action); }),
        clock_(loop_, [this] {
          clock_set_for_.reset();
          turn([&] { cluster_.tick(); });
        }) {
    cluster_.store().lengthen_log();
    cluster_.supply = [this](const Demand& demand) { return providers_.supply_for(demand); };
    cluster_.send_ahead = [this](std::string frames) { agents_.send_to_own(std::move(frames)); };
    adopt(options);
    files_.start();
    if (options.nodes_file) {
      files_.seed(*options.nodes_file);
      files_.start();
    }
    complete_records(cluster_.last_records());
    listen();
    open_status_page(options);
    file_paperwork(cluster_.commit().paperwork);
    furnish_home(home, cluster_.state().site.server_name, cluster_.state().site.dialect);
  }

  void run(bool runs_jobs) {
    loop_.on_termination([this] { turn([&] { cluster_.shut_down(); }); });
    agents_.start(runs_jobs);
    plan_commit();
    loop_.run();
  }

 private:
  void adopt(const ServerOptions& options) {
    if (!options.dialect && !options.server_name && !options.listen) return;
    Site site = cluster_.state().site;
    site.dialect = options.dialect.value_or(site.dialect);
    site.server_name = options.server_name.value_or(site.server_name);
    if (options.listen) site.listen = *options.listen == "none" ? "" : *options.listen;
    check_node_name(site.server_name);
    cluster_.apply(event::Reconfigure{.site = std::move(site)});
  }

  void listen() {
    if (gate_ || cluster_.state().site.listen.empty()) return;
    gate_.emplace(loop_, cluster_, agents_, clients_, [this](const auto& action) { turn(action); });
    log("listening for agents on {}", gate_->address());
    if (!cluster_.state().site.listen.ends_with(":0")) return;
    Site site = cluster_.state().site;
    site.listen = gate_->address();
    cluster_.apply(event::Reconfigure{.site = std::move(site)});
  }

  /// Adding a provider may have given the site an address.
  void listen_if_now_wanted() {
    try {
      listen();
    } catch (const Refusal& refusal) {
      log_problem("{}", refusal.what());
    }
  }

  void open_status_page(const ServerOptions& options) {
    constexpr std::string_view address_fact = "web", names_fact = "web names";
    Store& store = cluster_.store();
    const std::string address = options.web.value_or(store.fact(address_fact).value_or("none"));
    const Names names = split(options.web_names.value_or(store.fact(names_fact).value_or("")), ", ");
    if (options.web_names && address == "none") refuse("--web-names has no effect without --web");
    std::ranges::for_each(names, check_node_name);
    try {
      if (address != "none") status_page_.emplace(loop_, cluster_, address, names);
    } catch (const Refusal& refusal) {
      // A port that has been taken since the last start is no reason to run no jobs.
      if (options.web) refuse("--web: {}", refusal.what());
      return log_problem("there is no status page: {}", refusal.what());
    }
    if (status_page_) log("the status page is at http://{}/", status_page_->address());
    if (options.web)
      store.put_fact(address_fact, is_number(address) || address.ends_with(":0") ? status_page_->address() : address);
    if (options.web_names) store.put_fact(names_fact, *options.web_names);
  }

  void turn(const std::function<void()>& action) {
    plan_commit();
    guarded(action);
  }

  void plan_commit() {
    if (!std::exchange(commit_is_planned_, true)) loop_.post([this] { guarded([&] { commit(); }); });
  }

  void guarded(const std::function<void()>& action) {
    try {
      action();
    } catch (const StoreError& error) {
      if (on_ready_) throw;
      log_problem("the database: {}", error.what());
      commit_is_planned_ = false;
      cluster_.roll_back();
      providers_.after_roll_back();
      clients_.fail_uncommitted(
          fmt::format("the server cannot write its database ({}); nothing was changed", error.what()));
      // What the agents reported since the last commit is gone too. They report it again when they are back.
      agents_.drop_all();
      files_are_stale_ = true;
    }
  }

  void commit() {
    if (std::exchange(cluster_.site_changed, false)) {
      listen_if_now_wanted();
      agents_.brief_all();
      providers_.reconfigure();
      cluster_.tick();
    }
    if (!cluster_.stopping) cluster_.schedule();
    const std::set<JobId> changed_jobs = cluster_.take_changed_jobs();
    clients_.wake(changed_jobs);
    const Cluster::Outbox outbox = cluster_.commit();
    commit_is_planned_ = false;
    agents_.send(outbox);
    providers_.after_commit(outbox.orders, !changed_jobs.empty());
    if (status_page_) status_page_->note_change();
    file_paperwork(outbox.paperwork);
    try {
      files_.write_back();
    } catch (const StoreError&) {
      clients_.send_replies();  // what they did is committed
      throw;
    }
    clients_.send_replies();

    if (cluster_.state().agents.contains("") && std::exchange(files_are_stale_, false)) turn([&] { files_.reread(); });
    if (on_ready_ && agents_.own_has_reported()) {
      clients_.listen();
      std::exchange(on_ready_, {})();
    }
    if (cluster_.has_news()) plan_commit();
    set_clock();
    if (cluster_.stopping) loop_.stop();
  }

  void set_clock() {
    const std::optional<Time> next = cluster_.next_tick();
    if (std::exchange(clock_set_for_, next) == next) return;
    // The timer counts elapsed time, so it is checked against the wall clock now and then.
    if (next) {
      clock_.fire_in(std::min<Milliseconds>(*next - current_time(), std::chrono::minutes{1}));
    } else {
      clock_.cancel();
    }
  }

  std::function<void()> on_ready_;
  bool commit_is_planned_ = false;
  bool files_are_stale_ = false;
  Loop loop_;
  Cluster cluster_;
  LiveFiles files_;
  Clients clients_;
  Agents agents_;
  std::optional<Gate> gate_;
  Providers providers_;
  std::optional<StatusPage> status_page_;
  Timer clock_;
  std::optional<Time> clock_set_for_;
};

Descriptor claim(const Home& home) {
  home.make();
  Descriptor lock = open_file(home.pid_file(), O_RDWR | O_CREAT, 0644);
  if (!lock_file(lock, Seconds{3})) {
    refuse("a server is already running in {} (process {})", home.path, trim(read_file(home.pid_file())));
  }
  // The last server's own agent leaves at once.
  if (!await_agent_exit(home, Seconds{5}))
    refuse("an agent is running in {}; give it or the server a ONEQ_HOME of its own", home.path);
  // Written in place, so that it needs no new block on a full disk.
  const std::string pid = fmt::format("{}\n", ::getpid());
  if (!write_all(lock.get(), pid) || ::ftruncate(lock.get(), std::ssize(pid)) != 0)
    fail("cannot write " + home.pid_file());
  return lock;
}

}  // namespace

void run_server(const Home& home, const ServerOptions& options, const std::function<void()>& on_ready) {
  become_daemon();
  ::umask(022);
  // Otherwise the memory for each slice of a listing is given back to the kernel, and faulted in again for the next.
  ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 2 << 20);
  const Descriptor lock = claim(home);
  make_folder(home.server_folder(), 0755);
  make_folder(home.accounting_folder(), 0755);
  make_folder(home.site_scripts(), 0755);
  make_folder(home.database_folder(), 0700);
  native::remove_unfinished_backups(home);
  Server(home, options, on_ready).run(options.runs_jobs);
  ::unlink(home.socket().c_str());
}

}  // namespace oneq
