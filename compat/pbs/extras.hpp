#pragma once

#include <string_view>

/// The keys of `Description::extras`. They are stored with jobs.
namespace oneq::pbs::extra {

inline constexpr std::string_view array_request = "job_array_request";
inline constexpr std::string_view block = "block";
inline constexpr std::string_view checkpoint = "Checkpoint";
inline constexpr std::string_view chunk_defaults = "default_chunk";
inline constexpr std::string_view defaulted = "default_resources";
inline constexpr std::string_view depend = "depend";
inline constexpr std::string_view extensions = "x";
inline constexpr std::string_view fault_tolerant = "fault_tolerant";
inline constexpr std::string_view first_queue = "first_queue";
inline constexpr std::string_view idle_slot_limit = "idle_slot_limit";
inline constexpr std::string_view keep_files = "Keep_Files";
inline constexpr std::string_view kill_delay = "user_kill_delay";
inline constexpr std::string_view node_exclusive = "node_exclusive";
inline constexpr std::string_view proxy_user = "proxy_user";
inline constexpr std::string_view quiet = "quiet";
inline constexpr std::string_view root_folder = "root_dir";
inline constexpr std::string_view run_command = "run_command";
inline constexpr std::string_view script_suffix = "jobtype";
inline constexpr std::string_view stage_in = "stagein";
inline constexpr std::string_view stage_out = "stageout";
inline constexpr std::string_view submit_arguments = "submit_args";
inline constexpr std::string_view task_request = "request_version_2";
inline constexpr std::string_view umask = "umask";
inline constexpr std::string_view user_list = "User_List";
inline constexpr std::string_view wait_for_server = "wait_for_server";

}  // namespace oneq::pbs::extra
