#pragma once

#include "compat/command.hpp"
#include "compat/sge/objects.hpp"
#include "compat/sge/selection.hpp"

namespace oneq::sge {

/// One of `qconf`'s flags.
struct QconfAction {
  /// As `read_options` takes it.
  std::string spec;
  std::function<void(Command&, const Names&)> run;
};

std::vector<QconfAction> object_actions();
std::vector<QconfAction> complex_actions();
std::vector<QconfAction> quota_actions();
std::vector<QconfAction> configuration_actions();
std::vector<QconfAction> list_actions();
std::vector<QconfAction> share_actions();

/// Makes a change as a manager, whole or not at all.
void reconfigure(Command& command, const std::function<void(Change&)>& make);
/// Long lines are continued, unless the caller's `SGE_SINGLE_LINE` is set.
std::string entries_text(Command& command, const std::vector<Entry>& entries, std::size_t width);
/// What the caller's editor makes of `text`.
std::string edited(Command& command, const std::string& text);
/// What messages call that text.
inline constexpr std::string_view edited_file = "the edited file";
/// The middle of a message: `added "name" to` or `modified "name" in`.
std::string added_or_modified(bool is_new, std::string_view name);
/// An object's entries, of which the first is its own name. Refuses if there is no such object.
std::vector<Entry> existing(const Command& command, const ObjectKind& kind, const std::string& name);
/// `-aattr`, `-mattr`, `-rattr` or `-dattr`, by its first letter. A target may be `queue@host`.
void change_attribute(Command& command, const ObjectKind& kind, char operation, const Entry& given,
                      const Names& targets);
/// The same for quotas. `target` is a set for `enabled`, and `set/rule` for
/// `limit`.
void change_quota(Command& command, char operation, const std::string& key, const std::string& value,
                  const std::string& target);
void print_names(Command& command, Names names, std::string_view noun);

}  // namespace oneq::sge
