#include "sim/host/netlink_file.hpp"

#include <linux/netlink.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>

#include <cstring>
#include <map>

#include "sim/host/cm/abi.hpp"
#include "sim/host/kernel.hpp"
#include "sim/host/sysfs/sysfs_text.hpp"
#include "sim/host/verbs/device_attributes.hpp"

namespace ibtwin::host {
namespace {

using Datagram = std::vector<std::uint8_t>;

constexpr std::size_t max_unread_answers = 1024;

constexpr std::size_t aligned(std::size_t size) { return (size + 3) & ~std::size_t{3}; }

/// The bytes must be enough.
template <class T>
T netlink_value(Bytes bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

/// The attributes of an answer, as they are put together.
class Attributes {
 public:
  template <class Number>
  Attributes& number(std::uint16_t type, std::type_identity_t<Number> value) {
    return add(type, bytes_of(value));
  }
  Attributes& text(std::uint16_t type, const std::string& value) {
    return add(type, {reinterpret_cast<const std::uint8_t*>(value.c_str()), value.size() + 1});
  }
  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  Attributes& add(std::uint16_t type, Bytes value) {
    const nlattr header{.nla_len = static_cast<std::uint16_t>(sizeof(nlattr) + value.size()),
                        .nla_type = type};
    for (const Bytes part : {bytes_of(header), value}) {
      bytes_.insert(bytes_.end(), part.begin(), part.end());
    }
    bytes_.resize(aligned(bytes_.size()));
    return *this;
  }

  Datagram bytes_;
};

/// One message from the program, and its answers.
class Query {
 public:
  Query(Kernel& kernel, HostId host, const nlmsghdr& header, Bytes attributes)
      : kernel_(kernel), host_(host), header_(header) {
    while (attributes.size() >= sizeof(nlattr)) {
      const auto attribute = netlink_value<nlattr>(attributes);
      if (attribute.nla_len < sizeof attribute || attribute.nla_len > attributes.size()) break;
      given_[attribute.nla_type] = attributes.first(attribute.nla_len).subspan(sizeof attribute);
      attributes = attributes.subspan(std::min(aligned(attribute.nla_len), attributes.size()));
    }
  }

  std::vector<Datagram> answer() {
    const std::errc error = run();
    if (error == ok && is_dump()) {
      add(NLMSG_DONE, bytes_of(0));
    } else if (error != ok || (header_.nlmsg_flags & NLM_F_ACK) != 0) {
      add(NLMSG_ERROR, bytes_of(nlmsgerr{.error = -static_cast<int>(error), .msg = header_}));
    }
    return std::move(answers_);
  }

 private:
  /// A device's index is its place among those of its host.
  using Devices = std::map<std::uint32_t, const topology::Device*>;

  std::errc run() {
    if (RDMA_NL_GET_CLIENT(header_.nlmsg_type) != RDMA_NL_NLDEV) return std::errc::invalid_argument;
    switch (RDMA_NL_GET_OP(header_.nlmsg_type)) {
      case RDMA_NLDEV_CMD_GET: return get_devices();
      case RDMA_NLDEV_CMD_PORT_GET: return get_ports();
      case RDMA_NLDEV_CMD_GET_CHARDEV: return get_character_device();
      case RDMA_NLDEV_CMD_SYS_GET:
        add(Attributes()
                .number<std::uint8_t>(RDMA_NLDEV_SYS_ATTR_NETNS_MODE, 1)
                .number<std::uint8_t>(RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, 1));
        return ok;
      default: return std::errc::operation_not_supported;
    }
  }

  std::errc get_devices() {
    namespace node_info = wire::node_info;
    if (!is_dump() && chosen_device() == nullptr) return std::errc::invalid_argument;
    for (const auto& [index, device] : devices()) {
      if (!is_dump() && device != chosen_device()) continue;
      const fabric::Node& node = kernel_.fabric()[device->node];
      const bool has_verbs = verbs::has_verbs(kernel_.fabric(), *device);
      add(naming(index, *device)
              .number<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX,
                                     node.is_switch() ? 0 : node.port_count)
              .number<std::uint64_t>(RDMA_NLDEV_ATTR_CAP_FLAGS,
                                     has_verbs ? verbs::device_capabilities : 0)
              .text(RDMA_NLDEV_ATTR_FW_VERSION, firmware_text(*node.model))
              .number<Guid>(RDMA_NLDEV_ATTR_NODE_GUID, node_guid_of(kernel_.fabric(), *device))
              .number<Guid>(RDMA_NLDEV_ATTR_SYS_IMAGE_GUID,
                            node.info.get(node_info::system_image_guid))
              .number<NodeType>(RDMA_NLDEV_ATTR_DEV_NODE_TYPE, node.type)
              .text(RDMA_NLDEV_ATTR_DEV_PROTOCOL, "ib"));
    }
    return ok;
  }

  std::errc get_ports() {
    const topology::Device* device = chosen_device();
    for (const DevicePort& port : kernel_.ports(host_)) {
      if (port.device != device) continue;
      if (is_dump() || given(RDMA_NLDEV_ATTR_PORT_INDEX) == raw(port.number)) add_port(port);
    }
    return answers_.empty() ? std::errc::invalid_argument : ok;
  }

  void add_port(const DevicePort& port) {
    const ib_uverbs_query_port_resp now = verbs::port_attributes(kernel_.fabric(), port);
    Attributes answer = naming(*given(RDMA_NLDEV_ATTR_DEV_INDEX), *port.device);
    answer.number<std::uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX, raw(port.number))
        .number<std::uint8_t>(RDMA_NLDEV_ATTR_PORT_STATE, now.state)
        .number<std::uint8_t>(RDMA_NLDEV_ATTR_PORT_PHYS_STATE, now.phys_state);
    if (!port.is_ethernet) {
      answer.number<std::uint64_t>(RDMA_NLDEV_ATTR_CAP_FLAGS, now.port_cap_flags)
          .number<std::uint64_t>(RDMA_NLDEV_ATTR_SUBNET_PREFIX,
                                 kernel_.fabric()[port.id].gid(0).prefix)
          .number<std::uint32_t>(RDMA_NLDEV_ATTR_LID, now.lid)
          .number<std::uint32_t>(RDMA_NLDEV_ATTR_SM_LID, now.sm_lid)
          .number<std::uint8_t>(RDMA_NLDEV_ATTR_LMC, now.lmc);
    }
    add(answer);
  }

