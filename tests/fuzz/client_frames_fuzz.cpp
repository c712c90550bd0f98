// Arbitrary frames and shared memory on several connections, as a broken client might leave them.
#include <rdma/ib_user_mad.h>
#include <sys/mman.h>

#include "input.hpp"
#include "sim/simulation/simulation.hpp"
#include "sim/transport/session.hpp"

namespace {

using namespace ibtwin;
using os::Descriptor;
using protocol::Channel;

struct Unmap {
  void operator()(Channel* channel) const { munmap(channel, sizeof(Channel)); }
};

struct Client {
  explicit Client(transport::Sessions& sessions) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data());
    near = Descriptor(ends[0]);
    far = Descriptor(ends[1]);
    session.emplace(sessions, *far);
  }

  /// The first packet with a memfd of the right size is the reply to open_device.
  void receive() {
    transport::Frame frame;
    if (frame.receive(*near) != transport::Frame::Outcome::received || channel) return;
    if (lseek(*frame.attached(), 0, SEEK_END) != sizeof(Channel)) return;
    void* memory =
        mmap(nullptr, sizeof(Channel), PROT_READ | PROT_WRITE, MAP_SHARED, *frame.attached(), 0);
    if (memory != MAP_FAILED) channel.reset(static_cast<Channel*>(memory));
  }

  Descriptor near;
  Descriptor far;
  std::optional<transport::Session> session;
  std::unique_ptr<Channel, Unmap> channel;
};

/// Hosts, and the requests of ioctls.
constexpr std::array<std::uint32_t, 8> numbers{0,
                                               1,
                                               2,
                                               3,
                                               IB_USER_MAD_ENABLE_PKEY,
                                               IB_USER_MAD_REGISTER_AGENT,
                                               IB_USER_MAD_REGISTER_AGENT2,
                                               IB_USER_MAD_UNREGISTER_AGENT};

void send_from(Input& input, const Client& client, bool is_framed, bool is_attached) {
  const protocol::Request request{.opcode = protocol::Opcode{input.byte() % 15U},
                                  .number = numbers[input.byte() % numbers.size()],
                                  .answer = input.byte() % 17U};
  const transport::Bytes start = is_framed ? transport::bytes_of(request) : transport::Bytes();
  const protocol::Open open{
      .kind = input.byte() % 3U, .index = input.byte() % 2U, .may_sleep = input.byte() % 2U};
  const transport::Bytes payload = request.opcode == protocol::Opcode::open_device
                                       ? transport::bytes_of(open)
                                       : input.bytes(input.byte() * (is_attached ? 16 : 2));
  const Descriptor memfd(is_attached ? memfd_create("input", 0) : -1);
  if (memfd && write(*memfd, payload.data(), payload.size()) < 0) return;
  static_cast<void>(
      transport::send_frame(*client.near, {start, memfd ? transport::Bytes() : payload}, *memfd));
}

void submit(Input& input, Channel& channel) {
  protocol::Slot& slot = channel.writes[channel.writes_posted++];
  slot.size = input.byte() * 2U;
  std::ranges::copy(input.bytes(std::min<std::size_t>(slot.size, slot.bytes.size())),
                    slot.bytes.begin());
}

/// One byte picks among the counters, which come first, or says that two more give the place.
void scribble(Input& input, Channel& channel) {
  const std::span memory(reinterpret_cast<std::uint8_t*>(&channel), sizeof channel);
  std::size_t place = input.byte() * sizeof(std::uint32_t);
  if (place >= offsetof(Channel, answers)) {
    place = input.byte();
    place = (place << 8U | input.byte()) % (memory.size() - 8);
  }
  std::ranges::copy(input.bytes(input.byte() % 8U), &memory[place]);
}

enum class Step : std::uint8_t { submit = 9, scribble, receive, spin, sleep, fault, close };

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  simulation::Simulation simulation(two_hosts());
  simulation.start_manager();
  // No tree can be written there, which keeps a run quick and tries that failure as well.
  transport::Sessions sessions(simulation.kernel, simulation.names, "/dev/null/trees");
  std::array<std::optional<Client>, 4> clients;
  for (Input input(data, size); !input.empty();) {
    const std::uint8_t choice = input.byte();
    std::optional<Client>& client = clients[choice % clients.size()];
    if (!client) client.emplace(sessions);
    switch (static_cast<Step>(choice >> 4U)) {
      case Step::submit:
        if (client->channel) submit(input, *client->channel);
        break;
      case Step::scribble:
        if (client->channel) scribble(input, *client->channel);
        break;
      case Step::receive: client->receive(); break;
      case Step::spin: sessions.catch_up(); break;
      case Step::sleep: sessions.send_wakeups(); break;
      case Step::fault:
        simulation.kernel.call_faults().add(
            0, {.call = static_cast<host::Call>(input.byte() % 5U), .error = EIO, .remaining = 1});
        break;
      case Step::close: client->near = Descriptor(); break;  // Noticed at another's next frame.
      default:
        send_from(input, *client, (choice & 4U) == 0, (choice & 8U) != 0);
        if (!client->session->serve()) client.reset();
        // Bounded as the server's turns are, since a client may ask for retries without end.
        simulation.fabric.run_until(simulation.fabric.clock().now() + input.pause(), 1000);
    }
  }
  return 0;
}
