// Commands in random orders with plausible and implausible words. This is what the sanitizers
// watch.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "sim/twin/load_topology.hpp"
#include "sim/twin/twin.hpp"

namespace ibtwin::control {
namespace {

using nlohmann::json;

json say(twin::Twin& twin, const std::string& line) {
  std::istringstream words(line);
  const json request{
      {"words", std::vector<std::string>(std::istream_iterator<std::string>(words), {})}};
  return json::parse(twin.respond(request.dump()));
}

/// N is a node, P a port and # a small number.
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
    "set-counter P symbol_error #",
    "grow-counter P port_xmit_wait #",
    "traffic P P #e6",
    "link-errors P #0",
    "fail-file N state EIO",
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
constexpr std::array lasting{"add-node new#", "add-node new# --type switch --ports 4",
                             "connect P P", "disconnect P", "remove-node N"};

std::string filled_in(std::string_view pattern, std::mt19937& dice) {
  constexpr std::array nodes{"h1",    "h2",     "h3",     "h12",  "leaf1",
                             "leaf4", "spine1", "spine2", "new1", "new2"};
  std::string line;
  for (const char letter : pattern) {
    if (letter == 'N' || letter == 'P') line += nodes[dice() % nodes.size()];
    if (letter == 'P') line += ":" + std::to_string(dice() % 2 == 0 ? 1 : dice() % 9);
    if (letter == '#') line += std::to_string(dice() % 10);
    if (letter != 'N' && letter != 'P' && letter != '#') line += letter;
  }
  return line;
}

unsigned play(twin::Twin& twin, unsigned seed, bool with_lasting_changes) {
  std::mt19937 dice(seed);
  unsigned accepted = 0;
  for (int step = 0; step < 300; ++step) {
    const bool lasts = with_lasting_changes && dice() % 4 == 0;
    const char* pattern =
        lasts ? lasting[dice() % lasting.size()] : reversible[dice() % reversible.size()];
    if (!say(twin, filled_in(pattern, dice)).contains("error")) ++accepted;
  }
  EXPECT_EQ(say(twin, "undo all").value("error", ""), "");
  return accepted;
}

TEST(Commands, UndoingEverythingGivesTheFabricBack) {
  for (unsigned seed = 0; seed < 15; ++seed) {
    twin::Twin twin(twin::load_topology({.name = "two-level"}),
                    {.seed = seed, .pace = simulation::Pace::manual});
    const json before{say(twin, "links"), say(twin, "nodes")};
    EXPECT_GT(play(twin, seed, false), 100U);
    EXPECT_EQ((json{say(twin, "links"), say(twin, "nodes")}), before) << "seed " << seed;
    EXPECT_EQ(say(twin, "reachable h3 h12")["text"], "yes\n") << "seed " << seed;
  }
}

TEST(Commands, TheManagerSettlesAfterAnyRecabling) {
  for (unsigned seed = 0; seed < 15; ++seed) {
    twin::Twin twin(twin::load_topology({.name = "two-level"}),
                    {.seed = seed, .pace = simulation::Pace::manual});
    EXPECT_GT(play(twin, seed, true), 100U);
    EXPECT_EQ(say(twin, "wait")["text"], "") << "seed " << seed;
  }
}

}  // namespace
}  // namespace ibtwin::control
