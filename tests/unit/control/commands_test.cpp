// Commands in random orders with plausible and implausible words.
#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <sstream>

#include "sim/control/command.hpp"
#include "sim/os/private_directory.hpp"
#include "sim/twin/load_topology.hpp"
#include "sim/twin/twin.hpp"

namespace ibtwin::control {
namespace {

using nlohmann::json;

/// N is a node, P a port, Q a port as ibsim writes it, and # a small number.
constexpr std::array reversible{
    "unplug P",
    "plug P",
    "flap P --period 0.#1",
    "flap P --count #",
    "degrade P --width 1",
    "repair P",
    "power-off N",
    "power-on N",
    "reboot N",
    "remove-adapter N",
    "insert-adapter N",
    "duplicate-guid N N",
    "set-guid N #",
    "drop --link P --probability 0.#",
    "delay 0.# --node N",
    "duplicate --node N",
    "reorder",
    "silence N",
    "respond busy --node N",
    "omit N --class performance",
    "patch N PortInfo LinkState # --count #",
    "slow-firmware N 0.0# --queue #",
    "take-over N",
    "hold --node N",
    "release",
    "discard",
    "ask-firmware",
    "answer --data 0#",
    "set-counter P symbol_error #",
    "grow-counter P port_xmit_wait #",
    "traffic P P #e6",
    "link-errors P #0",
    "fail-file N state EIO",
    "set-file N fw_ver #",
    "degrade-pcie N --width #",
    "no-pma-text N",
    "set-port-guid P 0x9#",
    "fail-call N open EIO --count #",
    "drop --node N --attribute PortInfo --method Set --count #",
    "Error Q #0",
    "undo #",
    "undo 1#",
    "advance 0.#",
    "route P P",
    "node N",
    "table N",
    "links",
    "wait",
    "recap",
    "agent-open P 0x20 -- Get",
    "agent-send # 0120010100000000000000000000000#0011000000000000000000000000000000000000 --lid # "
    "--timeout-ms 50",
    "agent-receive #"};
constexpr std::array lasting{"add-node new#",
                             "add-node new# --type switch --ports 4",
                             "connect P P",
                             "disconnect P",
                             "remove-node N",
                             "set-lid P #",
                             "clear-port P",
                             "Link Q Q",
                             "Unlink Q",
                             "Clear N",
                             "set-adapter N --vfs # --firmware 1.2.#",
                             "set-adapter N --numa-node # --device-name mlx5_#",
                             "set-vf N 0 --state down"};

std::string random_command(std::mt19937& random, bool may_last) {
  constexpr std::array nodes{"h1",    "h2",     "h3",     "h12",  "leaf1",
                             "leaf4", "spine1", "spine2", "new1", "new2"};
  std::istringstream pattern(may_last && random() % 4 == 0
                                 ? lasting[random() % lasting.size()]
                                 : reversible[random() % reversible.size()]);
  std::string line;
  for (std::string word; pattern >> word; line += word + " ") {
    const std::string node = nodes[random() % nodes.size()];
    const unsigned port = random() % 2 == 0 ? 1 : random() % 9;
    if (word == "N") word = node;
    if (word == "P") word = fmt::format("{}:{}", node, port);
    if (word == "Q") word = fmt::format("{}[{}]", node, port);
    std::ranges::replace(word, '#', static_cast<char>('0' + random() % 10));
  }
  return line;
}

class Session {
 public:
  explicit Session(const std::string& topology, std::optional<std::uint64_t> seed = {},
                   twin::Sm sm = twin::Sm::builtin)
      : twin(twin::load_topology({.name = topology}),
             {.sm = sm, .seed = seed, .pace = Pace::manual}) {}

  json say(const std::string& line) {
    std::istringstream words(line);
    const json request{
        {"words", std::vector<std::string>(std::istream_iterator<std::string>(words), {})}};
    return json::parse(twin.respond(request.dump()));
  }

  /// Gives how many were accepted.
  unsigned play(unsigned seed, bool may_last, unsigned steps) {
    std::mt19937 random(seed);
    unsigned accepted = 0;
    while (steps-- > 0) accepted += say(random_command(random, may_last)).contains("error") ? 0 : 1;
    return accepted;
  }

  std::string save() {
    std::string path = directory_.path() / "saved.json";
    EXPECT_EQ(say("snapshot " + path).value("error", ""), "");
    return path;
  }

  std::string whole_state() { return (std::stringstream() << std::ifstream(save()).rdbuf()).str(); }

  twin::Twin twin;

 private:
  os::PrivateDirectory directory_;
};

TEST(Commands, UndoingEverythingGivesTheFabricBack) {
  for (unsigned seed = 0; seed < 15; ++seed) {
    Session session("two-level", seed);
    const json before{session.say("links"), session.say("nodes")};
    EXPECT_GT(session.play(seed, false, 300), 100U);
    session.say("undo all");
    EXPECT_EQ((json{session.say("links"), session.say("nodes")}), before) << "seed " << seed;
    EXPECT_EQ(session.say("reachable h3 h12")["text"], "yes\n") << "seed " << seed;
  }
}

TEST(Commands, TheManagerSettlesAfterAnyRecabling) {
  for (unsigned seed = 0; seed < 15; ++seed) {
    Session session("two-level", seed);
    EXPECT_GT(session.play(seed, true, 300), 100U);
    session.say("undo all");
    EXPECT_EQ(session.say("wait")["text"], "") << "seed " << seed;
  }
}

// It runs without a manager, whose memory of LIDs and whose traps are no part of a snapshot.
TEST(Commands, ASnapshotChangesNothingAboutWhatUndoingGives) {
  Session routed("two-level");
  for (unsigned seed = 0; seed < 15; ++seed) {
    SCOPED_TRACE(seed);
    Session original(routed.save(), seed, twin::Sm::none);
    original.play(seed, true, 120);
    Session restored(original.save(), {}, twin::Sm::none);
    EXPECT_GT(restored.say("status")["result"]["faults"], 5);
    EXPECT_EQ(restored.whole_state(), original.whole_state());
    for (Session* each : {&original, &restored}) EXPECT_EQ(each->say("undo all")["ok"], true);
    EXPECT_EQ(restored.whole_state(), original.whole_state());
  }
}

TEST(Commands, OneThatFailsHasChangedNothing) {
  for (unsigned seed = 0; seed < 2; ++seed) {
    Session session("two-level", seed);
    std::mt19937 random(seed);
    unsigned failures = 0;
    std::string before = session.whole_state();
    for (int step = 0; step < 80; ++step) {
      const std::string line = random_command(random, true);
      const bool has_failed = session.say(line).contains("error");
      std::string after = session.whole_state();
      EXPECT_TRUE(!has_failed || after == before) << "seed " << seed << ": " << line;
      failures += has_failed ? 1 : 0;
      before = std::move(after);
    }
    EXPECT_GT(failures, 10U);
  }
}

}  // namespace
}  // namespace ibtwin::control
