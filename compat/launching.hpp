#pragma once

#include "compat/command.hpp"

namespace oneq {

/// For the agent of the run's script, or for that of one of its outposts.
Launch make_launch(Backend& backend, const Job& job, const Run& run, const std::string& agent);

/// Where the output goes, and the errors if they go elsewhere, for a run that may be over.
std::vector<Destination> output_files(Backend& backend, const Job& job, const Run& run);

/// A program that runs on one of a run's hosts: under that host's name, and bound to the run's cores there.
Program program_on(const State& state, const Run& run, NodeId node);
/// The indices of the node's cores that a run holds, or of those the ones it asked for; empty on a virtual node.
IndexSet cores_of(const State& state, const Run& run, NodeId node, bool for_binding = false);

/// A file in the spool that belongs to this run.
std::string spool_path(const Home& home, const RunKey& key, std::string_view kind);
/// Replaces `$NAME` and `${NAME}` for the names given, and leaves all else.
std::string expand(std::string_view text, const Settings& values, char sign = '$');
/// A step's words, to be taken as they stand.
Names literally(Names words);

/// The valid ones of a job's addresses, or its owner's.
Names mail_addresses(const std::string& given, const std::string& owner, const std::string& domain);

}  // namespace oneq