  std::errc get_character_device() {
    const Bytes type = given_[RDMA_NLDEV_ATTR_CHARDEV_TYPE];
    if (std::ranges::equal(type, "rdma_cm")) {
      add(Attributes()
              .text(RDMA_NLDEV_ATTR_CHARDEV_NAME, "rdma_cm")
              .number<std::uint64_t>(RDMA_NLDEV_ATTR_CHARDEV,
                                     cm::device_major << 8U | cm::device_minor)
              .number<std::uint64_t>(RDMA_NLDEV_ATTR_CHARDEV_ABI, RDMA_USER_CM_ABI_VERSION));
      return ok;
    }
    if (!std::ranges::equal(type, "uverbs")) return std::errc::no_such_file_or_directory;
    const topology::Device* device = chosen_device();
    if (device == nullptr) return std::errc::invalid_argument;
    if (!verbs::has_verbs(kernel_.fabric(), *device)) return std::errc::operation_not_supported;
    const std::uint32_t index = *given(RDMA_NLDEV_ATTR_DEV_INDEX);
    const auto [major, minor] = verbs::uverbs_number(index);
    add(Attributes()
            .text(RDMA_NLDEV_ATTR_CHARDEV_NAME, "uverbs" + std::to_string(index))
            .number<std::uint64_t>(RDMA_NLDEV_ATTR_CHARDEV,
                                   (minor & 0xffU) | major << 8U | (minor & ~0xffU) << 12U)
            .number<std::uint64_t>(RDMA_NLDEV_ATTR_CHARDEV_ABI, verbs::driver_abi_version)
            // This is what makes libibverbs choose the rxe provider, whatever the device's name.
            .number<std::uint32_t>(RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID, RDMA_DRIVER_RXE));
    return ok;
  }

  [[nodiscard]] bool is_dump() const { return (header_.nlmsg_flags & NLM_F_DUMP) != 0; }

  [[nodiscard]] std::optional<std::uint32_t> given(std::uint16_t type) const {
    const auto found = given_.find(type);
    if (found == given_.end() || found->second.size() < sizeof(std::uint32_t)) return std::nullopt;
    return netlink_value<std::uint32_t>(found->second);
  }

  [[nodiscard]] Devices devices() const {
    Devices present;
    std::uint32_t index = 0;
    for (const topology::Device& device : kernel_.hosts()[host_].devices) {
      if (is_present(kernel_.fabric(), device)) present[index] = &device;
      ++index;
    }
    return present;
  }

  [[nodiscard]] const topology::Device* chosen_device() const {
    const auto index = given(RDMA_NLDEV_ATTR_DEV_INDEX);
    return index ? devices()[*index] : nullptr;
  }

  static Attributes naming(std::uint32_t index, const topology::Device& device) {
    return Attributes()
        .number<std::uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, index)
        .text(RDMA_NLDEV_ATTR_DEV_NAME, device.name);
  }

  void add(const Attributes& attributes) { add(header_.nlmsg_type, attributes.bytes()); }

  void add(std::uint16_t type, Bytes body) {
    const bool is_part = is_dump() && type != NLMSG_ERROR;
    const nlmsghdr header{.nlmsg_len = static_cast<std::uint32_t>(sizeof(nlmsghdr) + body.size()),
                          .nlmsg_type = type,
                          .nlmsg_flags = static_cast<std::uint16_t>(is_part ? NLM_F_MULTI : 0),
                          .nlmsg_seq = header_.nlmsg_seq,
                          .nlmsg_pid = header_.nlmsg_pid};
    Datagram& datagram = answers_.emplace_back(header.nlmsg_len);
    std::ranges::copy(body, std::ranges::copy(bytes_of(header), datagram.begin()).out);
  }

  Kernel& kernel_;
  HostId host_;
  nlmsghdr header_;
  std::map<std::uint16_t, Bytes> given_;
  std::vector<Datagram> answers_;
};

}  // namespace

std::errc NetlinkFile::write(FileCall& call) {
  for (Bytes rest = call.argument; rest.size() >= sizeof(nlmsghdr);) {
    const auto header = netlink_value<nlmsghdr>(rest);
    if (header.nlmsg_len < sizeof header || header.nlmsg_len > rest.size()) break;
    if (answers_.size() >= max_unread_answers) return std::errc::no_buffer_space;
    const Bytes attributes = rest.first(header.nlmsg_len).subspan(sizeof header);
    for (Datagram& answer : Query(kernel_, host_, header, attributes).answer()) {
      answers_.push_back(std::move(answer));
    }
    rest = rest.subspan(std::min(aligned(header.nlmsg_len), rest.size()));
    if (reader_ != nullptr) reader_->on_message();
  }
  return ok;
}

std::optional<MessageBytes> NetlinkFile::peek() const {
  return answers_.empty() ? std::nullopt : std::optional(MessageBytes{.body = answers_.front()});
}

}  // namespace ibtwin::host
