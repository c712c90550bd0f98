// Finding the simulator, and asking it one thing at a time.
#pragma once

#include <array>
#include <climits>
#include <span>

#include "libc.hpp"
#include "umad_shim/protocol/protocol.hpp"
#include "umad_shim/protocol/status.hpp"

namespace shim {

namespace protocol = ibtwin::protocol;
using PathBuffer = std::array<char, PATH_MAX>;

/// This process's place in the fabric.
struct Home {
  std::uint32_t host = 0;
  const protocol::Status* status = nullptr;
  PathBuffer socket{};
  /// The directory that stands for /.
  PathBuffer tree{};
};

enum class Quiet : bool { no, yes };

/// Asks the simulator once. Null if there is none, or it does not know the host.
const Home* find_home(Quiet quiet = Quiet::no);

/// A connection on which the request has gone out, with this process's host filled in.
Owned start(protocol::Opcode opcode, const void* payload, std::size_t size);

long send_frame(int socket, const protocol::Request& request, const void* payload, std::size_t size,
                int attached = -1);

/// Waits for a Reply, and gives the size of its text or its error.
long receive_reply(int socket, std::span<char> text = {}, Owned* attached = nullptr, int flags = 0);

/// Makes no system call.
bool has_server_ended();
bool has_hung_up(int socket);

/// Says once that the simulator has gone.
void report_loss();

}  // namespace shim
