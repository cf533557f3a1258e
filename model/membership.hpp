// How machines come to belong to a cluster.
#pragma once

#include "model/job.hpp"
#include "model/run.hpp"

namespace oneq {

/// Lets any number of machines join, until it expires or is revoked.
struct Token {
  std::string id;
  std::string secret_digest;
  std::string made_by;
  Time made{};
  std::optional<Time> expires;
  /// Machines that join with it may vouch for any user.
  bool for_submit_hosts = false;
  /// If not empty, the one name under which a machine may join with it.
  std::string only_name;
};

/// A machine that has joined, and speaks for itself with a key of its own.
struct Member {
  std::string name;
  /// Empty once the key has been revoked.
  std::string key_digest;
  std::string token;
  std::string address;
  bool transient = false;
  bool login_only = false;
  /// The cluster's epoch when it last reported; 0 before its first report.
  std::uint64_t epoch = 0;
};

/// What a node keeps about a run, sealed, in case the server is restored from a backup that knows nothing of it.
struct Dossier {
  Job job;
  Run run;
  Description description;
};

}  // namespace oneq
