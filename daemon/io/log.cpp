#include "daemon/io/log.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/system.hpp"

namespace oneq {
namespace {

/// systemd names the stream that leads to the journal, so that a process can tell if it has been redirected since.
bool writes_to_journal() {
  struct stat stream {};
  return ::fstat(STDERR_FILENO, &stream) == 0 &&
         variable("JOURNAL_STREAM") == fmt::format("{}:{}", stream.st_dev, stream.st_ino);
}

/// What sets a line's level apart: for the journal, its syslog priority.
class LevelMark final : public spdlog::custom_flag_formatter {
 public:
  explicit LevelMark(bool for_journal) : for_journal_(for_journal) {}

  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/, spdlog::memory_buf_t& line) override {
    const bool is_problem = message.level >= spdlog::level::warn;
    if (for_journal_) {
      line.append(std::string_view(is_problem ? "<4>" : "<6>"));
    } else if (is_problem) {
      line.append(std::string_view("warning: "));
    }
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<LevelMark>(for_journal_);
  }

 private:
  bool for_journal_;
};

spdlog::logger make_logger() {
  const bool for_journal = writes_to_journal();
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<LevelMark>('*', for_journal).set_pattern(for_journal ? "%*%v" : "%Y-%m-%d %T %*%v");
  spdlog::logger logger("oneq", std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger.set_formatter(std::move(formatter));
  // On a full disk there is nowhere to say that the log cannot be written.
  logger.set_error_handler([](const std::string& /*error*/) {});
  return logger;
}

void write(spdlog::level::level_enum level, std::string_view text) {
  static spdlog::logger logger = make_logger();
  // Somebody's text must not pass for a line of its own.
  std::string line(text);
  std::ranges::replace_if(
      line, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  logger.log(level, line);
}

}  // namespace

void log_line(std::string_view text) { write(spdlog::level::info, text); }

void log_problem_line(std::string_view text) { write(spdlog::level::warn, text); }

}  // namespace oneq
