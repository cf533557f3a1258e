#include "compat/options.hpp"

#include <array>

#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

class OptionReader {
 public:
  OptionReader(const Names& arguments, std::string_view known) : arguments_(arguments), known_(split(known, " ")) {}

  Options read(OptionStyle style) && {
    const bool operand_ends_flags = contains(known_, "+");
    while (next_ < arguments_.size() && !options_.separated && !(operand_ends_flags && !options_.operands.empty())) {
      const std::string& word = arguments_[next_++];
      if (word == "--") {
        options_.separated = options_.operands.size();
      } else if (word.size() < 2 || word[0] != '-') {
        options_.operands.push_back(word);
      } else if (style == OptionStyle::words || word[1] == '-') {
        take(word.substr(1), {});
      } else {
        for (std::size_t at = 1; at < word.size() && !take(word.substr(at, 1), word.substr(at + 1));) ++at;
      }
    }
    options_.operands.insert(options_.operands.end(), arguments_.begin() + static_cast<std::ptrdiff_t>(next_),
                             arguments_.end());
    return std::move(options_);
  }

 private:
  /// True if the flag took a value.
  bool take(const std::string& name, const std::string& attached) {
    const auto spec = std::ranges::find_if(
        known_, [&](std::string_view each) { return each.substr(0, each.find_first_of(":?")) == name; });
    if (spec == known_.end()) refuse(Refusal::Kind::usage, "unknown or unsupported option -{}", name);
    const auto needed = static_cast<std::size_t>(std::ranges::count(*spec, ':'));
    Option& option = options_.given.emplace_back(Option{name});
    if (needed > 0 && !attached.empty()) option.values.push_back(attached);
    while (option.values.size() < needed) {
      if (next_ == arguments_.size()) refuse(Refusal::Kind::usage, "option -{} needs a value", name);
      const std::string& value = arguments_[next_++];
      // Guides print two values inside one pair of quotes, as in -pe "mpi* 8".
      const Names parts = name == "pe" && needed == 2 && option.values.empty() ? split(value, " ") : Names{};
      if (parts.size() == 2) {
        option.values = parts;
      } else {
        option.values.push_back(value);
      }
    }
    // Grid Engine's one flag whose first value says whether a second follows.
    if (name == "binding" && contains(std::array{"set", "env", "pe"}, option.values[0]) && next_ < arguments_.size()) {
      option.values.push_back(arguments_[next_++]);
    }
    if (spec->ends_with('?') && next_ < arguments_.size() && !arguments_[next_].starts_with('-')) {
      option.values.push_back(arguments_[next_++]);
    }
    return !option.values.empty();
  }

  const Names& arguments_;
  Names known_;
  std::size_t next_ = 0;
  Options options_;
};

}  // namespace

bool Options::has(std::string_view name) const { return find_named(given, name) != nullptr; }

std::optional<std::string> Options::value(std::string_view name) const {
  std::optional<std::string> last;
  for (const Option& option : given) {
    if (option.name == name) last = option.values.empty() ? "" : option.values.front();
  }
  return last;
}

Names Options::list(std::string_view name) const {
  Names items;
  for (const Option& option : given) {
    if (option.name == name) std::ranges::move(split(join(option.values, ","), ", "), std::back_inserter(items));
  }
  return items;
}

bool has_word_flag(const Names& arguments, std::string_view known, std::size_t shortest) {
  return std::ranges::any_of(split(known, " :?"), [&](const std::string& name) {
    return name.size() >= shortest && contains(arguments, "-" + name);
  });
}

Options read_options(const Names& arguments, std::string_view known, OptionStyle style) {
  return OptionReader(arguments, known).read(style);
}

}  // namespace oneq
