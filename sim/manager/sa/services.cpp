#include "sim/manager/sa/services.hpp"

#include <algorithm>

namespace ibtwin::manager {

namespace service_record = sa::service_record;

namespace {

void add_service(Query& query, Record record) {
  if (!query.is_trusted) {
    record.set(service_record::key[0], 0);
    record.set(service_record::key[1], 0);
  }
  query.add(record);
}

/// Both the requester and the port that offers the service must be in its partition.
bool may_register(const Query& query) {
  const auto key = query.get(service_record::p_key);
  if (!key) return true;
  if (!is_member(query.fabric[query.requester], *key)) return false;
  const auto gid = query.get(service_record::gid);
  if (!gid || sa::is_multicast(*gid)) return true;
  const fabric::PortId provider = query.subnet.find(gid->guid);
  return provider != fabric::PortId::none && is_member(query.fabric[provider], *key);
}

}  // namespace

Status Services::serve(Query& query) {
  if (clock_.now() >= next_expiry_) {
    next_expiry_ = fabric::Time::max();
    std::erase_if(services_,
                  [&](const auto& entry) { return entry.second.expiry <= clock_.now(); });
    for (const auto& entry : services_) next_expiry_ = std::min(next_expiry_, entry.second.expiry);
  }
  if (query.method == wire::Method::set || query.method == sa::remove) return change(query);
  if (!query.is_lookup()) return Status::unsupported_attribute;

  query.take(service_record::reserved);
  query.take(service_record::lease);
  for (const auto& [key, service] : services_) {
    const PKey partition = std::get<PKey>(key);
    const bool is_visible =
        partition_of(partition) == 0 || is_member(query.fabric[query.requester], partition);
    if (is_visible && query.matches(service.record)) add_service(query, service.record);
  }
  return Status::ok;
}

Status Services::change(Query& query) {
  if (!may_register(query)) return sa::request_invalid;
  Record record = query.wanted;
  const Gid gid = get_gid(record, service_record::gid);
  const Key key{record.get(service_record::id), gid.prefix, gid.guid,
                record.get(service_record::p_key)};
  if (query.method == sa::remove) {
    if (const auto old = services_.extract(key)) add_service(query, old.mapped().record);
    return Status::ok;
  }
  if (!query.has(service_record::id) || !query.has(service_record::gid)) return sa::request_invalid;
  if (services_.size() >= max_registrations && !services_.contains(key)) return sa::no_resources;

  const std::uint32_t lease = query.get(service_record::lease).value_or(service_record::for_ever);
  const fabric::Time expiry = lease == service_record::for_ever
                                  ? fabric::Time::max()
                                  : clock_.now() + std::chrono::seconds(lease);
  record.set(service_record::lease, lease);
  services_[key] = {record, expiry};
  next_expiry_ = std::min(next_expiry_, expiry);
  if (!query.has(service_record::p_key)) record.set(service_record::p_key, PKey::full_default);
  add_service(query, record);
  return Status::ok;
}

}  // namespace ibtwin::manager
