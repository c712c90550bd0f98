// The kernel's own questions to the subnet administrator: Linux's ib_sa.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "sim/fabric/callback_timer.hpp"
#include "sim/host/mad/umad_file.hpp"
#include "sim/wire/sa_records.hpp"

namespace ibtwin::host::cm {

/// The entry of a port's P_Key table for that partition. Full membership is preferred.
std::optional<std::uint16_t> find_p_key(const fabric::Port& port, PKey key);

struct SaRequest {
  wire::Method method = wire::Method::get;
  wire::sa::Layout layout;
  wire::sa::Record record;
  std::uint64_t component_mask = 0;
  /// Linux divides it among the tries.
  std::uint32_t timeout_ms = 0;

  /// Tells the SA to heed the components that start at these bits of the record.
  void select(std::initializer_list<unsigned> bits);
};

struct SaAnswer {
  /// ETIMEDOUT, or EINVAL for any status of the SA's.
  std::errc error = ok;
  wire::Status status = wire::Status::ok;
  wire::sa::Record record;
  std::uint64_t tid = 0;
};

class SaClient final : private DeviceFile::Reader {
 public:
  using Handler = std::function<void(const SaAnswer&)>;
  /// The handler is called only if this is still held.
  using Pending = std::shared_ptr<Handler>;

  SaClient(Kernel& kernel, const DevicePort& port);

  /// Null if the port knows of no SM. The handler is never called from within this.
  [[nodiscard]] Pending ask(const SaRequest& request, Handler handler);

 private:
  void on_message() override { timer_.start_soon(); }
  [[nodiscard]] std::size_t unread() const override { return 0; }
  void take_answers();

  Kernel& kernel_;
  fabric::PortId port_;
  fabric::CallbackTimer timer_;
  UmadFile file_;
  std::uint32_t agent_ = 0;
  /// By the lower half of the TID.
  std::unordered_map<std::uint32_t, std::weak_ptr<Handler>> waiting_;
};

}  // namespace ibtwin::host::cm
