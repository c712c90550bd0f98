// One command that a program has written to its uverbs file.
#pragma once

#include <algorithm>
#include <cstring>

#include "sim/host/device_file.hpp"
#include "sim/host/verbs/abi.hpp"

namespace ibtwin::host::verbs {

/// Every method throws Refusal for sizes that do not fit, as Linux refuses them.
///
/// The FileCall's reply gets the address that the program gave for its response, as 8 bytes, and
/// then what is to be copied there.
class Call {
 public:
  explicit Call(FileCall& call);

  /// With IB_USER_VERBS_CMD_FLAG_EXTENDED for an extended command.
  [[nodiscard]] std::uint32_t command() const { return command_; }
  [[nodiscard]] int descriptor() const { return call_.descriptor; }

  template <class Request>
  [[nodiscard]] Request request(std::size_t offset = 0) const {
    Request result;
    std::memcpy(&result, body(offset, sizeof result), sizeof result);
    return result;
  }

  /// Must come before the command changes anything, so that respond() cannot fail.
  void need_room(std::size_t size) const;
  /// The provider's part follows libibverbs' own. An extended response is cut to the room given.
  template <class Core, class... Provider>
  void respond(const Core& core, const Provider&... provider) {
    respond_with(bytes_of(core), {bytes_of(provider)...});
  }
  /// For the one command that keeps the address in the provider's part of its request.
  void respond_at(std::uint64_t address, Bytes response);
  /// What an extended response gives as its length.
  [[nodiscard]] std::uint32_t response_length(std::size_t size) const {
    return static_cast<std::uint32_t>(std::min(size, core_room_));
  }

 private:
  [[nodiscard]] bool is_extended() const {
    return (command_ & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0;
  }
  [[nodiscard]] const std::uint8_t* body(std::size_t offset, std::size_t size) const;
  void respond_with(Bytes core, std::initializer_list<Bytes> provider);

  FileCall& call_;
  Bytes body_;
  std::uint32_t command_ = 0;
  std::uint64_t response_address_ = 0;
  std::size_t core_room_ = 0;
  std::size_t provider_room_ = 0;
};

}  // namespace ibtwin::host::verbs
