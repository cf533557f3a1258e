// Whether two hosts see the same folder under one path.
#pragma once

#include <optional>
#include <string>

namespace oneq {

/// What this host can tell of a folder. Empty, with `errno` set, if there is none.
std::optional<std::string> folder_signature(const std::string& path);

bool is_same_folder(const std::string& signature, const std::string& other);

/// Differs after every restart of the machine.
const std::string& boot_id();

}  // namespace oneq
