// The messages of communication management (IBA vol. 1, 12.6 and 12.11). Their fields count from
// the start of the MAD.
#pragma once

#include "sim/wire/sa.hpp"

namespace ibtwin::wire::cm {

inline constexpr unsigned class_version = 2;

/// A field by the byte and the bit at which the IBA's table of its message has it.
template <class T>
constexpr Field<T> at(unsigned byte, unsigned bit, unsigned width) {
  return {.bit = static_cast<unsigned>((mad::header_size + byte) * 8 + bit), .width = width};
}

struct GidField {
  unsigned byte = 0;

  [[nodiscard]] constexpr Gid of(const Mad& message) const {
    return {.prefix = message.get(at<std::uint64_t>(byte, 0, 64)),
            .guid = message.get(at<Guid>(byte + 8, 0, 64))};
  }
  constexpr void set(Mad& message, const Gid& gid) const {
    message.set(at<std::uint64_t>(byte, 0, 64), gid.prefix);
    message.set(at<Guid>(byte + 8, 0, 64), gid.guid);
  }
};

/// What one end calls a connection, or a SIDR request.
enum class CommunicationId : std::uint32_t { none = 0 };

/// Every message starts with its sender's id. REQ and the two of SIDR lack the receiver's.
inline constexpr auto local_id = at<CommunicationId>(0, 0, 32);
inline constexpr auto remote_id = at<CommunicationId>(4, 0, 32);

/// What an MRA or a REJ is about.
enum class Subject : std::uint8_t { req = 0, rep = 1, other = 2 };
enum class Transport : std::uint8_t { rc = 0, uc = 1 };

namespace req {
inline constexpr Attribute attribute{0x10};
inline constexpr auto vendor_id = at<std::uint32_t>(5, 0, 24);
inline constexpr auto service_id = at<std::uint64_t>(8, 0, 64);
inline constexpr auto ca_guid = at<Guid>(16, 0, 64);
inline constexpr auto qp = at<QpNumber>(32, 0, 24);
inline constexpr auto responder_resources = at<std::uint8_t>(35, 0, 8);
inline constexpr auto initiator_depth = at<std::uint8_t>(39, 0, 8);
inline constexpr auto remote_response_timeout = at<unsigned>(43, 0, 5);
inline constexpr auto transport = at<Transport>(43, 5, 2);
inline constexpr auto flow_control = at<bool>(43, 7, 1);
inline constexpr auto starting_psn = at<std::uint32_t>(44, 0, 24);
inline constexpr auto local_response_timeout = at<unsigned>(47, 0, 5);
inline constexpr auto retry_count = at<std::uint8_t>(47, 5, 3);
inline constexpr auto p_key = at<PKey>(48, 0, 16);
inline constexpr auto path_mtu = at<unsigned>(50, 0, 4);
inline constexpr auto rnr_retry_count = at<std::uint8_t>(50, 5, 3);
inline constexpr auto max_retries = at<unsigned>(51, 0, 4);
inline constexpr auto has_srq = at<bool>(51, 4, 1);
// The primary path.
inline constexpr auto local_lid = at<Lid>(52, 0, 16);
inline constexpr auto remote_lid = at<Lid>(54, 0, 16);
inline constexpr GidField local_gid{56};
inline constexpr GidField remote_gid{72};
inline constexpr auto flow_label = at<std::uint32_t>(88, 0, 20);
inline constexpr auto rate = at<unsigned>(91, 2, 6);
inline constexpr auto traffic_class = at<unsigned>(92, 0, 8);
inline constexpr auto hop_limit = at<unsigned>(93, 0, 8);
inline constexpr auto sl = at<unsigned>(94, 0, 4);
inline constexpr auto is_subnet_local = at<bool>(94, 4, 1);
inline constexpr auto ack_timeout = at<unsigned>(95, 0, 5);
}  // namespace req

namespace mra {
inline constexpr Attribute attribute{0x11};
inline constexpr auto subject = at<Subject>(8, 0, 2);
inline constexpr auto service_timeout = at<unsigned>(9, 0, 5);
}  // namespace mra

namespace rej {
enum class Reason : std::uint16_t {
  timeout = 4,
  invalid_service_id = 8,
  stale_connection = 10,
  invalid_gid = 12,
  consumer = 28,
  vendor_option = 35,
};
inline constexpr Attribute attribute{0x12};
inline constexpr auto subject = at<Subject>(8, 0, 2);
inline constexpr auto information_length = at<unsigned>(9, 0, 7);
inline constexpr auto reason = at<Reason>(10, 0, 16);
/// The additional information of a timeout.
inline constexpr auto ca_guid = at<Guid>(12, 0, 64);
}  // namespace rej

namespace rep {
inline constexpr Attribute attribute{0x13};
inline constexpr auto qp = at<QpNumber>(12, 0, 24);
/// From the highest byte to the lowest.
inline constexpr std::array vendor_id{at<unsigned>(15, 0, 8), at<unsigned>(19, 0, 8),
                                      at<unsigned>(23, 0, 8)};
inline constexpr auto starting_psn = at<std::uint32_t>(20, 0, 24);
inline constexpr auto responder_resources = at<std::uint8_t>(24, 0, 8);
inline constexpr auto initiator_depth = at<std::uint8_t>(25, 0, 8);
inline constexpr auto target_ack_delay = at<unsigned>(26, 0, 5);
inline constexpr auto flow_control = at<bool>(26, 7, 1);
inline constexpr auto rnr_retry_count = at<std::uint8_t>(27, 0, 3);
inline constexpr auto has_srq = at<bool>(27, 3, 1);
inline constexpr auto ca_guid = at<Guid>(28, 0, 64);
}  // namespace rep

namespace rtu {
inline constexpr Attribute attribute{0x14};
}

namespace dreq {
inline constexpr Attribute attribute{0x15};
inline constexpr auto remote_qp = at<QpNumber>(8, 0, 24);
}  // namespace dreq

namespace drep {
inline constexpr Attribute attribute{0x16};
}

namespace sidr_req {
inline constexpr Attribute attribute{0x17};
inline constexpr auto p_key = at<PKey>(4, 0, 16);
inline constexpr auto service_id = at<std::uint64_t>(8, 0, 64);
}  // namespace sidr_req

namespace sidr_rep {
enum class Status : std::uint8_t { success = 0, unsupported = 1, rejected = 2 };
inline constexpr Attribute attribute{0x18};
inline constexpr auto status = at<Status>(4, 0, 8);
inline constexpr auto qp = at<QpNumber>(8, 0, 24);
inline constexpr auto service_id = at<std::uint64_t>(12, 0, 64);
inline constexpr auto q_key = at<std::uint32_t>(20, 0, 32);
}  // namespace sidr_rep

/// The private data fills the end of a message.
constexpr std::size_t private_data_size(Attribute message) {
  switch (raw(message)) {
    case raw(req::attribute): return 92;
    case raw(mra::attribute): return 222;
    case raw(rej::attribute): return 148;
    case raw(rep::attribute): return 196;
    case raw(dreq::attribute): return 220;
    case raw(sidr_req::attribute): return 216;
    case raw(sidr_rep::attribute): return 136;
    default: return 224;
  }
}

constexpr std::span<const std::uint8_t> private_data_of(const Mad& message) {
  return std::span(message.bytes).last(private_data_size(message.get(mad::attribute)));
}

constexpr bool is_request(const Mad& message) {
  return message.get(mad::attribute) == req::attribute ||
         message.get(mad::attribute) == sidr_req::attribute;
}

constexpr Mad make_message(Attribute attribute, std::uint64_t tid) {
  Mad message = make_request(MgmtClass::communication, Method::send, attribute);
  message.set(mad::class_version, class_version);
  message.set(mad::tid, tid);
  return message;
}

/// How a request for an IP address starts its private data (annex A11.4).
namespace ip_header {
using Header = Block<36>;
inline constexpr Field<unsigned> version{.bit = 0, .width = 8};
inline constexpr Field<unsigned> ip_version{.bit = 8, .width = 4};
inline constexpr Field<std::uint16_t> source_port{.bit = 16, .width = 16};
/// An IPv4 address takes the last four of the sixteen bytes.
inline constexpr std::size_t source_offset = 4;
inline constexpr std::size_t destination_offset = 20;
}  // namespace ip_header

}  // namespace ibtwin::wire::cm
