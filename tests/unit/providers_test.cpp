#include "daemon/providers/ganglia.hpp"
#include "daemon/providers/sources/source.hpp"
#include "daemon/providers/survey.hpp"
#include "parsers/context.hpp"
#include "tests/unit/rig.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {
namespace {

/// Damaged text is read or refused, and nothing else.
void survives_damage(const std::string& text, const std::function<void(const std::string&)>& read) {
  Dice dice(9);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    try {
      read(dice.damage(text));
    } catch (const Refusal&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("any value comes back from a context as it went in") {
  Dice dice(1);
  for (int round = 0; round < 500; ++round) {
    const std::string value = replace_all(dice.damage("it's $(a) `b` \"c\"\nD='e' \u2019"), "\r", "");
    const Settings settings{{"A", value}, {"ONEQ_NAME", "n1"}};
    REQUIRE(parse_context(print_context(settings), "context") == settings);
  }
  survives_damage("# note\nA='b'\nexport C=\"d\"\n", [](const std::string& text) { parse_context(text, "context"); });
}

TEST_CASE("a context may be written and saved as people do") {
  const Settings expected{{"A", "x y"}, {"B", "$HOME \"q\""}, {"C", "plain"}, {"D", ""}};
  CHECK(parse_context("\xEF\xBB\xBF# c\r\n\r\n A='x y' \r\nexport B=\"$HOME \\\"q\\\"\"\r\nC=plain # d\r\nD=", "f") ==
        expected);
  CHECK_THROWS_WITH(parse_context("A='1\n2'\nB = 'secret'\n", "f"), Contains("f:3") && !Contains("secret"));
  CHECK_THROWS_WITH(parse_context("A='open\n", "f"), Contains("f:1"));
}

const std::string ganglia_answer = R"(<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE GANGLIA_XML [<!ELEMENT GANGLIA_XML (GRID)*> <!ENTITY name "planted">]>
<GANGLIA_XML><GRID><GRID><CLUSTER LOCALTIME="1000">
<HOST NAME="fresh" IP="10.0.0.1" TN="79" TMAX="20"><METRIC NAME="cpu_num" VAL="8"/><METRIC NAME="load_one" VAL="nan"/></HOST>
<HOST NAME="fresh" IP="10.0.0.9" TN="900" TMAX="20"/>
<HOST NAME="late" IP="10.0.0.2" TN="80" TMAX="20"/>
<HOST NAME="old-alive" IP="10.0.0.3" REPORTED="941"/><HOST NAME="old-dead" IP="10.0.0.4" TMAX="0" REPORTED="940"/>
<HOST NAME="&name;" IP="10.0.0.5"/><HOST NAME="a&#10;b" IP="10.0.0.6"/><HOST NAME="c" IP="-x"/>
</CLUSTER></GRID></GRID></GANGLIA_XML>)";

TEST_CASE("Ganglia's hosts are alive by its own rule, and only sound names are passed on") {
  const Monitored monitored = parse_ganglia(ganglia_answer);
  Names alive;
  for (const MonitoredHost& host : monitored.hosts) {
    if (host.is_alive) alive.push_back(host.address);
  }
  CHECK(names_of(monitored.hosts) == Names{"fresh", "late", "old-alive", "old-dead"});
  CHECK(alive == Names{"10.0.0.1", "10.0.0.3"});
  CHECK(monitored.hosts[0].metrics == Amounts{{"cpu_num", 8}});
  CHECK(monitored.malformed == 3);
  CHECK_THROWS_WITH(parse_ganglia("<html/>"), Contains("not Ganglia's"));
  survives_damage(ganglia_answer, parse_ganglia);
}

TEST_CASE("a provider's list names only its own machines") {
  const Provider provider{.name = "vm", .arguments = {"role=worker"}};
  const std::string service =
      R"({"DOCUMENT":{"TEMPLATE":{"BODY":{"state":2,"roles":[{"name":"worker","cardinality":1,"nodes":[{"deploy_id":1}]}]}}}})";
  for (const auto& [kind, text] : Settings{
           {"slurm", "vm-1 17 RUNNING n3\n"}, {"command", "vm-1 started in zone b\r\n"}, {"opennebula", service}}) {
    const auto read = [&, &source = source_of(kind)](const std::string& output) {
      Listing listing = source.read_list(provider, output);
      for (const Listing::Entry& entry : listing.machines) REQUIRE(is_named_by(provider, entry.node));
      return listing;
    };
    CHECK(read(text).machines.at(0).node == "vm-1");
    survives_damage(text, read);
  }
}

Request cores(std::uint32_t count) { return {.chunks = {{.slots = count}}}; }

TEST_CASE("machines on order are counted before more are wished for") {
  Rig rig("n1 np=2");
  Provider provider{.name = "vm", .shape = {.cores = 4}, .terms = {.max_nodes = 5}};
  for (int job = 0; job < 11; ++job) rig.submit(cores(1));
  rig.schedule();
  CHECK(Surveyor().survey(rig.state, {provider}, rig.now).wishes.at("vm").more == 3);
  provider.leases = {{.node = "vm-1"}};
  const Wish wish = Surveyor().survey(rig.state, {provider}, rig.now).wishes.at("vm");
  CHECK(wish.more == 2);
  CHECK(wish.machines == std::set<std::string>{"vm-1"});
  CHECK(rig.state.runs.size() == 2);
}

TEST_CASE("no machine is wished for a job that would outlast it") {
  Rig rig("n1 np=1");
  Provider provider{.name = "vm", .shape = {.cores = 4}, .seen_lifetime = Seconds{600}};
  Request request = cores(4);
  request.limits.walltime = 3600;
  rig.submit(request);
  CHECK(Surveyor().survey(rig.state, {provider}, rig.now).wishes.empty());
  provider.seen_lifetime = Seconds{7200};
  CHECK(Surveyor().survey(rig.state, {provider}, rig.now).wishes.at("vm").more == 1);
}

TEST_CASE("a job behind a long queue of jobs that no provider suits is found, a window at a time") {
  Rig rig("n1 np=1");
  const Provider provider{.name = "vm", .shape = {.cores = 4}, .terms = {.max_nodes = 2}};
  for (std::uint32_t job = 0; job < 6000; ++job) rig.submit(cores(8 + job % 2));
  const JobId last = rig.submit(cores(4));
  Surveyor surveyor;
  const auto next = [&] { return surveyor.survey(rig.state, {provider}, rig.now); };
  CHECK_FALSE(next().is_complete);
  CHECK(next().wishes.at("vm").more == 1);
  CHECK(next().wishes.at("vm").more == 1);
  rig.apply(event::Cancel{last, IndexSet::of(0)});
  CHECK_FALSE(next().is_complete);
  CHECK_FALSE(next().is_complete);
  const Survey whole_round = next();
  CHECK((whole_round.is_complete && whole_round.wishes.empty()));
}

}  // namespace
}  // namespace oneq::testing
