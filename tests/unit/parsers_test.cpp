#include <functional>

#include "model/names.hpp"
#include "parsers/directives.hpp"
#include "parsers/grid_files.hpp"
#include "parsers/maui.hpp"
#include "parsers/nodes_file.hpp"
#include "parsers/qmgr.hpp"
#include "parsers/requests.hpp"
#include "tests/unit/support.hpp"

namespace oneq::testing {

TEST_CASE("sizes and times follow their notation") {
  CHECK(parse_size("4GB", Notation::pbs) == 4 * gibibyte);
  CHECK(parse_size("2kw", Notation::pbs) == 16 * kibibyte);
  CHECK(parse_size("1.5G", Notation::grid) == 1.5 * gibibyte);
  CHECK(parse_size("4g", Notation::grid) == 4e9);
  CHECK(parse_duration("1:00", Notation::pbs) == 60);
  CHECK(parse_duration("2:00:00:00", Notation::pbs) == 172800);
  CHECK(parse_duration(":30:", Notation::grid) == 1800);
  CHECK_THROWS_WITH(parse_duration("1:00", Notation::grid), Contains("minutes or hours"));
  CHECK_THROWS_WITH(parse_size("99999999999pb", Notation::pbs), Contains("too large"));
}

TEST_CASE("printed sizes and times read back the same") {
  Dice dice(1);
  for (int round = 0; round < 1000; ++round) {
    const Amount amount = std::ldexp(dice.between(0, 5000), static_cast<int>(dice.between(0, 20)));
    for (const Notation notation : {Notation::pbs, Notation::grid}) {
      REQUIRE(parse_size(print_size(amount, notation), notation) == amount);
      REQUIRE(parse_duration(print_duration(amount), notation) == amount);
    }
  }
}

TEST_CASE("a node request becomes chunks") {
  const std::vector<Chunk> chunks = parse_node_request("2:512mb:ppn=4+n7:gpus=2:exclusive_process+1:a|b:!n3");
  REQUIRE(chunks.size() == 3);
  CHECK(std::tuple(chunks[0].least, chunks[0].slots, describe(chunks[0].where)) == std::tuple(2, 4, "\"512mb\""));
  CHECK(std::tuple(chunks[1].least, chunks[1].gpus, describe(chunks[1].where)) == std::tuple(1, 2, "\"n7\""));
  CHECK(describe(chunks[2].where) == R"(("a" or "b") and not "n3")");
}

TEST_CASE("a malformed request is refused at its place") {
  CHECK_THROWS_WITH(parse_node_request("1:ppn=$CORES"), Contains("ppn") && Contains("variable"));
  CHECK_THROWS_WITH(parse_node_request("2::ib"), Contains("character 2"));
  CHECK_THROWS_WITH(parse_node_request("1:(a|b"), Contains("brackets"));
  CHECK_THROWS_WITH(parse_expression(std::string(100000, '('), {}), Contains("nest"));
  CHECK_THROWS_WITH(parse_array("1-2000000000"), Contains("at most"));
}

TEST_CASE("slot ranges may be open at either end") {
  CHECK(parse_slot_range("8") == IndexRange{8, 8});
  CHECK(parse_slot_range("-8") == IndexRange{1, 8});
  CHECK(parse_slot_range("4-") == IndexRange{4, unbounded});
  CHECK_THROWS_AS(parse_slot_range("8-4"), Refusal);
}

TEST_CASE("directives are found as each family finds them") {
  const std::string script = "#!/bin/sh\n  #X -a\n#X -l a,\\\n  b\n#X_COMMENT\ntrue\n#X \u2013late\n";
  const auto counted = [&](bool header_only) {
    Names texts;
    for (const Directive& each : find_directives(script, {"#X", header_only})) {
      if (each.ignored_because.empty()) texts.emplace_back(trim(each.text));
    }
    return texts;
  };
  CHECK(counted(true) == Names{"-a", "-l a,b"});
  CHECK(counted(false) == Names{"-l a,\\", "-late"});
}

TEST_CASE("a nodes file reads the same however it was saved") {
  const auto summary = [](const std::string& text) {
    std::string all;
    for (const NodeEntry& node : parse_nodes_file(text, "nodes")) {
      all += fmt::format("{} {} {};", node.name, node.declared.slots, join(node.declared.properties, ","));
    }
    return all;
  };
  for (const char* text :
       {"n1 np=2 a-b\nn[08-09]\n", "\uFEFFn1\tNP=2\u00A0a\u2013b # x\r\n\r\nn[08-09]", "n1 np=2 a-b\rn08\rn09\r"}) {
    CHECK(summary(text) == "n1 2 a-b;n08 1 ;n09 1 ;");
  }
  CHECK_THROWS_WITH(summary("n1\nn2 np="), Contains("nodes:2: np"));
  CHECK_THROWS_WITH(summary("n1\nN1"), Contains("nodes:2") && Contains("twice"));
  CHECK_THROWS_WITH(summary(std::string("\xFF\xFEn\0", 4)), Contains("UTF-16"));
}

TEST_CASE("a rewritten nodes file declares the new nodes and keeps its comments") {
  const std::string original = "# top\r\nn[1-3] np=2 a # range\r\n\r\nn4   num_node_boards=1 \\\r\n b\r\nn5 # last";
  for (unsigned seed = 0; seed < 200; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    std::vector<NodeEntry> nodes = parse_nodes_file(original, "nodes");
    REQUIRE(rewrite_nodes_file(original, nodes) == original);
    std::erase_if(nodes, [&](const NodeEntry& /*node*/) { return dice.chance(0.2); });
    for (NodeEntry& node : nodes) node.declared.slots += dice.between(0, 1);
    if (dice.chance(0.5)) nodes.push_back({"new", {4, 1, {"x"}}});

    const std::string text = rewrite_nodes_file(original, nodes);
    const std::vector<NodeEntry> read = parse_nodes_file(text, "nodes");
    REQUIRE(names_of(read) == names_of(nodes));
    REQUIRE(std::ranges::equal(read, nodes, {}, &NodeEntry::declared, &NodeEntry::declared));
    REQUIRE_THAT(text, Contains("# top") && Contains("# range") && Contains("# last"));
  }
}

TEST_CASE("qmgr commands may be abbreviated, joined and continued") {
  const auto commands = parse_qmgr("s n a,b properties+=x,y, \\\n np = 4; p s # done\nu q long max_running", "input");
  REQUIRE(commands.size() == 3);
  CHECK(commands[0].names == Names{"a", "b"});
  CHECK(commands[0].changes.at(0).op == QmgrChange::Operator::add);
  CHECK(commands[0].changes.at(0).value == "x,y");
  CHECK(commands[0].changes.at(1).value == "4");
  CHECK(commands[1].object == QmgrCommand::Object::server);
  CHECK(commands[2].line == 3);
  CHECK_THROWS_WITH(parse_qmgr("l s\nset node n1 note = 'open", "input"),
                    Contains("input:2:25") && Contains("quotation"));
}

TEST_CASE("maui.cfg becomes a policy") {
  const MauiFile file = parse_maui(
      "nodesetpolicy oneof\nNODESETLIST a b\nNODESETDELAY 1:00\nLOGLEVEL 3\n"
      "NODECFG[N1] SPEED=0.5 FEATURES=a:b\nNODEMAXLOAD 2\n",
      "maui.cfg");
  CHECK(file.policy.sets.by == SetChoice::By::label);
  CHECK(file.policy.sets.lapses_after == Seconds{60});
  CHECK(file.policy.nodes.at("n1").properties == Names{"a", "b"});
  CHECK(file.unsupported == Names{"maui.cfg:6: NODEMAXLOAD is not supported, and has no effect"});
  CHECK_THROWS_WITH(parse_maui("\nNODESETPOLICI ONEOF", "maui.cfg"),
                    Contains("maui.cfg:2") && Contains("NODESETPOLICY"));
  CHECK_THROWS_WITH(parse_maui("NODECFG[n1] SPEED=101", "maui.cfg"), Contains("between 0.01 and 100"));
}

TEST_CASE("damaged text is accepted or refused, and nothing else happens") {
  using Parser = std::function<void(const std::string&)>;
  const std::vector<std::pair<std::string, Parser>> parsers{
      {"2:ppn=4:ib+n1:gpus=1:!(a|b)&c", [](auto& text) { parse_node_request(text); }},
      {"all.q@@big,*@n[12]", [](auto& text) { parse_queue_list(text); }},
      {"1-10:2%3", [](auto& text) { parse_array(text); }},
      {"a=1,b='x,y',c", [](auto& text) { parse_assignments(text); }},
      {"202701021200.30", [](auto& text) { parse_date_time(text, {}); }},
      {"n[1-3] np=2 a # c\nn4 gpus=1\n", [](auto& text) { rewrite_nodes_file(text, parse_nodes_file(text, "f")); }},
      {"s n a,b p += \"x,y\"; l s\n", [](auto& text) { parse_qmgr(text, "f"); }},
      {"NODECFG[n1] GRES=a:2 SPEED=2\nUSERCFG[x] MAXJOB=1,2\n", [](auto& text) { parse_maui(text, "f"); }},
      {"4,[n1=2], [@g=3]", [](auto& text) { parse_overridden(text); }},
      {"gpu g INT <= YES YES 0 0\n", [](auto& text) { parse_complexes(text, "f"); }},
      {"{\nname a\nlimit users {*} to slots=3\n}\n", [](auto& text) { parse_quota_sets(text, "f"); }},
      {"mon-fri=6-20=off", [](auto& text) { parse_calendar_periods(text, false); }},
      {"striding:2:4:0,1", [](auto& text) { parse_core_pattern(text); }},
      {"#PBS -l a,\\\n b\n", [](auto& text) {
         find_directives(text, {"#PBS", true});
       }}};
  Dice dice(7);
  for (const auto& [sound, parse] : parsers) {
    REQUIRE_NOTHROW(parse(sound));
    for (int round = 0; round < 2000; ++round) {
      const std::string text = dice.damage(sound);
      INFO(text);
      try {
        parse(text);
      } catch (const Refusal& refusal) {
        REQUIRE_FALSE(std::string_view(refusal.what()).empty());
      }
    }
  }
}

}  // namespace oneq::testing
