#pragma once

#include <deque>

#include "base/home.hpp"
#include "daemon/io/connection.hpp"

namespace oneq {

/// An agent's supervisors: gives each launch to one, and passes messages both ways.
class Supervisors {
 public:
  using Tell = std::function<void(const Message&)>;

  /// Takes over those of an earlier agent.
  Supervisors(Loop& loop, const Home& home, Tell tell_server);

  /// Anything that the server says about a run or a channel.
  void take(Message order);

  /// Every run that has been launched and not forgotten.
  [[nodiscard]] std::vector<RunKey> runs() const;
  /// Says once more where each stands.
  void repeat_news() const;

 private:
  struct Supervisor {
    std::optional<Connection> connection;
    /// Its run, until the server has committed the end of that.
    std::optional<RunKey> key;
    /// The latest `Progress`, or the `Report`.
    std::optional<Message> news;
    /// It may be of an earlier version, and so gets no further run.
    bool is_adopted = false;

    [[nodiscard]] bool has_ended() const { return news && std::holds_alternative<Report>(*news); }
  };

  void adopt();
  Report orphaned(std::uint32_t number, const Progress& progress);
  void connect(std::uint32_t number, Descriptor socket);
  Supervisor& assign(std::uint32_t number, const RunKey& key);
  const std::uint32_t* supervisor_of(const RunKey& key);

  void queue(Launch launch);
  void proceed(const Proceed& order);
  void start_queued(std::size_t count);
  void start(const RunKey& key);
  /// False if the run is not going on here.
  bool open_channel(const RunKey& key, std::uint64_t channel, const Message& order);
  void to_supervisor(std::uint32_t number, const Message& message);
  void from_supervisor(std::uint32_t number, const Message& message);
  void lose(std::uint32_t number);
  void forget(const RunKey& key);
  void remove(std::uint32_t number);

  Loop& loop_;
  const Home& home_;
  Tell tell_server_;
  Timer retirement_;
  Timer growth_;
  std::map<std::uint32_t, Supervisor> supervisors_;
  std::map<RunKey, std::uint32_t> runs_;
  std::map<std::uint64_t, std::uint32_t> channels_;
  std::vector<std::uint32_t> idle_;
  /// Launches that wait for a supervisor, and the order in which they came.
  std::map<RunKey, Launch> queued_;
  std::deque<RunKey> turns_;
  std::uint32_t next_number_ = 1;
};

}  // namespace oneq
