// spin_watch COUNT: makes up to that many round trips, and ends as soon as the server announces in
// the file's channel that it spins.
#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>

#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "umad_shim/protocol/channel.hpp"

namespace {

using ibtwin::protocol::Channel;

const Channel* find_channel() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("ibtwin-channel") == std::string::npos) continue;
    const auto address = std::stoull(line, nullptr, 16);
    return reinterpret_cast<const Channel*>(address);  // NOLINT(*-int-to-ptr)
  }
  return nullptr;
}

bool round_trip(int fd, std::uint64_t tid) {
  std::vector<std::uint8_t> buffer(umad_size() + sizeof(umad_smp));
  *static_cast<umad_smp*>(umad_get_mad(buffer.data())) = {
      .base_version = 1,
      .mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
      .class_version = 1,
      .method = UMAD_METHOD_GET,
      .hop_cnt = 1,
      .tid = htobe64(tid),
      .attr_id = htobe16(UMAD_SM_ATTR_NODE_INFO),
      .dr_slid = 0xffff,
      .dr_dlid = 0xffff,
      .initial_path = {0, 1}};
  umad_set_addr(buffer.data(), 0xffff, 0, 0, 0);
  int size = sizeof(umad_smp);
  return umad_send(fd, 0, buffer.data(), size, 60'000, 0) == 0 &&
         umad_recv(fd, buffer.data(), &size, -1) == 0 && umad_status(buffer.data()) == 0;
}

}  // namespace

int main(int count, char** words) {
  const int fd = umad_open_port(nullptr, 0);
  const Channel* channel = find_channel();
  if (count != 2 || channel == nullptr ||
      umad_register(fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, nullptr) != 0) {
    return 1;
  }
  const std::uint64_t last = std::strtoull(words[1], nullptr, 10);
  bool spins = false;
  for (std::uint64_t tid = 1; tid <= last && !spins; ++tid) {
    if (!round_trip(fd, tid)) return 1;
    spins = channel->server_cpu != ibtwin::protocol::no_cpu;
  }
  std::cout << (spins ? "spinning\n" : "never spinning\n");
}
