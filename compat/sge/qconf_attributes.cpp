// `qconf -aattr`, `-mattr`, `-rattr` and `-dattr`, which work on the text of one key.
#include "compat/sge/complexes.hpp"
#include "compat/sge/qconf.hpp"
#include "model/host_index.hpp"
#include "parsers/grid_files.hpp"

namespace oneq::sge {
namespace {

/// One key of one object, as it is being edited.
class AttributeEdit {
 public:
  AttributeEdit(Command& command, const ObjectKind& kind, char operation, const std::string& key, std::string text)
      : command_(command), kind_(kind), operation_(operation), key_(key), facts_(kind.facts(key)) {
    current_ = facts_.per_host ? parse_overridden(text) : Overridden{std::move(text)};
    for (std::size_t at = 0; at < current_.overrides.size(); ++at) positions_.add(current_.overrides[at].first, at);
  }

  void apply(const std::string& text) {
    const Overridden given = facts_.per_host ? parse_overridden(text) : Overridden{text};
    if (!given.value.empty() || !facts_.per_host) current_.value = combine(current_.value, given.value);
    for (const auto& [where, value] : given.overrides) {
      std::vector<std::size_t> own = positions_.all(where);
      std::erase_if(own, [&](std::size_t at) { return current_.overrides[at].first.empty(); });
      if (own.empty() && operation_ != 'd') {
        positions_.add(where, current_.overrides.size());
        current_.overrides.emplace_back(where, combine("NONE", value));
      } else if (!own.empty() && operation_ == 'd' && facts_.shape == Shape::word) {
        current_.overrides[own[0]] = {};
      } else if (!own.empty()) {
        current_.overrides[own[0]].second = combine(current_.overrides[own[0]].second, value);
      }
    }
  }

  [[nodiscard]] std::string text() const {
    Overridden result = current_;
    std::erase_if(result.overrides, [](const auto& own) { return own.first.empty(); });
    return result.text();
  }

 private:
  [[nodiscard]] std::string identity(std::string_view item) const {
    const std::string_view name = cut(item, '=').first;
    const Machine* machine = key_ == "hostlist" ? command_.state().find_machine(name) : nullptr;
    if (machine != nullptr) return machine->node.name;
    const Resource* complex = facts_.shape == Shape::pairs ? find_complex(command_.site(), name) : nullptr;
    return complex != nullptr ? complex->name : std::string(name);
  }

  std::string combine(const std::string& current, const std::string& given) {
    if (facts_.shape == Shape::word && operation_ == 'd') refuse("{} always has a value; change it with -mattr", key_);
    if (facts_.shape == Shape::word || operation_ == 'r') return given;
    if (operation_ == 'm' && upper(given) == "NONE") refuse("-mattr cannot empty the list {}; use -rattr", key_);
    Names items = parse_name_list(current);
    ByName<std::size_t> places;
    for (std::size_t at = 0; at < items.size(); ++at) places.emplace(cut(items[at], '=').first, at);
    for (const std::string& item : parse_name_list(given)) {
      const std::string wanted = identity(item);
      const auto found = places.find(wanted);
      if (found == places.end() && operation_ == 'd') {
        command_.out("\"{}\" does not exist in \"{}\" of \"{}\"\n", item, key_, kind_.name);
      } else if (found == places.end()) {
        places.emplace(wanted, items.size());
        items.push_back(item);
      } else if (operation_ == 'a') {
        command_.out("No modification because \"{}\" already exists in \"{}\" of \"{}\"\n", wanted, key_, kind_.name);
      } else if (operation_ == 'd') {
        items[places.extract(found).mapped()].clear();
      } else {
        items[found->second] = item;
      }
    }
    std::erase(items, "");
    return list_text(items, facts_.shape == Shape::pairs ? "," : " ");
  }

  Command& command_;
  const ObjectKind& kind_;
  char operation_;
  const std::string& key_;
  KeyFacts facts_;
  /// An override that has been deleted keeps its position, without a name.
  Overridden current_;
  HostIndex<std::size_t> positions_;
};

}  // namespace

void change_attribute(Command& command, const ObjectKind& kind, char operation, const Entry& given,
                      const Names& targets) {
  command.require_manager();
  kind.facts(given.key);  // refuses an unknown key once
  for_words_together(command, targets, [&](std::span<const std::string> some) {
    ByName<AttributeEdit> edits;
    Settings own_names;
    const auto edit_of = [&](const std::string& name) -> AttributeEdit& {
      if (const std::string* own = find_in(own_names, name)) return edits.at(*own);
      const std::vector<Entry> entries = existing(command, kind, name);
      const auto entry = std::ranges::find(entries, given.key, &Entry::key);
      const std::string text = entry != entries.end() ? entry->value : "NONE";
      return edits.try_emplace(own_names[name] = entries[0].value, command, kind, operation, given.key, text)
          .first->second;
    };
    std::string said;
    for (const std::string& target : some) {
      const bool is_instance = kind.name == "queue" && contains(target, '@');
      const std::string name(is_instance ? cut(target, '@').first : target);
      edit_of(name).apply(is_instance ? fmt::format("[{}={}]", cut(target, '@').second, given.value) : given.value);
      said += fmt::format("{} modified \"{}\" in {} list\n", command.who(), name, kind.noun);
    }
    reconfigure(command, [&](Change& change) {
      for (const auto& [name, edit] : edits) kind.put(change, name, {{given.key, edit.text()}});
    });
    command.print(said);
  });
}

}  // namespace oneq::sge
