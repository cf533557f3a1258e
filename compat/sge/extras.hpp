#pragma once

#include <string_view>

/// The keys of `Description::extras`. They are stored with jobs.
namespace oneq::sge::extra {

inline constexpr std::string_view binary = "b";
inline constexpr std::string_view binding = "binding";
inline constexpr std::string_view context = "context";
inline constexpr std::string_view deadline = "dl";
inline constexpr std::string_view hold_jobs = "hold_jid";
inline constexpr std::string_view hold_tasks = "hold_jid_ad";
inline constexpr std::string_view immediate = "now";
inline constexpr std::string_view input = "i";
inline constexpr std::string_view master_queues = "masterq";
inline constexpr std::string_view no_input = "nostdin";
inline constexpr std::string_view notify = "notify";
inline constexpr std::string_view environment = "pe";
inline constexpr std::string_view slot_range = "pe_range";
inline constexpr std::string_view pseudo_terminal = "pty";
inline constexpr std::string_view queues = "q";
inline constexpr std::string_view reservation = "ar";
inline constexpr std::string_view reserve = "R";
inline constexpr std::string_view share = "js";
inline constexpr std::string_view soft_queues = "soft_q";
inline constexpr std::string_view synchronous = "sync";
inline constexpr std::string_view terse = "terse";
inline constexpr std::string_view use_shell = "shell";
inline constexpr std::string_view validation = "w";
inline constexpr std::string_view verbose = "verbose";
inline constexpr std::string_view verify = "verify";
/// The names in `-l` as they came, until the server has resolved their shortcuts.
inline constexpr std::string_view resource_order = "resource_order";

}  // namespace oneq::sge::extra
