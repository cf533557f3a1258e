#pragma once

// The command `oneq drmaa VERB ...` exits with a DRMAA error number, and prints these lines for the library:
//
//   job ID FIRST LAST STEP           the session has this job; its indices are 0 0 1 unless it is a bulk job
//   end ID INDEX STATUS [USAGE...]   one of its tasks is over
//   state STATE                      the answer to `state`
//   ready                            `follow` has told all that happened so far

namespace oneq::drmaa {

/// The status that `drmaa_wait` gives is one of these, plus the exit status or the signal.
inline constexpr int exited = 0x100;
inline constexpr int signalled = 0x200;
inline constexpr int aborted = 0x400;
inline constexpr int detail_mask = 0xff;

}  // namespace oneq::drmaa
