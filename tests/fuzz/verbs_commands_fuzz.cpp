// Arbitrary uverbs commands and netlink requests, from a program that has a connected QP.
#include <tuple>

#include "input.hpp"
#include "sim/host/netlink_file.hpp"
#include "tests/unit/support/verbs_program.hpp"

namespace {

/// The header fits the body, since nearly all inputs would otherwise end at its check.
std::vector<std::uint8_t> uverbs_command_from(Input& input) {
  const std::uint8_t number = input.byte();
  const std::uint16_t room = input.byte();
  const std::uint16_t words = input.byte() % 16;
  const bool is_extended = number >= 0x80;
  const ib_uverbs_cmd_hdr header{
      .command = (number % 64U) | (is_extended ? IB_USER_VERBS_CMD_FLAG_EXTENDED : 0),
      .in_words = static_cast<std::uint16_t>(is_extended ? words : 2 * words + 2),
      .out_words = room};
  const std::size_t start = sizeof header + (is_extended ? sizeof(ib_uverbs_ex_cmd_hdr) : 0);
  std::vector<std::uint8_t> bytes(start + std::size_t{8} * words);
  std::memcpy(bytes.data(), &header, sizeof header);
  std::ranges::copy(input.bytes(bytes.size() - start), bytes.data() + start);
  return bytes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ibtwin;
  simulation::Simulation simulation(two_hosts());
  simulation.start_manager();
  simulation.fabric.run_for(std::chrono::seconds(1));
  test::VerbsProgram program(simulation, "a");
  program.connect(test::VerbsProgram::settings_for(program));
  host::NetlinkFile netlink(simulation.kernel, simulation.hosts.find("b"), nullptr);

  for (Input input(data, size); !input.empty();) {
    const std::uint8_t choice = input.byte();
    const std::vector<std::uint8_t> command =
        choice % 4 < 2 ? uverbs_command_from(input) : std::vector<std::uint8_t>();
    host::FileCall call{.argument = command.empty() ? input.bytes(input.byte()) : command,
                        .descriptor = choice / 64};
    if (choice % 4 == 3) {
      std::ignore = netlink.write(call);
    } else {
      std::ignore = program.file.write(call);
    }
    simulation.fabric.run_for(std::chrono::milliseconds(1));
  }
  return 0;
}
