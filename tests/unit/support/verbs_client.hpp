// Stands in for the process behind a uverbs file. The fuzz targets use it too.
#pragma once

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <vector>

#include "sim/host/verbs/client.hpp"

namespace ibtwin::test {

/// An address is an index into `bytes`, plus `base`.
struct FlatMemory final : host::verbs::ProcessMemory {
  static constexpr std::uint64_t base = 0x10000;

  explicit FlatMemory(std::size_t size) : bytes(size) {}

  bool read(std::uint64_t address, host::verbs::WritableBytes into) override {
    if (!has(address, into.size())) return false;
    std::copy_n(&bytes[address - base], into.size(), into.begin());
    return true;
  }
  bool write(std::uint64_t address, host::Bytes from) override {
    if (!has(address, from.size())) return false;
    std::ranges::copy(from, &bytes[address - base]);
    ++writes;
    return true;
  }
  bool has(std::uint64_t address, std::size_t size) {
    lowest = std::min(lowest, address);
    highest = std::max(highest, address + size);
    return address >= base && size <= bytes.size() && address - base <= bytes.size() - size;
  }

  std::vector<std::uint8_t> bytes;
  unsigned writes = 0;
  /// Of all that has been asked for.
  std::uint64_t lowest = UINT64_MAX;
  std::uint64_t highest = 0;
};

using EventList = std::deque<std::vector<std::uint8_t>>;

class ListChannel final : public host::verbs::EventChannel {
 public:
  ListChannel(std::int32_t id, EventList& events) : id_(id), events_(events) {}

  [[nodiscard]] std::int32_t id() const override { return id_; }
  bool push(host::Bytes event) override {
    events_.emplace_back(event.begin(), event.end());
    return true;
  }
  std::uint32_t withdraw(std::uint64_t subject, std::size_t /*event_size*/) override {
    return std::erase_if(events_, [&](const auto& event) {
      return std::memcmp(event.data(), &subject, sizeof subject) == 0;
    });
  }
  [[nodiscard]] bool is_closed() const override { return false; }

 private:
  std::int32_t id_;
  EventList& events_;
};

/// A descriptor is the index of a list of events.
struct VerbsClient final : host::verbs::Client {
  explicit VerbsClient(std::size_t memory_size)
      : memory(std::make_shared<FlatMemory>(memory_size)) {}

  std::optional<Block> allocate(std::uint32_t size) override {
    if (size > 1U << 20U) return std::nullopt;
    const std::uint64_t offset = ++blocks_made;
    std::vector<std::uint8_t>& block = blocks[offset];
    block.resize(size);
    return Block{.data = block.data(), .offset = offset, .size = size};
  }
  void release(const Block& block) override { blocks.erase(block.offset); }
  void allow_doorbell(std::uint32_t qp_handle, bool is_allowed) override {
    doorbells[qp_handle] = is_allowed;
  }
  std::shared_ptr<host::verbs::ProcessMemory> memory_behind(int /*descriptor*/) override {
    return memory;
  }
  std::unique_ptr<host::verbs::EventChannel> channel_behind(int descriptor) override {
    return std::make_unique<ListChannel>(descriptor, events[descriptor]);
  }

  std::shared_ptr<FlatMemory> memory;
  std::map<std::uint64_t, std::vector<std::uint8_t>> blocks;
  std::uint64_t blocks_made = 0;
  std::map<std::uint32_t, bool> doorbells;
  std::map<int, EventList> events;
};

}  // namespace ibtwin::test
