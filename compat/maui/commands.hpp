#pragma once

#include "compat/command.hpp"

namespace oneq::maui {

inline constexpr const char* short_date = "%a %b %e %H:%M:%S";
/// What Maui shows for a job that states no walltime.
inline constexpr Amount no_limit = 100 * 86400 - 1;

/// `[D:]HH:MM:SS`
std::string span_text(Amount seconds);
std::string span_between(Time from, Time to);

// jobs.cpp
/// A job's id without the server.
std::string short_id(const Site& site, const Job& job, std::optional<Index> task);
void showq(Command& command, const Options& options);
void checkjob(Command& command, const Options& options);
void canceljob(Command& command, const Options& options);

// nodes.cpp
void checknode(Command& command, const Options& options);
void diagnose(Command& command, const Options& options);

// reservations.cpp
void setres(Command& command, const Options& options);
void releaseres(Command& command, const Options& options);
void showres(Command& command, const Options& options);

// planning.cpp
void showstart(Command& command, const Options& options);
void showbf(Command& command, const Options& options);
void diagnose_priorities(Command& command);
void diagnose_fair_share(Command& command);

}  // namespace oneq::maui
