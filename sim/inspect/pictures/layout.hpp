// Where each node of a scene is drawn.
#pragma once

#include "sim/inspect/pictures/scene.hpp"

namespace ibtwin::inspect {

struct Layout {
  enum class Shape : std::uint8_t { tiers, grid, circle };

  struct Place {
    enum class Form : std::uint8_t {
      /// Switches, routers, and adapters that hang on no switch.
      box,
      /// An adapter: a small square, with its label running down, to the right or to the left.
      below,
      right,
      left,
      /// An adapter that only its switch's count shows.
      folded,
    };

    Form form = Form::box;
    /// Of the centre.
    double x = 0;
    double y = 0;
    /// The switch that an adapter hangs on, as an index of the scene's nodes.
    std::size_t home = 0;
    unsigned tier = 0;
  };

  static constexpr double box_thickness = 24;
  static constexpr double letter_width = 6.7;
  static constexpr std::size_t max_letters = 26;

  Shape shape = Shape::tiers;
  /// In the order of the scene's nodes.
  std::vector<Place> places;
  double box_length = 0;
  /// Boxes stand on end where a tier is crowded.
  bool is_upright = false;
  /// The distance between neighbours in a grid.
  double step_x = 0;
  double step_y = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double box_width() const { return is_upright ? box_thickness : box_length; }
  [[nodiscard]] double box_height() const { return is_upright ? box_length : box_thickness; }
};

/// The same scene gives the same layout, whatever the health of its cables.
Layout lay_out(const Scene& scene);

}  // namespace ibtwin::inspect
