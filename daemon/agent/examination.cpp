#include "daemon/agent/examination.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/accounts.hpp"
#include "base/system.hpp"
#include "daemon/agent/control_group.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

namespace fs = std::filesystem;

void examine_folders(const Home& home, Names& findings) {
  const auto allows = [](const fs::path& path, fs::perms some) {
    std::error_code absent;
    return (fs::status(path, absent).permissions() & some) != fs::perms::none && !absent;
  };
  for (const std::string& folder : {home.path, home.site_scripts(), home.commands(), home.spool()}) {
    if (allows(folder, fs::perms::others_write))
      findings.push_back(fmt::format("anybody may write to {0}; run: chmod o-w {0}", folder));
  }
  for (const std::string& folder : {home.database_folder(), home.agent_folder()}) {
    if (allows(folder, fs::perms::others_all | fs::perms::group_all))
      findings.push_back(fmt::format("others may look into {0}, which holds secrets; run: chmod 700 {0}", folder));
  }
  for (fs::path folder = home.spool(); ::geteuid() == 0 && folder.has_relative_path(); folder = folder.parent_path()) {
    if (!allows(folder, fs::perms::others_exec))
      findings.push_back(
          fmt::format("users' jobs cannot reach their scripts through {0}; run: chmod o+x {0}", folder.string()));
  }
  for (const char* name : {"/prologue", "/epilogue", "/prologue.user", "/epilogue.user"}) {
    const std::string script = home.site_scripts() + name;
    if (allows(script, fs::perms::all) && !allows(script, fs::perms::owner_exec))
      findings.push_back(fmt::format("{0} cannot be run, so jobs fail; run: chmod 755 {0}", script));
  }
  std::error_code unknown;
  if (const auto left = static_cast<Amount>(fs::space(home.path, unknown).available); left < 100 * mebibyte)
    findings.push_back(fmt::format("only {:.0f} MB are free under {}; make room, or jobs will be refused",
                                   left / mebibyte, home.path));
}

}  // namespace

Names examine_machine(const Home& home, const Examination& examination) {
  constexpr Seconds tolerable_skew{5};
  Names findings;
  if (const Seconds ahead = std::chrono::round<Seconds>(current_time() - examination.sent);
      std::chrono::abs(ahead) > tolerable_skew) {
    findings.push_back(fmt::format(
        "its clock is {} s {} the server's, so files' and jobs' times disagree; run chrony or another NTP client",
        std::chrono::abs(ahead).count(), ahead > Seconds{0} ? "ahead of" : "behind"));
  }
  for (const std::string& user : examination.users) {
    if (!find_account(user))
      findings.push_back(
          fmt::format("it has no user {}, whose jobs fail there; add the account or mend the directory service", user));
  }
  examine_folders(home, findings);
  if (::geteuid() == 0 && !delegated_control_group()) {
    findings.emplace_back(
        "advice: it has no delegated cgroup, so a job whose supervisor is killed may leave processes; use the systemd "
        "unit, which sets Delegate=yes");
  }
  return findings;
}

}  // namespace oneq
