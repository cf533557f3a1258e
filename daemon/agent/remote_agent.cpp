#include "daemon/agent/remote_agent.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <set>

#include "base/folders.hpp"
#include "daemon/agent/command_proxy.hpp"
#include "daemon/agent/credentials.hpp"
#include "daemon/agent/supervisor.hpp"
#include "daemon/io/log.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

using namespace std::chrono_literals;

class RemoteAgent {
 public:
  RemoteAgent(const Home& home, const JoinOptions& options, std::function<void(const Briefing&)> on_briefing)
      : home_(home),
        options_(options),
        on_briefing_(std::move(on_briefing)),
        credentials_(Credentials::of(home, options.name, options.token)),
        dialer_(loop_, credentials_.fingerprint),
        agent_(loop_, home, options.machine),
        proxy_(loop_, home, dialer_),
        redial_(loop_, [this] { dial(); }),
        deadline_(loop_, [this] { hang_up("no answer"); }),
        expiry_(loop_, [this] { leave(); }),
        loneliness_(loop_, [this] { give_up(); }) {}

  /// True if the machine has left the cluster, so that no later agent will look after its jobs.
  bool run() {
    loop_.on_termination([this] { leave(); });
    if (options_.machine.lifetime) expiry_.fire_in(*options_.machine.lifetime);
    dial();
    loop_.run();
    ::unlink(home_.socket().c_str());
    if (!refusal_.empty()) refuse("{}", refusal_);
    return left_cluster_;
  }

 private:
  [[nodiscard]] const std::string& address() const { return options_.servers[tries_ % options_.servers.size()]; }

  [[nodiscard]] JoinRequest join() const {
    return {protocol_version,   credentials_.name, credentials_.key,
            options_.token,     boot_id(),         options_.machine.is_transient,
            options_.login_only};
  }

  void dial() {
    try {
      server_.emplace(dialer_.dial(address()),
                      Connection::Handlers{[this](Message message) { take(std::move(message)); },
                                           [this] { hang_up(std::string(server_->failure())); }});
    } catch (const Refusal& refusal) {
      return hang_up(refusal.what());
    }
    server_->send(join());
    // A dead address must not keep a live one waiting for long; a lone server may just be busy.
    deadline_.fire_in(options_.servers.size() > 1 && tries_ < 2 * options_.servers.size() ? 3s : 15s);
  }

  void hang_up(const std::string& reason) {
    if (leaving_) return loop_.stop();
    if (complaints_.insert(address() + reason).second) log_problem("{}: {}; trying again", address(), reason);
    agent_.serve(nullptr);
    proxy_.lose_server(fmt::format("this host has no link to the server ({}: {})", address(), reason), true);
    server_.reset();
    if (options_.patience) loneliness_.fire_within(*options_.patience);
    deadline_.cancel();
    // A thousand agents that lost their server together should not come back together.
    const auto longest = std::min<std::int64_t>(std::int64_t{50} << std::min<std::size_t>(failures_++, 6), 2000);
    if (!std::exchange(joined_, false)) ++tries_;  // the server that has just been lost is tried first
    redial_.fire_in(Milliseconds{std::uniform_int_distribution(longest / 2, longest)(dice_)});
  }

  void take(Message message) {
    if (const auto* dismissed = std::get_if<Dismissed>(&message)) return be_dismissed(*dismissed);
    if (leaving_) return;
    if (const auto* briefing = std::get_if<Briefing>(&message)) {
      if (briefing->epoch < credentials_.epoch)
        return hang_up("that server has been replaced by one restored from a backup");
      if (std::exchange(credentials_.epoch, briefing->epoch) != briefing->epoch) credentials_.save(home_);
      on_briefing_(*briefing);
      if (!std::exchange(joined_, true)) begin_serving();
    }
    agent_.take(std::move(message));
  }

  void begin_serving() {
    log("joined {} as {}", address(), credentials_.name);
    deadline_.cancel();
    loneliness_.cancel();
    failures_ = 0;
    tries_ %= options_.servers.size();
    complaints_.clear();
    server_->expect_eager_reader();
    agent_.serve(&*server_);
    JoinRequest introduction = join();
    introduction.token.clear();
    proxy_.find_server(std::move(introduction));
  }

  void be_dismissed(const Dismissed& dismissed) {
    if (dismissed.for_now) return hang_up(dismissed.reason);
    proxy_.lose_server("this host is no longer in the cluster: " + dismissed.reason, false);
    if (dismissed.for_good) {
      log("{}", dismissed.reason);
      Credentials::forget(home_);
      left_cluster_ = true;
    } else {
      refusal_ = fmt::format("{} refused {}: {}", address(), credentials_.name, dismissed.reason);
    }
    loop_.stop();
  }

  /// A transient machine that is being shut down takes its jobs with it. Any other leaves them for its next agent.
  void leave() {
    left_cluster_ = options_.machine.is_transient;
    if (leaving_) return;
    if (!left_cluster_ || !agent_.is_introduced()) return loop_.stop();
    leaving_ = true;
    deadline_.fire_in(10s);
    agent_.serve(nullptr);
    // Whatever else has been sent here is not started, and so can go back to the queue.
    server_->send(Hello{.runs = agent_.supervisors()->runs()});
  }

  void give_up() {
    // Even a run that has ended is kept until a server knows how.
    if (agent_.supervisors() != nullptr && !agent_.supervisors()->runs().empty()) return;
    refusal_ = fmt::format("no server has answered for {} s", options_.patience->count());
    loop_.stop();
  }

  const Home& home_;
  const JoinOptions& options_;
  std::function<void(const Briefing&)> on_briefing_;
  Credentials credentials_;
  Loop loop_;
  TlsDialer dialer_;
  NodeAgent agent_;
  CommandProxy proxy_;
  std::optional<Connection> server_;
  Timer redial_;
  Timer deadline_;
  Timer expiry_;
  Timer loneliness_;
  std::minstd_rand dice_{std::random_device()()};
  std::size_t tries_ = 0;
  std::size_t failures_ = 0;
  std::set<std::string> complaints_;
  std::string refusal_;
  bool joined_ = false;
  bool leaving_ = false;
  bool left_cluster_ = false;
};

}  // namespace

void run_remote_agent(const Home& home, const JoinOptions& options,
                      const std::function<void(const Briefing&)>& on_briefing) {
  std::ranges::for_each(options.servers, host_and_port);
  ::umask(022);
  home.make();
  const Descriptor lock = claim_agent_home(home, 3s);
  make_folder(home.site_scripts(), 0755);
  // The agent must have let go of its supervisors before they are told to stop.
  const bool left_cluster = RemoteAgent(home, options, on_briefing).run();
  if (left_cluster) end_all_attempts(home);
}

}  // namespace oneq
