// `oneq doctor`: what only the caller's own machine can tell, and then the server's part.
#include <unistd.h>

#include <filesystem>

#include "base/system.hpp"
#include "cli/command_line.hpp"
#include "compat/client/client.hpp"
#include "compat/personality.hpp"

namespace oneq {
namespace {

namespace fs = std::filesystem;

Names examine_path() {
  const fs::path own = installed_program("qsub");
  const Names folders = split(variable("PATH"), ":");
  ByName<Names> strangers;
  for (const std::string& name : command_names()) {
    const auto holder = std::ranges::find_if(
        folders, [&](const std::string& folder) { return ::access((fs::path(folder) / name).c_str(), X_OK) == 0; });
    std::error_code unreadable;
    if (holder == folders.end() ? name == "qsub" : !fs::equivalent(fs::path(*holder) / name, own, unreadable))
      strangers[holder == folders.end() ? "" : *holder].push_back(name);
  }
  Names findings;
  for (const auto& [folder, names] : strangers) {
    findings.push_back(fmt::format(
        "{}; run: export PATH={}:$PATH",
        folder.empty()
            ? "qsub is not on PATH"
            : fmt::format("{} comes first on PATH, with another installation's {}", folder, list_some(names)),
        own.parent_path().string()));
  }
  return findings;
}

int examine(const Names& users) {
  constexpr Seconds patience{10};
  Names findings = examine_path();
  int status = 0;
  bool has_said_anything = false;
  std::set<std::string> awaited;
  const auto print = [&](int stream, const std::string& text) {
    if (stream == news_stream) {
      if (awaited.erase(text) == 0) awaited.insert(text);
      return;
    }
    fmt::print("{}", text);
    has_said_anything = has_said_anything || !text.empty();
  };
  try {
    status = invoke(make_invocation("oneq doctor", users.empty() ? Names{} : Names{"--user", join(users, ",")}),
                    Home::for_commands(), {print, patience});
  } catch (const Unreachable& trouble) {
    findings.push_back(awaited.empty() ? trouble.what()
                                       : fmt::format("no answer has come from the agent of {}; restart it",
                                                     list_some({awaited.begin(), awaited.end()})));
  }
  for (const std::string& finding : findings) fmt::print("here: {}\n", finding);
  if (findings.empty() && !has_said_anything) fmt::print("Nothing is wrong.\n");
  return findings.empty() ? status : 1;
}

}  // namespace

void add_doctor(CommandLine& line) {
  const auto users = std::make_shared<Names>();
  line.app.add_subcommand("doctor", "Check the installation and every node, and say how to mend what is wrong")
      ->callback([&line, users] { line.status = examine(*users); })
      ->add_option("--user", *users, "Further users who should have an account on every node, as A,B")
      ->delimiter(',');
}

}  // namespace oneq
