#pragma once

#include "compat/drmaa/job_template.hpp"

namespace oneq::drmaa {

/// `[[[[CC]YY/]MM/]DD ]hh:mm[:ss][ {-|+}UU:uu]`
Time parse_start_time(const std::string& text);
/// As a shell would split them, but for `#`, which starts no comment here.
Names words_in(const std::string& text);

/// The job that a template's attributes describe, read as `qsub`'s command line would be.
Submission translate(ByName<Names> values, const Home& home, const std::string& key, const std::optional<Bulk>& bulk);

}  // namespace oneq::drmaa
