#include "daemon/agent/workspace.hpp"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/folders.hpp"
#include "base/links.hpp"
#include "base/passing.hpp"
#include "daemon/agent/process_tree.hpp"
#include "daemon/io/process.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

Settings identity_of(const Account& account) {
  return {{"HOME", account.home}, {"USER", account.name}, {"LOGNAME", account.name}};
}

}  // namespace

void remove_workspace(const Names& paths) {
  namespace fs = std::filesystem;
  for (const std::string& path : paths) {
    std::error_code failure;
    if (::unlink(path.c_str()) == 0 || ::rmdir(path.c_str()) == 0) continue;
    fs::remove_all(path, failure);
    if (!failure || ::geteuid() == 0) continue;
    // The job has left folders that their owner may not write.
    ::chmod(path.c_str(), 0700);
    for (fs::recursive_directory_iterator entry(path, failure), end; entry != end; entry.increment(failure)) {
      if (fs::is_directory(entry->symlink_status(failure))) ::chmod(entry->path().c_str(), 0700);
    }
    fs::remove_all(path, failure);
  }
}

Names Workspace::paths() const {
  Names all;
  for (const SpoolFile& file : launch_.files) all.push_back(file.path);
  if (!scratch_top_.empty()) all.push_back(scratch_top_);
  return all;
}

void Workspace::prepare() {
  std::optional<Account> account = find_account(launch_.user);
  if (!account) refuse("user {} is unknown on this node", launch_.user);
  if (::geteuid() != 0 && account->uid != ::geteuid()) refuse("this node runs only its own user's jobs");
  owner_ = std::move(*account);
  const gid_t* group = find_in(owner_.groups, launch_.group);
  if (group == nullptr) refuse("user {} is not in group {} on this node", launch_.user, launch_.group);
  group_ = *group;
  for (const SpoolFile& file : launch_.files) {
    if (!write_all(create_for_owner(file.path, file.executable ? 0700 : 0644).get(), file.content)) {
      fail("cannot write " + file.path);
    }
  }
  if (!launch_.scratch.empty()) make_scratch();
}

Descriptor Workspace::create_for_owner(const std::string& path, mode_t mode) const {
  Descriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode);
  if (::geteuid() == 0 && ::fchown(file.get(), owner_.uid, group_) != 0) fail("cannot hand over " + path);
  return file;
}

void Workspace::make_scratch() {
  scratch_ = launch_.scratch;
  if (::mkdir(scratch_.c_str(), 0700) == 0) {
    scratch_top_ = scratch_;
  } else {
    // Another cluster on this machine has the name, or somebody has planted something there.
    const std::filesystem::path wanted = scratch_;
    std::string top = wanted.parent_path() / "oneq.XXXXXX";
    if (::mkdtemp(top.data()) == nullptr) fail("cannot make " + scratch_);
    scratch_top_ = top;
    scratch_ = top / wanted.filename();
    if (::chmod(top.c_str(), 0711) != 0 || ::mkdir(scratch_.c_str(), 0700) != 0) fail("cannot make " + scratch_);
  }
  if (::geteuid() == 0 && ::lchown(scratch_.c_str(), owner_.uid, group_) != 0) fail("cannot hand over " + scratch_);
}

Spawn Workspace::for_owner(const Program& program) const {
  Settings environment = identity_of(owner_);
  environment.insert(mark_of(home_, launch_.key));
  environment["ONEQ_HOME"] = home_.path;
  if (!scratch_.empty()) environment.insert({{"TMPDIR", scratch_}, {"TMP", scratch_}});
  environment.insert(program.variables.begin(), program.variables.end());
  environment.insert(launch_.environment.begin(), launch_.environment.end());
  return {program, owner_, group_, std::move(environment), program.folder.empty() ? launch_.folder : program.folder,
          &launch_};
}

Spawn Workspace::for_site(const Program& program, const Account& account) const {
  Settings environment = identity_of(account);
  environment.insert(mark_of(home_, launch_.key));
  environment["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  if (!scratch_.empty()) environment["TMPDIR"] = scratch_;
  environment.insert(program.variables.begin(), program.variables.end());
  return {program, account, account.gid, std::move(environment), "/"};
}

std::array<Descriptor, 2> Workspace::open_output() const {
  const Program& main = launch_.main;
  const Program reader{.folder = main.folder, .output = main.output, .error = main.error.value_or(main.output)};
  const auto [near_end, far_end] = socket_pair();
  Spawn request = for_owner(reader);
  request.limits_from = nullptr;
  request.output_reader = far_end.get();
  spawn(request);
  std::array<Descriptor, 2> files;
  std::array<struct stat, 2> facts{};
  for (std::size_t at = 0; at < files.size(); ++at) {
    files.at(at) = receive_descriptor(near_end.get());
    // Reading anything else, such as a pipe, would take the output from whoever it is meant for.
    if (::fstat(files.at(at).get(), &facts.at(at)) != 0 || !S_ISREG(facts.at(at).st_mode)) files.at(at) = {};
  }
  if (is_same_file(facts[0], facts[1])) files[1] = {};
  if (!files[0] && !files[1]) refuse("the job's output goes to {}, which is not a file", main.output.path);
  return files;
}

bool Workspace::is_shared_with_submitter(const Destination& destination) const {
  const std::string& written = destination.path;
  if (launch_.folders.empty() || written.empty() || written.starts_with("/dev/") || written.starts_with('~'))
    return true;
  const std::filesystem::path start = launch_.folder.empty() ? owner_.home : launch_.folder;
  for (std::filesystem::path path = (start / written).lexically_normal(); path.has_relative_path();
       path = path.parent_path()) {
    const std::string* there = find_in(launch_.folders, path.string());
    if (there == nullptr) continue;
    // A file server may show root less than it shows the owner.
    const int own = ::setfsuid(owner_.uid);
    const std::optional<std::string> here = folder_signature(path);
    const bool is_hidden = errno == EACCES;
    ::setfsuid(own);
    return here ? is_same_folder(*here, *there) : is_hidden;
  }
  return true;
}

std::string Workspace::make_undelivered(const std::string& name) const {
  const RunKey& key = launch_.key;
  std::string path = fmt::format("{}/{}.{}.{}.{}", home_.undelivered(), number(key.job), key.task, key.attempt, name);
  create_for_owner(path, 0600);
  return path;
}

}  // namespace oneq
