// Any cloud, through three scripts of the site's.
#include <unistd.h>

#include <filesystem>

#include "base/system.hpp"
#include "daemon/providers/sources/source.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/context.hpp"
#include "parsers/lines.hpp"

namespace oneq {
namespace {

enum Script { request_script, list_script, release_script, scripts };

Names check(const Names& arguments, const std::string& folder) {
  if (arguments.size() != scripts) refuse("a command provider needs three programs: -- REQUEST LIST RELEASE");
  Names paths;
  for (const std::string& argument : arguments) {
    const std::string& path = paths.emplace_back((std::filesystem::path(folder) / argument).lexically_normal());
    if (::access(path.c_str(), X_OK) != 0) refuse("cannot run {}: {}", path, error_text(errno));
  }
  return paths;
}

Errand request(const Provider& provider, const Home& /*home*/, const Settings& context) {
  return {{provider.arguments.at(request_script), context.at("ONEQ_NAME")}, print_context(context)};
}

Errand list(const Provider& provider) { return {{provider.arguments.at(list_script), provider.node_name("")}}; }

Listing read_list(const Provider& provider, const std::string& output) {
  using Stage = Listing::Entry::Stage;
  static const ByName<Stage> stages{
      {"queued", Stage::queued}, {"started", Stage::started}, {"ending", Stage::ending}, {"gone", Stage::over}};
  Listing listing;
  for (const Line& line : read_lines(output, "the list", Quotes::literal)) {
    const Names& words = line.words;
    const Stage* stage = find_in(stages, words.size() > 1 ? words[1] : "started");
    if (stage == nullptr || !is_named_by(provider, words[0])) {
      refuse("line {} of the list should be {} [queued|started|ending|gone [REMARK]], but is: {}", line.number,
             provider.node_name("NUMBER"), one_line(join(words, " ")));
    }
    const std::string remark = words.size() > 2 ? join(Names(words.begin() + 2, words.end()), " ") : "";
    listing.machines.push_back({words[0], words[0], *stage, one_line(remark)});
  }
  return listing;
}

Errand release(const Provider& provider, const Lease& lease) {
  return {{provider.arguments.at(release_script), lease.node}};
}

}  // namespace

const Source command_source{
    .name = "command", .check = check, .request = request, .list = list, .read_list = read_list, .release = release};

}  // namespace oneq
