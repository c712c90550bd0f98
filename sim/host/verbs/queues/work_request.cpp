#include "sim/host/verbs/queues/work_request.hpp"

#include <cstring>

namespace ibtwin::host::verbs {
namespace {

static_assert(sizeof(SendEntry) == 56 && sizeof(DataHeader) == 24 && sizeof(Buffer) == 16);

template <class T>
T copy_from(Bytes slot, std::size_t offset) {
  T value;
  std::memcpy(&value, &slot[offset], sizeof value);
  return value;
}

// The header's own total is not used, since rdma-core 44's ibv_wr_set_sge_list miscounts it.
template <class Request>
void decode_buffers(Bytes data, std::uint32_t count, Request& request) {
  request.is_intact = count <= data.size() / sizeof(Buffer);
  if (!request.is_intact) return;
  for (std::uint32_t index = 0; index < count; ++index) {
    request.buffers.push_back(copy_from<Buffer>(data, index * sizeof(Buffer)));
    request.length += request.buffers.back().length;
  }
}

}  // namespace

void decode(Bytes slot, SendRequest& request) {
  request.entry = copy_from<SendEntry>(slot, 0);
  const auto header = copy_from<DataHeader>(slot, send_data_offset);
  const Bytes data = slot.subspan(send_entry_size);
  // ibv_wr_set_inline_data does not set the flag, and leaves the count at 0.
  if ((request.entry.flags & send_flag::inline_data) == 0 && header.buffer_count > 0) {
    return decode_buffers(data, header.buffer_count, request);
  }
  request.is_intact = header.length <= data.size();
  if (!request.is_intact) return;
  request.inline_data.assign(data.begin(), data.begin() + header.length);
  request.length = header.length;
}

void decode(Bytes slot, ReceiveRequest& request) {
  request.id = copy_from<std::uint64_t>(slot, 0);
  decode_buffers(slot.subspan(receive_entry_size),
                 copy_from<DataHeader>(slot, receive_data_offset).buffer_count, request);
}

}  // namespace ibtwin::host::verbs
