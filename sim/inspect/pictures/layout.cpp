#include "sim/inspect/pictures/layout.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "sim/inspect/pictures/arrangement.hpp"

namespace ibtwin::inspect {
namespace {

/// Boxes are numbered among themselves, in the natural order of their labels.
class Placer {
 public:
  explicit Placer(const Scene& scene) : scene_(scene) {
    layout_.places.resize(scene.nodes.size());
    find_homes();
    number_boxes();
  }

  Layout finish() && {
    tiers_ = topology::find_tiers(neighbours_, count_hosts());
    if (!tiers_.empty()) {
      place_tiers();
    } else if (const auto sides = find_grid(neighbours_)) {
      place_grid(*sides);
    } else {
      place_circle();
    }
    frame();
    return std::move(layout_);
  }

 private:
  using Form = Layout::Place::Form;
  using Boxes = std::vector<std::size_t>;

  static constexpr std::size_t max_unfolded = 96;
  static constexpr std::size_t max_listed_beside = 4;
  static constexpr std::size_t max_lying_in_tier = 20;
  static constexpr double adapter_pitch = 17;
  static constexpr double gap = 14;

  /// Boxes that hang together through the tiers up to one, and the pods below them.
  struct Pod {
    Boxes top;
    std::vector<Pod> parts;
    double parts_width = 0;
    double width = 0;
  };

  Layout::Place& place(std::size_t box) { return layout_.places[boxes_[box]]; }

  [[nodiscard]] double label_length(std::size_t node) const {
    return Layout::letter_width * std::min(scene_.nodes[node].label.size(), Layout::max_letters);
  }

  void find_homes() {
    for (const Scene::Cable& cable : scene_.cables) {
      for (const auto& [end, far] : {std::pair(cable.one, cable.other), {cable.other, cable.one}}) {
        if (scene_.nodes[end].type == NodeType::adapter &&
            scene_.nodes[far].type == NodeType::switch_node &&
            layout_.places[end].form == Form::box) {
          layout_.places[end] = {.form = Form::folded, .home = far};
        }
      }
    }
  }

