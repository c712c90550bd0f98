// Arbitrary frames on several connections, as a broken or hostile client might send them.
#include <sys/mman.h>

#include "ibtwin/server/session.hpp"
#include "ibtwin/server/simulation.hpp"
#include "input.hpp"

namespace {

using namespace ibtwin;
using server::Descriptor;

struct Client {
  explicit Client(server::Sessions& sessions) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data());
    near = Descriptor(ends[0]);
    far = Descriptor(ends[1]);
    session.emplace(sessions, *far);
  }

  Descriptor near;
  Descriptor far;
  std::optional<server::Session> session;
};

void send_from(Input& input, const Client& client, bool is_framed, bool is_attached) {
  const protocol::Request request{.verb = protocol::Verb{input.byte() % 16U},
                                  .host = input.byte() % 4U,
                                  .index = input.byte() % 2U,
                                  .no_wait = input.byte() % 2U,
                                  .slot = input.byte() % 17U};
  const server::Bytes start = is_framed ? server::bytes_of(request) : server::Bytes();
  const server::Bytes payload = input.bytes(input.byte() * (is_attached ? 16 : 2));
  const Descriptor memfd(is_attached ? memfd_create("input", 0) : -1);
  if (memfd && write(*memfd, payload.data(), payload.size()) < 0) return;
  server::send_frame(*client.near, {start, memfd ? server::Bytes() : payload}, *memfd);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  server::Simulation simulation(two_hosts());
  simulation.start_manager();
  // No tree can be written there, which keeps a run quick and tries that failure as well.
  server::Sessions sessions(simulation.kernel, "/dev/null/trees");
  std::array<std::optional<Client>, 4> clients;
  for (Input input(data, size); !input.empty();) {
    const std::uint8_t choice = input.byte();
    std::optional<Client>& client = clients[choice % clients.size()];
    if (!client) client.emplace(sessions);
    if ((choice & 0xf0U) == 0xf0) {
      client->near = Descriptor();  // Noticed at another client's next frame.
      continue;
    }
    send_from(input, *client, (choice & 4U) == 0, (choice & 8U) != 0);
    if (!client->session->serve()) client.reset();
    // Bounded as the server's turns are, since a client may ask for retries without end.
    simulation.fabric.run_until(simulation.fabric.clock().now() + input.pause(), 1000);
  }
  return 0;
}
