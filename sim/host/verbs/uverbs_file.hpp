// An open /dev/infiniband/uverbsN, with the ABI of Linux's rxe driver.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "sim/host/device_file.hpp"
#include "sim/host/verbs/client.hpp"

namespace ibtwin::host::verbs {

struct Command;
struct Resources;
class Call;

/// The functions of libibverbs that reach the device, and so can be made to fail.
std::vector<std::string_view> verb_names();

class UverbsFile final : public DeviceFile {
 public:
  /// The client must outlive it.
  UverbsFile(Kernel& kernel, const topology::Device& device, Client& client, Process opener);
  ~UverbsFile() override;

  [[nodiscard]] const topology::Device* device() const override;
  [[nodiscard]] SizeLimits limits() const override;
  /// See commands/call.hpp for the reply.
  std::errc write(FileCall& call) override;
  void on_removal() override;

  /// A POST_SEND for which the program has not waited.
  void ring_doorbell(std::uint32_t qp_handle);

 private:
  void run(const Command& command, Call& call);
  void take_back_sends(const Call& call);

  Kernel& kernel_;
  std::unique_ptr<Resources> resources_;
};

}  // namespace ibtwin::host::verbs
