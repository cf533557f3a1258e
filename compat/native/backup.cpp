#include "compat/native/backup.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/system.hpp"
#include "compat/native/commands.hpp"
#include "db/registry.hpp"

namespace oneq::native {
namespace {

namespace fs = std::filesystem;

/// The files in a home that people write, other than the nodes file, which the database has anyway.
constexpr std::array site_files{"maui.cfg", "torque.cfg", "sge/default/common/sge_request"};

/// Jobs that were submitted after the backup may still be running under their numbers.
constexpr std::uint64_t numbers_to_skip = 1'000'000;

std::string file_fact(std::string_view name) { return "file " + std::string(name); }

/// A file that goes when this does.
struct Scratch {
  static constexpr const char* prefix = "copy-";

  explicit Scratch(const Home& home) : path(home.database_folder() + "/" + prefix + random_hex(6)) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() { ::unlink(path.c_str()); }

  std::string path;
};

class Backup {
 public:
  explicit Backup(Backend& backend) : scratch_(backend.home()), target_(std::in_place, scratch_.path) {
    target_->script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    copy_.emplace(backend.store().database(), *target_);
  }

  Command::Next step(Command& command) {
    if (copy_ && copy_->advance()) add_site_files(command.backend.home());
    if (copy_) return Command::Next::again;
    std::string block(1U << 20U, '\0');
    const ssize_t got = ::read(result_.get(), block.data(), block.size());
    if (got < 0) fail("cannot read the copy");
    block.resize(got);
    command.replies.emplace_back(Output{1, std::move(block)});
    return got == 0 ? Command::Next::done : Command::Next::again;
  }

 private:
  void add_site_files(const Home& home) {
    copy_.reset();
    target_.reset();
    {
      Store copy(scratch_.path);
      for (const char* name : site_files) {
        if (const auto text = read_file_if_present(home.path + "/" + name)) copy.put_fact(file_fact(name), *text);
      }
      copy.commit();
    }
    result_ = open_file(scratch_.path, O_RDONLY);
  }

  Scratch scratch_;
  std::optional<Database> target_;
  std::optional<Database::Copy> copy_;
  Descriptor result_;
};

void prepare_takeover(const Home& home, Store& store) {
  std::optional<Snapshot> snapshot = store.load();
  if (!snapshot) refuse("it holds no cluster");
  // Without its boot, a run that an agent no longer knows is not taken for one that it never started.
  for (Run& run : snapshot->runs) {
    run.boot.clear();
    for (auto& [agent, outpost] : run.outposts) outpost.boot.clear();
    store.put(run);
  }
  store.put_fact(stored::first_unknown_job, std::to_string(snapshot->next_job));
  store.put(snapshot->site, snapshot->next_job + numbers_to_skip);
  store.put_fact(stored::own_node, "");
  store.erase_fact(stored::last_records);
  Registry(store).advance_epoch();
  for (const char* name : site_files) {
    const fs::path path = home.path + "/" + name;
    const std::optional<std::string> text = store.fact(file_fact(name));
    store.erase_fact(file_fact(name));
    if (!text || fs::exists(path)) continue;
    make_folder(path.parent_path(), 0755);
    replace_file(path, *text);
  }
  store.commit();
}

}  // namespace

void remove_unfinished_backups(const Home& home) {
  for (const auto& entry : fs::directory_iterator(home.database_folder())) {
    if (entry.path().filename().string().starts_with(Scratch::prefix)) ::unlink(entry.path().c_str());
  }
}

void backup(Command& command, const Options& /*options*/) {
  command.require_manager();
  command.then([copy = std::shared_ptr<Backup>()](Command& copying) mutable {
    try {
      if (!copy) copy = std::make_shared<Backup>(copying.backend);
      return copy->step(copying);
    } catch (const StoreError& error) {
      refuse("the copy cannot be written: {}", error.what());  // the server's own database is unharmed
    }
  });
}

void restore_backup(const Home& home, const std::string& file) {
  if (fs::exists(home.database())) refuse("{} holds a cluster already; restore into a new ONEQ_HOME", home.path);
  home.make();
  make_folder(home.server_folder(), 0755);
  make_folder(home.database_folder(), 0700);
  const Scratch scratch(home);
  fs::copy_file(file, scratch.path);
  fs::permissions(scratch.path, fs::perms::owner_read | fs::perms::owner_write);
  try {
    Store store(scratch.path);
    store.database().run("PRAGMA quick_check(1)", {}, [](const Database::Row& row) {
      if (row.bytes(0) != "ok") refuse("it is damaged");
    });
    prepare_takeover(home, store);
  } catch (const std::runtime_error& error) {
    refuse("{} is not a whole backup of oneq's: {}", file, error.what());
  }
  fs::rename(scratch.path, home.database());
}

}  // namespace oneq::native
