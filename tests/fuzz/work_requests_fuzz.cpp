// Arbitrary bytes in the queues of two connected QPs, over a link that loses and repeats. Nothing
// outside the one registered region of each may be touched.
#include <cstdlib>
#include <tuple>

#include "input.hpp"
#include "tests/unit/support/verbs_program.hpp"

namespace {

using ibtwin::test::VerbsProgram;

constexpr std::uint64_t region_start = 1024;
constexpr std::uint64_t region_size = 4096;

/// Leaves it with one small region, a window and an address handle.
void prepare_for_work(VerbsProgram& program, const VerbsProgram& peer) {
  program.must(IB_USER_VERBS_CMD_DEREG_MR, ib_uverbs_dereg_mr{});
  program.key = program.register_memory(region_start, region_size, VerbsProgram::all_rights);
  program.must(IB_USER_VERBS_CMD_ALLOC_MW, ib_uverbs_alloc_mw{.mw_type = 2});
  program.must(IB_USER_VERBS_CMD_CREATE_AH,
               ib_uverbs_create_ah{.attr = {.dlid = peer.lid(), .port_num = 1}});
  program.connect(VerbsProgram::settings_for(peer));
}

/// Nearly valid, since a fuzzer would take long to guess keys and addresses.
void post_work_from(Input& input, VerbsProgram& program, const VerbsProgram& peer) {
  namespace verbs = ibtwin::host::verbs;
  const auto offset = [&] { return std::uint64_t{24} * input.byte(); };
  const auto key_near = [&](std::uint32_t key) { return key + input.byte() / 128 * 0x100; };
  verbs::SendEntry entry{.opcode = verbs::Opcode{input.byte() % 11U},
                         .flags = input.byte() % 8U,
                         .trailer = key_near(peer.key)};
  if (entry.opcode == verbs::Opcode::bind_window) {
    entry.binding = {VerbsProgram::address(offset()),
                     offset(),
                     program.key,
                     program.key + 0x100,
                     0,
                     input.byte()};
  } else if (entry.opcode == verbs::Opcode::send) {
    entry.datagram = {.qp = peer.number, .q_key = VerbsProgram::q_key, .address_handle = 1};
  } else {
    // An RDMA request has its key where an atomic has its first operand.
    entry.atomic = {VerbsProgram::address(offset()), key_near(peer.key), 0, key_near(peer.key)};
  }
  std::vector<verbs::Buffer> buffers(input.byte() % 3);
  for (verbs::Buffer& buffer : buffers) buffer = program.buffer(offset(), offset());
  if (input.byte() % 2 == 0) program.post_receive(0, buffers);
  std::ignore = program.post(entry, buffers);
}

void scribble_from(Input& input, VerbsProgram& program) {
  auto block = std::next(program.client.blocks.begin(), input.byte() % 3);
  const std::size_t offset = (input.byte() * 256U + input.byte()) % block->second.size();
  const auto bytes =
      input.bytes(std::min<std::size_t>(input.byte(), block->second.size() - offset));
  std::ranges::copy(bytes, &block->second[offset]);
  std::ignore = program.call(IB_USER_VERBS_CMD_POST_SEND, ib_uverbs_post_send{});
}

void check_bounds(const ibtwin::test::FlatMemory& memory) {
  if (memory.lowest < VerbsProgram::address(region_start) ||
      memory.highest > VerbsProgram::address(region_start + region_size)) {
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ibtwin;
  Input input(data, size);
  simulation::Simulation simulation(two_hosts());
  simulation.start_manager();
  simulation.fabric.run_for(std::chrono::seconds(1));
  const std::uint8_t setup = input.byte();
  const test::QpOptions options{.type = static_cast<std::uint8_t>(2 + setup % 3),
                                .has_srq = setup / 4 % 2 == 1};
  VerbsProgram one(simulation, "a", options);
  VerbsProgram other(simulation, "b", options);
  prepare_for_work(one, other);
  prepare_for_work(other, one);
  if (setup >= 0x80) {
    simulation.fabric.faults().add(1,
                                   {.action = static_cast<fabric::MadFault::Action>(setup / 8 % 4),
                                    .meets = fabric::Traffic::data,
                                    .probability = 0.3,
                                    .delay = std::chrono::milliseconds(3)});
  }

  // Once a queue has been scribbled on, the stand-in can no longer post to it.
  for (bool has_scribbled = false; !input.empty();) {
    const std::uint8_t choice = input.byte();
    VerbsProgram& program = choice % 2 == 0 ? one : other;
    has_scribbled = has_scribbled || choice >= 0xe0;
    if (has_scribbled) {
      scribble_from(input, program);
    } else {
      post_work_from(input, program, choice % 2 == 0 ? other : one);
    }
    simulation.fabric.run_for(std::chrono::milliseconds(choice / 2 % 8));
  }
  check_bounds(*one.client.memory);
  check_bounds(*other.client.memory);
  return 0;
}
