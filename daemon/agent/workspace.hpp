#pragma once

#include "base/home.hpp"
#include "base/system.hpp"
#include "daemon/agent/spawn.hpp"

namespace oneq {

void remove_workspace(const Names& paths);

/// What a run has on its node: its owner's account, its spool files and its scratch folder, until it ends.
class Workspace {
 public:
  Workspace(const Launch& launch, const Home& home) : launch_(launch), home_(home) {}
  Workspace(const Workspace&) = delete;
  ~Workspace() { remove_workspace(paths()); }

  /// Throws if the run cannot start here.
  void prepare();

  [[nodiscard]] Names paths() const;
  [[nodiscard]] const Account& owner() const { return owner_; }
  /// A program as the job's owner, in the job's environment.
  [[nodiscard]] Spawn for_owner(const Program& program) const;
  /// A site's script as `account`, with none of the environment that the job's owner chose.
  [[nodiscard]] Spawn for_site(const Program& program, const Account& account) const;

  /// The job's output and error files, opened for reading by its owner. One that would repeat the other is invalid.
  [[nodiscard]] std::array<Descriptor, 2> open_output() const;
  /// False if the host that the job came from has another folder under that path.
  [[nodiscard]] bool is_shared_with_submitter(const Destination& destination) const;
  /// Makes a file, the owner's, for output that cannot go where it should.
  std::string make_undelivered(const std::string& name) const;

 private:
  Descriptor create_for_owner(const std::string& path, mode_t mode) const;
  void make_scratch();

  const Launch& launch_;
  const Home& home_;
  Account owner_;
  gid_t group_ = 0;
  std::string scratch_;
  /// The scratch folder, or the one made to hold it.
  std::string scratch_top_;
};

}  // namespace oneq
