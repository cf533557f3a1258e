#include "daemon/agent/sensors.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "daemon/io/log.hpp"
#include "daemon/io/process.hpp"
#include "model/names.hpp"

namespace oneq {

Sensor::Sensor(Loop& loop, std::string program, std::function<void()> on_answer)
    : loop_(loop), program_(std::move(program)), on_answer_(std::move(on_answer)) {}

void Sensor::ask() {
  if (!answers_) {
    try {
      Pipe input;
      Pipe output;
      start_process({program_}, {input.read_end.get(), output.write_end.get()});
      questions_ = std::move(input.write_end);
      ::fcntl(questions_.get(), F_SETFL, O_NONBLOCK);
      answers_.emplace(loop_, std::move(output.read_end), [this](int descriptor) { read(descriptor); });
    } catch (const std::system_error& error) {
      return log("load sensor: {}", error.what());
    }
  }
  write_all(questions_.get(), "\n");
}

void Sensor::read(int descriptor) {
  std::array<char, 4096> block;
  const ssize_t got = ::read(descriptor, block.data(), block.size());
  if (got == 0 || partial_.size() > max_file_size) {
    partial_.clear();
    return answers_.reset();
  }
  partial_.append(block.data(), std::max<ssize_t>(got, 0));
  const std::size_t complete = partial_.rfind('\n') + 1;
  for (const std::string& line : split(std::string_view(partial_).substr(0, complete), "\r\n")) {
    const auto [host, reading] = cut(line, ':');
    const auto [name, value] = cut(reading, ':');
    if (!name.empty()) arriving_[host == "global" ? "" : std::string(host)][std::string(name)] = trim(value);
    if (trim(line) != "end") continue;
    values_ = std::exchange(arriving_, {});
    on_answer_();
  }
  partial_.erase(0, complete);
}

}  // namespace oneq
