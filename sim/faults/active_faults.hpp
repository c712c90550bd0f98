// The faults that are in force on a fabric.
#pragma once

#include <map>

#include "sim/faults/cabling.hpp"
#include "sim/faults/fault.hpp"
#include "sim/faults/link_demand.hpp"
#include "sim/firmware/overrides/overrides.hpp"
#include "sim/host/kernel.hpp"

namespace ibtwin::faults {

class ActiveFaults;

/// What one fault in force acts on.
struct Context {
  ActiveFaults& faults;
  Cabling& cabling;
  host::Kernel& kernel;
  fabric::Fabric& fabric;
  const Names& names;
  unsigned id;
  /// Starts this fault's own stream of chances.
  std::uint64_t seed;
  /// Its own too. See Base::on_timer.
  fabric::Timer& timer;
};

/// Faults are numbered from 1, and no number is used twice.
class ActiveFaults {
 public:
  /// The command that made a fault, as it was given. It is only ever shown.
  using Origin = Saved;

  struct Entry final : fabric::Timer {
    Entry(ActiveFaults& owner, unsigned id, Fault made);
    void on_expiry() override;

    Fault fault;
    Origin origin;
    /// A name by which to find it again, or empty.
    std::string label;
    Context context;
  };

  ActiveFaults(Cabling& cabling, host::Kernel& kernel, const Names& names)
      : overrides(kernel.fabric()),
        link_demand(kernel.fabric()),
        cabling_(cabling),
        kernel_(kernel),
        names_(names) {}

  /// For all chances. Set it before the first fault.
  std::uint64_t seed = 0;
  /// Carries out the faults of firmware, and has the MADs that they hold.
  firmware::Overrides overrides;
  LinkDemand link_demand;

  /// Applies it, and gives its number. Throws Error, and has then changed nothing.
  unsigned add(Fault fault, Origin origin);
  /// Does nothing for one that is over.
  void undo(unsigned id);
  void undo_all();

  /// The fault of the same kind at the same place.
  [[nodiscard]] std::optional<unsigned> find(const Fault& like) const;
  void undo_like(const Fault& like) { undo(find(like).value_or(0)); }

  void label(unsigned id, std::string text) { entries_.at(id).label = std::move(text); }
  void undo_labelled(const std::string& text);

  /// Takes a cable away, and ends its faults.
  void disconnect(PortId port);

  [[nodiscard]] const std::map<unsigned, Entry>& all() const { return entries_; }
  [[nodiscard]] unsigned last_id() const { return last_id_; }

  /// A list for a snapshot. The numbers of faults whose count is used up go to `left_out`.
  Json suspend(std::vector<unsigned>& left_out);
  /// For a fabric that is in the state of that snapshot, which stays as it is. Throws Error.
  void resume(const Json& list);

 private:
  using Place = std::pair<std::size_t, std::uint32_t>;
  using Start = std::function<void(Fault&, Context&)>;

  static std::optional<Place> place_of(const Fault& fault);
  unsigned insert(unsigned id, Fault&& fault, Origin origin, const Start& start);
  void forget(unsigned id);
  void resume_one(const Json& saved);

  Cabling& cabling_;
  host::Kernel& kernel_;
  const Names& names_;
  std::map<unsigned, Entry> entries_;
  std::map<Place, unsigned> by_place_;
  /// How often each fault has been made, by a hash of its saved form.
  std::map<std::uint64_t, std::uint64_t> times_made_;
  unsigned last_id_ = 0;
};

}  // namespace ibtwin::faults
