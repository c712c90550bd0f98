// The hop-pointer rules of directed-route SMPs (IBA vol. 1, 14.2.2).
#pragma once

#include "sim/wire/smp.hpp"

namespace ibtwin::fabric {

/// Checks an SMP that is about to leave by `port`, and moves its hop pointer. An SMP that starts
/// with a LID-routed part is left alone. Gives false if it breaks a rule.
bool start_directed_route(wire::Mad& smp, bool is_switch, PortNumber port);

/// Whether the hop pointer says that the SMP is where it was going.
bool has_ended_directed_route(const wire::Mad& smp);

/// The port that a switch sends the SMP out of, once the hop pointer has moved.
PortNumber directed_exit(const wire::Mad& smp);

enum class DirectedStep : std::uint8_t { drop, deliver, leave_by_path, continue_by_lid };

/// Moves the hop pointer of an SMP that has come in by `entry`, and says what happens next.
DirectedStep continue_directed_route(wire::Mad& smp, bool is_switch, PortNumber entry);

/// Where the LID-routed part after the directed one leads.
Lid trailing_destination(const wire::Mad& smp);

}  // namespace ibtwin::fabric
