#include "sim/faults/active_faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/fabric/chance.hpp"

namespace ibtwin::faults {
namespace {

void apply_fault(Fault& fault, Context& context) {
  std::visit([&](auto& each) { each.apply(context); }, fault);
}

void resume_fault(const Json& state, Fault& fault, Context& context) {
  std::visit(
      [&](auto& each) {
        if constexpr (requires { each.resume(context, state); }) {
          each.resume(context, state);
        } else {
          each.apply(context);
        }
      },
      fault);
}

}  // namespace

ActiveFaults::Entry::Entry(ActiveFaults& owner, unsigned id, Fault made)
    : Timer(owner.kernel_.fabric().clock()),
      fault(std::move(made)),
      context{owner, owner.cabling_, owner.kernel_, owner.kernel_.fabric(), owner.names_, id,
              0,     *this} {}

void ActiveFaults::Entry::on_expiry() {
  std::visit([&](auto& each) { each.on_timer(context); }, fault);
  if (!running()) context.faults.forget(context.id);
}

std::optional<ActiveFaults::Place> ActiveFaults::place_of(const Fault& fault) {
  const auto number = std::visit(
      [](const auto& each) -> std::optional<std::uint32_t> { return each.place(); }, fault);
  return number ? std::optional(Place(fault.index(), *number)) : std::nullopt;
}

std::optional<unsigned> ActiveFaults::find(const Fault& like) const {
  const auto place = place_of(like);
  return place && by_place_.contains(*place) ? std::optional(by_place_.at(*place)) : std::nullopt;
}

unsigned ActiveFaults::add(Fault fault, Origin origin) {
  if (const auto earlier = find(fault)) {
    if (!std::visit([](const auto& each) { return each.replaces; }, fault)) return *earlier;
    undo(*earlier);
  }
  return insert(last_id_ + 1, std::move(fault), std::move(origin), apply_fault);
}

unsigned ActiveFaults::insert(unsigned id, Fault&& fault, Origin origin, const Start& start) {
  // The chances follow from what the fault is and not from its number, so they stay the same when
  // another fault is left out of a scenario.
  const Saved saved = save(fault, names_);
  const std::uint64_t hash =
      fabric::mix_bytes(seed, std::string(saved.command) + to_text(saved.arguments));
  Entry& entry = entries_.try_emplace(id, *this, id, std::move(fault)).first->second;
  entry.origin = std::move(origin);
  entry.context.seed = fabric::mix(hash, times_made_[hash]);
  try {
    start(entry.fault, entry.context);
  } catch (...) {
    entries_.erase(id);
    throw;
  }
  ++times_made_[hash];
  if (const auto place = place_of(entry.fault)) by_place_[*place] = id;
  return last_id_ = id;
}

void ActiveFaults::forget(unsigned id) {
  if (const auto place = place_of(entries_.at(id).fault)) by_place_.erase(*place);
  entries_.erase(id);
}

void ActiveFaults::undo(unsigned id) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  std::visit([&](auto& each) { each.undo(found->second.context); }, found->second.fault);
  forget(id);
}

void ActiveFaults::undo_all() {
  while (!entries_.empty()) undo(entries_.rbegin()->first);
}

void ActiveFaults::undo_labelled(const std::string& text) {
  const auto found =
      std::ranges::find_if(entries_, [&](const auto& each) { return each.second.label == text; });
  if (found != entries_.end()) undo(found->first);
}

void ActiveFaults::disconnect(PortId port) {
  const PortId cable = cabling_.cable_of(port);
  // While it is pulled, no undoing can bring the link up for a moment.
  cabling_.pull(cable);
  undo_like(Unplug{.cable = cable});
  undo_like(Flap{.cable = cable});
  undo_like(Degrade{.cable = cable});
  cabling_.disconnect(port);
}

Json ActiveFaults::suspend(std::vector<unsigned>& left_out) {
  Json list = Json::array();
  for (auto& [id, entry] : entries_) {
    Json saved{{"id", id}};
    Fault rest = entry.fault;
    Context& context = entry.context;
    std::visit([&](auto& each) { each.suspend(context, saved); }, rest);
    const auto [command, arguments] = save(rest, names_);
    if (arguments.value("count", Json()) == 0) {
      left_out.push_back(id);
      continue;
    }
    Json given = entry.origin.arguments;
    if (given.contains("count")) given["count"] = arguments["count"];
    saved["verb"] = command;
    saved["arguments"] = arguments;
    saved["made_by"] = {{"verb", entry.origin.command}, {"arguments", given}};
    if (!entry.label.empty()) saved["label"] = entry.label;
    list.push_back(std::move(saved));
  }
  return list;
}

void ActiveFaults::resume_one(const Json& saved) {
  const auto command_in = [](const Json& object) {
    return Saved{kind_of(object.at("verb").get<std::string>()).command, object.at("arguments")};
  };
  const unsigned id = saved.at("id");
  if (id <= last_id_) throw Error("its number is out of order");
  insert(id, load(command_in(saved), names_), command_in(saved.value("made_by", saved)),
         std::bind_front(resume_fault, saved));
  label(id, saved.value("label", ""));
}

void ActiveFaults::resume(const Json& list) {
  for (const Json& saved : list) {
    try {
      resume_one(saved);
    } catch (const std::exception& error) {
      throw Error(fmt::format("the snapshot's fault {} cannot be made again: {}", to_text(saved),
                              error.what()));
    }
  }
}

}  // namespace ibtwin::faults
