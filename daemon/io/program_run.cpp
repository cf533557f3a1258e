#include "daemon/io/program_run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "daemon/io/process.hpp"
#include "model/names.hpp"

namespace oneq {

ProgramRun::ProgramRun(Loop& loop, Request request, std::function<void(const Result&)> on_end)
    : on_end_(std::move(on_end)),
      timeout_text_(fmt::format("{} gave no answer in {} s", request.words[0], request.patience.count())),
      timeout_(loop, [this] { finish(timeout_text_); }) {
  const std::string name = request.words[0];
  try {
    output_ = memory_file("");
    errors_ = memory_file("");
    // A daemon's children are reaped unasked, so a shell stands by to pass the status on. It also bounds the output.
    request.words.insert(request.words.begin(), {"/bin/sh", "-c", R"(ulimit -f 262144; "$@" 3>&-; echo $? >&3)", "sh"});
    Pipe status;
    process_ = start_process(request.words,
                             {memory_file(request.input).get(), output_.get(), errors_.get(), status.write_end.get()});
    status_.emplace(loop, std::move(status.read_end), [this, name](int descriptor) {
      std::array<char, 8> digits{};
      if (::read(descriptor, digits.data(), digits.size() - 1) < 0) return;
      const std::string_view code = trim(digits.data());
      process_ = 0;
      finish(code == "0" ? "" : fmt::format("{} failed with status {}", name, code));
    });
    timeout_.fire_in(request.patience);
  } catch (const std::system_error& error) {
    timeout_text_ = error.what();
    timeout_.fire_in({});
  }
}

ProgramRun::~ProgramRun() {
  if (process_ != 0) ::kill(-process_, SIGKILL);
}

void ProgramRun::finish(std::string failure) {
  if (process_ != 0) ::kill(-std::exchange(process_, 0), SIGKILL);
  status_.reset();
  timeout_.cancel();
  Result result{start_of_file(output_), std::move(failure)};
  if (!result.failure.empty()) {
    const std::string said = start_of_file(errors_) + result.output;
    if (!trim(said).empty()) result.failure += ": " + one_line(cut(trim(said), '\n').first);
  }
  std::exchange(on_end_, {})(result);
}

}  // namespace oneq
