// The kinds of provider. Each only says which programs request, list and release machines, and reads their answers.
#pragma once

#include <functional>
#include <string_view>

#include "base/home.hpp"
#include "model/provider.hpp"

namespace oneq {

/// A program to run. Secrets go in its input, which no other user can see.
struct Errand {
  Names words;
  std::string input;
};

struct Listing {
  struct Entry {
    enum class Stage { queued, started, ending, over };
    std::string node;
    std::string handle;
    Stage stage = Stage::started;
    std::string remark;
  };
  std::vector<Entry> machines;
  /// Why it takes no orders just now; usually empty.
  std::string obstacle;
};

/// Every function may throw a `Refusal`.
struct Source {
  std::string_view name;
  /// Refuses arguments that are wrong. Paths in them are made absolute against `folder`.
  Names (*check)(const Names& arguments, const std::string& folder);
  /// Either this, for one machine, which is handed `context` for `oneq agent --context`...
  Errand (*request)(const Provider&, const Home&, const Settings& context);
  /// ... or this, where the provider names its machines itself: there are to be `total` of them.
  Errand (*grow)(const Provider&, std::size_t total);
  Errand (*list)(const Provider&);
  Listing (*read_list)(const Provider&, const std::string& output);
  Errand (*release)(const Provider&, const Lease&);
  /// Null where the exit status says it all.
  void (*read_release)(const std::string& output);
};

extern const Source slurm_source;
extern const Source opennebula_source;
extern const Source command_source;

/// Refuses an unknown kind.
const Source& source_of(std::string_view kind);

/// Whether this could be the name of one of the provider's nodes.
bool is_named_by(const Provider& provider, std::string_view node);

}  // namespace oneq