  void number_boxes() {
    std::vector<std::size_t> nodes(scene_.nodes.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    std::ranges::stable_sort(nodes, [&](std::size_t one, std::size_t other) {
      return strverscmp(scene_.nodes[one].label.c_str(), scene_.nodes[other].label.c_str()) < 0;
    });
    numbers_.resize(nodes.size(), SIZE_MAX);
    for (const std::size_t node : nodes) {
      if (layout_.places[node].form != Form::box) continue;
      numbers_[node] = boxes_.size();
      boxes_.push_back(node);
      layout_.box_length = std::max({layout_.box_length, label_length(node) + 18, 56.0});
    }
    adapters_.resize(boxes_.size());
    for (const std::size_t node : nodes) {
      if (numbers_[node] != SIZE_MAX) continue;
      adapters_[numbers_[layout_.places[node].home]].push_back(node);
      adapter_length_ = std::max(adapter_length_, label_length(node) + 12);
    }
    neighbours_.resize(boxes_.size());
    for (const Scene::Cable& cable : scene_.cables) {
      const std::size_t one = numbers_[cable.one];
      const std::size_t other = numbers_[cable.other];
      if (one == SIZE_MAX || other == SIZE_MAX || one == other) continue;
      neighbours_[one].push_back(other);
      neighbours_[other].push_back(one);
    }
    for (Boxes& list : neighbours_) {
      std::ranges::sort(list);
      list.erase(std::unique(list.begin(), list.end()), list.end());
    }
    is_folded_ = nodes.size() - boxes_.size() > max_unfolded;
  }

  [[nodiscard]] std::vector<unsigned> count_hosts() const {
    std::vector<unsigned> counts(boxes_.size());
    for (const Scene::Cable& cable : scene_.cables) {
      for (const auto& [end, far] : {std::pair(cable.one, cable.other), {cable.other, cable.one}}) {
        // SHARP puts an adapter inside every switch, on whatever tier.
        if (scene_.nodes[end].type == NodeType::adapter && numbers_[far] != SIZE_MAX &&
            !scene_.nodes[end].description.ends_with("Aggregation Node")) {
          ++counts[numbers_[far]];
        }
      }
    }
    return counts;
  }

  [[nodiscard]] bool lists_beside(std::size_t box) const {
    return !is_folded_ && !adapters_[box].empty() && adapters_[box].size() <= max_listed_beside;
  }

  void list_beside(std::size_t box, double side = 1, double way = 1) {
    if (!lists_beside(box)) return;
    double y = place(box).y + way * (layout_.box_height() / 2 + 4);
    for (const std::size_t node : adapters_[box]) {
      layout_.places[node].form = side > 0 ? Form::right : Form::left;
      layout_.places[node].x = place(box).x + side * 26;
      layout_.places[node].y = y += way * adapter_pitch;
    }
  }

  void list_below(std::size_t box) {
    double x = place(box).x - adapter_pitch * (adapters_[box].size() + 1.0) / 2;
    for (const std::size_t node : adapters_[box]) {
      layout_.places[node].form = Form::below;
      layout_.places[node].x = x += adapter_pitch;
      layout_.places[node].y = place(box).y + layout_.box_height() / 2 + 52;
    }
  }

  [[nodiscard]] double room_for(std::size_t box) const {
    const double own = layout_.box_width() + (layout_.is_upright ? 4 : gap);
    if (is_folded_) return own;
    if (tiers_[box] == 0) return std::max(own, adapter_pitch * adapters_[box].size() + gap);
    return lists_beside(box) ? std::max(own, 2 * (26 + adapter_length_)) : own;
  }

  /// The parts of `boxes` that cables among them hold together.
  [[nodiscard]] std::vector<Boxes> split(const Boxes& boxes) const {
    std::vector<Boxes> parts;
    for (std::set<std::size_t> unseen(boxes.begin(), boxes.end()); !unseen.empty();) {
      Boxes& part = parts.emplace_back(1, unseen.extract(unseen.begin()).value());
      for (std::size_t done = 0; done < part.size(); ++done) {
        for (const std::size_t next : neighbours_[part[done]]) {
          if (unseen.erase(next) > 0) part.push_back(next);
        }
      }
      std::ranges::sort(part);
    }
    return parts;
  }

  [[nodiscard]] Pod gather(const Boxes& boxes, unsigned tier) const {
    Pod pod;
    Boxes lower;
    for (const std::size_t box : boxes) (tiers_[box] == tier ? pod.top : lower).push_back(box);
    for (const Boxes& part : split(lower)) {
      pod.parts.push_back(gather(part, tier - 1));
      pod.parts_width += pod.parts.back().width;
    }
    for (const std::size_t box : pod.top) pod.width += room_for(box);
    pod.width = std::max(pod.width, pod.parts_width) + (tier > 0 ? 2 * gap : 0);
    return pod;
  }

  void spread(const Pod& pod, double left, double width) {
    double needed = 0;
    for (const std::size_t box : pod.top) needed += room_for(box);
    const double margin = (pod.width - std::max(needed, pod.parts_width)) / 2;
    width -= 2 * margin;
    double x = left + margin;
    for (const std::size_t box : pod.top) {
      const double share = room_for(box) * width / needed;
      place(box).x = x + share / 2;
      x += share;
    }
    x = left + margin;
    for (const Pod& part : pod.parts) {
      const double share = part.width * width / pod.parts_width;
      spread(part, x, share);
      x += share;
    }
  }

  void place_tiers() {
    const unsigned count = *std::ranges::max_element(tiers_) + 1;
    for (unsigned tier = 0; tier < count; ++tier) {
      if (std::cmp_greater(std::ranges::count(tiers_, tier), max_lying_in_tier))
        layout_.is_upright = true;
    }
    Boxes all(boxes_.size());
    std::iota(all.begin(), all.end(), 0);
    const Pod whole = gather(all, count);
    spread(whole, 0, whole.width);
    const double rise = layout_.box_height() + std::max(100.0, whole.width / 2 / count);
    for (const std::size_t box : all) {
      place(box).tier = tiers_[box];
      place(box).y = -rise * tiers_[box];
      if (tiers_[box] > 0) list_beside(box, 1, -1);
      if (tiers_[box] == 0 && !is_folded_) list_below(box);
    }
  }

  [[nodiscard]] std::size_t longest_list() const {
    std::size_t longest = 0;
    for (std::size_t box = 0; box < boxes_.size(); ++box)
      longest = std::max(longest, lists_beside(box) ? adapters_[box].size() : 0);
    return longest;
  }

  /// The layers of a third dimension lie along a diagonal, so that no cable runs through a box.
  void place_grid(const std::array<std::size_t, 3>& sides) {
    layout_.shape = Layout::Shape::grid;
    const auto [columns, rows, layers] = sides;
    const double across = std::max(layout_.box_length, longest_list() > 0 ? adapter_length_ : 0) +
                          (layers > 1 ? 16 : 64);
    const double down = adapter_pitch * longest_list() + (layers > 1 ? 52 : 76);
    layout_.step_x = across * layers;
    layout_.step_y = down * layers;
    for (std::size_t box = 0; box < boxes_.size(); ++box) {
      const std::size_t layer = box / columns / rows;
      const std::size_t row = box / columns % rows;
      place(box).x = layout_.step_x * (box % columns) + across * layer;
      place(box).y = layout_.step_y * row + down * (layers - 1 - layer);
      list_beside(box);
    }
  }

  void place_circle() {
    layout_.shape = Layout::Shape::circle;
    const double turn = 2 * std::numbers::pi;
    const double room = std::max(layout_.box_length + 24, 40 + adapter_pitch * longest_list());
    const double radius = std::max(130.0, room * boxes_.size() / turn);
    for (std::size_t box = 0; box < boxes_.size(); ++box) {
      const double angle = turn * (box + 0.5) / boxes_.size();
      place(box).x = radius * std::sin(angle);
      place(box).y = -radius * std::cos(angle);
      list_beside(box, place(box).x < 0 ? -1 : 1, place(box).y < 0 ? -1 : 1);
    }
  }

  /// Moves everything into a rectangle that starts at 0, 0.
  void frame() {
    constexpr double margin = 44;
    double left = HUGE_VAL;
    double top = HUGE_VAL;
    double right = -HUGE_VAL;
    double bottom = -HUGE_VAL;
    for (const Layout::Place& at : layout_.places) {
      if (at.form == Form::folded) continue;
      const double half_width = at.form == Form::box ? layout_.box_width() / 2 : 0;
      const double half_height = at.form == Form::box ? layout_.box_height() / 2 : 0;
      const double label = adapter_length_ - gap;
      left = std::min(left, at.x - (at.form == Form::left ? label : half_width));
      right = std::max(right, at.x + (at.form == Form::right ? label : half_width));
      top = std::min(top, at.y - half_height);
      bottom = std::max(bottom, at.y + (at.form == Form::below ? label : half_height));
    }
    if (layout_.places.empty()) left = top = right = bottom = 0;
    for (Layout::Place& at : layout_.places) {
      at.x += margin - left;
      at.y += margin - top;
    }
    layout_.width = right - left + 2 * margin;
    layout_.height = bottom - top + 2 * margin;
  }

  const Scene& scene_;
  Layout layout_;
  /// The node of each box, and the box of each node.
  std::vector<std::size_t> boxes_;
  std::vector<std::size_t> numbers_;
  std::vector<std::vector<std::size_t>> adapters_;
  Neighbours neighbours_;
  std::vector<unsigned> tiers_;
  double adapter_length_ = 0;
  bool is_folded_ = false;
};

}  // namespace

Layout lay_out(const Scene& scene) { return Placer(scene).finish(); }

}  // namespace ibtwin::inspect
