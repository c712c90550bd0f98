#include "sim/control/fault_list.hpp"

#include "sim/control/words.hpp"

namespace ibtwin::control {
namespace {

Json list_faults(Control& control, const Arguments& /*arguments*/) {
  Json list = Json::array();
  for (const auto& [id, fault] : control.part<FaultList>().all()) {
    const fabric::MadFault* on_mads = control.fabric.faults().find(id);
    list.push_back({{"fault", id},
                    {"hits", on_mads != nullptr ? Json(on_mads->hits) : Json()},
                    {"made_by", as_words(find_command(fault.command), fault.arguments)}});
  }
  return list;
}

Json undo_faults(Control& control, const Arguments& arguments) {
  FaultList& faults = control.part<FaultList>();
  if (arguments.given()["fault"] == "all") {
    while (!faults.all().empty()) faults.undo(faults.all().rbegin()->first);
    return {};
  }
  // One that is over already needs no undoing.
  if (faults.next_id() == 1) throw Error("undo: no fault has been made");
  faults.undo(static_cast<unsigned>(arguments.integer("fault", 1, faults.next_id() - 1)));
  return {};
}

}  // namespace

Json FaultList::add(const Arguments& arguments, std::function<void()> undo, std::string key) {
  faults_[++last_id_] = {.key = std::move(key),
                         .command = std::string(arguments.command().name),
                         .arguments = arguments.given(),
                         .undo = std::move(undo),
                         .made = clock_.now()};
  return {{"fault", last_id_}};
}

void FaultList::add_as(unsigned id, const std::function<void()>& make) {
  const unsigned highest = std::max(std::exchange(last_id_, id - 1), id);
  try {
    make();
  } catch (const Error&) {
    last_id_ = highest;
    throw;
  }
  last_id_ = highest;
}

Json FaultList::find(const std::string& key) const {
  for (const auto& [id, fault] : faults_) {
    if (fault.key == key) return {{"fault", id}};
  }
  return {};
}

bool FaultList::undo(unsigned id) {
  const auto entry = faults_.extract(id);
  if (entry) entry.mapped().undo();
  return !entry.empty();
}

bool FaultList::undo(const std::string& key) {
  const Json found = find(key);
  return !found.is_null() && undo(found["fault"].get<unsigned>());
}

void add_undo_commands(Commands& commands) {
  commands.push_back({"faults",
                      Effect::query,
                      "List the faults in force, and how many MADs each has hit",
                      {},
                      list_faults});
  commands.push_back({"undo",
                      Effect::change,
                      "End a fault",
                      {{"fault", Use::required, "Its number, or all"}},
                      undo_faults});
}

}  // namespace ibtwin::control
