// Protection domains, memory regions and memory windows.
#include "sim/host/verbs/commands/commands.hpp"

namespace ibtwin::host::verbs {
namespace {

void allocate_domain(Resources& resources, Call& call) {
  auto domain = std::make_unique<ProtectionDomain>();
  domain->charge = resources.context.adapter().charge(Limit::pd);
  call.respond(ib_uverbs_alloc_pd_resp{.pd_handle = resources.domains.add(std::move(domain))});
}

void free_domain(Resources& resources, Call& call) {
  const std::uint32_t handle = call.request<ib_uverbs_dealloc_pd>().pd_handle;
  if (existing(resources.domains, handle, "the protection domain").users > 0) {
    refuse(std::errc::device_or_resource_busy,
           "QPs, SRQs, regions, windows or address handles are still in the protection domain");
  }
  resources.domains.erase(handle);
}

void check_registration(const ib_uverbs_reg_mr& request, const Adapter& adapter) {
  constexpr std::uint32_t known = (access::huge_pages << 1U) - 1;
  constexpr std::uint64_t page_size = 4096;
  const std::uint32_t flags = request.access_flags;
  if ((flags & ~(known | access::optional)) != 0) {
    refuse(std::errc::invalid_argument, "the access flags {:#x} are unknown",
           flags & ~(known | access::optional));
  }
  if ((flags & (access::remote_write | access::remote_atomic)) != 0 &&
      (flags & access::local_write) == 0) {
    refuse(std::errc::invalid_argument,
           "remote writes and atomics need IBV_ACCESS_LOCAL_WRITE as well");
  }
  if ((flags & access::on_demand) != 0) {
    refuse(std::errc::operation_not_supported, "the device has no on-demand paging");
  }
  if (request.length == 0) refuse(std::errc::invalid_argument, "the length is 0");
  adapter.check(Limit::mr_size, "the length", request.length);
  if (request.start % page_size != request.hca_va % page_size) {
    refuse(std::errc::invalid_argument, "addr and iova have different offsets within a page");
  }
  if (request.start + request.length < request.start ||
      request.hca_va + request.length < request.hca_va) {
    refuse(std::errc::invalid_argument, "the region wraps around the end of the address space");
  }
}

void register_region(Resources& resources, Call& call) {
  const auto request = call.request<ib_uverbs_reg_mr>();
  Adapter& adapter = resources.context.adapter();
  ProtectionDomain& domain =
      existing(resources.domains, request.pd_handle, "the protection domain");
  check_registration(request, adapter);
  std::shared_ptr<ProcessMemory> memory = resources.client.memory_behind(call.descriptor());
  if (!memory) {
    refuse(std::errc::bad_address,
           "not all of the {} bytes at {:#x} are mapped with the rights that the access flags need",
           request.length, request.start);
  }
  auto region = std::make_unique<KeyedMemory>(adapter.keys(), KeyedMemory::Kind::region, domain,
                                              adapter.charge(Limit::mr));
  region->memory = std::move(memory);
  region->start = request.start;
  region->iova = (request.access_flags & access::zero_based) != 0 ? 0 : request.hca_va;
  region->length = request.length;
  region->access = request.access_flags;
  const std::uint32_t key = region->key;
  call.respond(ib_uverbs_reg_mr_resp{
      .mr_handle = resources.regions.add(std::move(region)), .lkey = key, .rkey = key});
}

void deregister_region(Resources& resources, Call& call) {
  const std::uint32_t handle = call.request<ib_uverbs_dereg_mr>().mr_handle;
  if (existing(resources.regions, handle, "the region").windows > 0) {
    refuse(std::errc::device_or_resource_busy, "a window is still bound to the region");
  }
  resources.regions.erase(handle);
}

void allocate_window(Resources& resources, Call& call) {
  const auto request = call.request<ib_uverbs_alloc_mw>();
  Adapter& adapter = resources.context.adapter();
  ProtectionDomain& domain =
      existing(resources.domains, request.pd_handle, "the protection domain");
  if (request.mw_type != 1 && request.mw_type != 2) {
    refuse(std::errc::invalid_argument, "the type is {}, and must be 1 or 2", request.mw_type);
  }
  using enum KeyedMemory::Kind;
  auto window = std::make_unique<KeyedMemory>(adapter.keys(),
                                              request.mw_type == 1 ? window_type_1 : window_type_2,
                                              domain, adapter.charge(Limit::mw));
  const std::uint32_t key = window->key;
  call.respond(
      ib_uverbs_alloc_mw_resp{.mw_handle = resources.windows.add(std::move(window)), .rkey = key});
}

void free_window(Resources& resources, Call& call) {
  const std::uint32_t handle = call.request<ib_uverbs_dealloc_mw>().mw_handle;
  existing(resources.windows, handle, "the window");
  resources.windows.erase(handle);
}

}  // namespace

std::span<const Command> memory_commands() {
  static constexpr auto commands = std::to_array<Command>({
      {IB_USER_VERBS_CMD_ALLOC_PD, "ibv_alloc_pd", sizeof(ib_uverbs_alloc_pd_resp),
       allocate_domain},
      {IB_USER_VERBS_CMD_DEALLOC_PD, "ibv_dealloc_pd", 0, free_domain},
      {IB_USER_VERBS_CMD_REG_MR, "ibv_reg_mr", sizeof(ib_uverbs_reg_mr_resp), register_region},
      {IB_USER_VERBS_CMD_DEREG_MR, "ibv_dereg_mr", 0, deregister_region},
      {IB_USER_VERBS_CMD_ALLOC_MW, "ibv_alloc_mw", sizeof(ib_uverbs_alloc_mw_resp),
       allocate_window},
      {IB_USER_VERBS_CMD_DEALLOC_MW, "ibv_dealloc_mw", 0, free_window},
  });
  return commands;
}

}  // namespace ibtwin::host::verbs
