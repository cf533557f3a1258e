#pragma once

// Passing open files between processes, over a Unix socket. Neither call allocates or waits.

#include "base/system.hpp"

namespace oneq {

bool send_descriptor(int socket, int descriptor);
/// Invalid if none has been sent.
Descriptor receive_descriptor(int socket);

}  // namespace oneq
