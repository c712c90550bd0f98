#include "sim/inspect/pictures/drawing.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/inspect/pictures/layout.hpp"
#include "sim/inspect/pictures/markup.hpp"

namespace ibtwin::inspect {
namespace {

class Painter {
 public:
  explicit Painter(const Scene& scene) : scene_(scene), layout_(lay_out(scene)) {
    for (std::size_t index = 0; index < scene.cables.size(); ++index) {
      const Scene::Cable& cable = scene.cables[index];
      const auto shown_at = [&](std::size_t end) {
        return is_folded(end) ? layout_.places[end].home : end;
      };
      Bundle& bundle = is_folded(cable.one)     ? counts_[shown_at(cable.other)]
                       : is_folded(cable.other) ? counts_[cable.one]
                                                : lines_[std::minmax(cable.one, cable.other)];
      bundle.cables.push_back(index);
      bundle.health = std::max(bundle.health, cable.health);
    }
  }

  std::string finish() && {
    constexpr double legend_width = 520;
    constexpr double widest_shown = 1600;
    const double width = std::max(layout_.width, has_legend() ? legend_width : 0);
    // The legend keeps its size when a large picture is shrunk.
    const double zoom = std::max(1.0, width / widest_shown);
    const double height = layout_.height + (has_legend() ? 24 * zoom : 0);
    add(R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="{:.0f} 0 {:.0f} {:.0f}" )"
        R"(width="{:.0f}" height="{:.0f}" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" )"
        R"(font-size="11" role="img" aria-label="A fabric of {} nodes and {} cables">)",
        (layout_.width - width) / 2, width, height, width / zoom, height / zoom,
        scene_.nodes.size(), scene_.cables.size());
    add(R"(<rect x="{:.0f}" width="100%" height="100%" fill="#fff"/>)",
        (layout_.width - width) / 2);
    draw_lines(zoom);
    for (std::size_t node = 0; node < scene_.nodes.size(); ++node) draw_node(node);
    for (const auto& [node, bundle] : counts_) draw_count(node, bundle);
    if (has_legend()) draw_legend(height - 22 * zoom, zoom);
    add("</svg>");
    return std::move(svg_);
  }

 private:
  using Form = Layout::Place::Form;
  using Health = Scene::Health;

  struct Bundle {
    std::vector<std::size_t> cables;
    Health health = Health::active;
  };

  struct Pen {
    std::string_view name;
    std::string_view colour;
    std::string_view dashes;
  };

  /// By Health. The dashes are for those who cannot tell the colours apart.
  static constexpr std::array pens{
      Pen{"active", "#64809c", "none"},    Pen{"added", "#0e9f4f", "none"},
      Pen{"errors", "#a23bc9", "9 2 2 2"}, Pen{"slow", "#e07b00", "10 3"},
      Pen{"init", "#b39500", "2 3"},       Pen{"down", "#d92d20", "5 4"}};

  template <class... Values>
  void add(fmt::format_string<Values...> pattern, Values&&... values) {
    fmt::format_to(std::back_inserter(svg_), pattern, std::forward<Values>(values)...);
    svg_ += '\n';
  }

  /// What the legend calls a line. Empty for those that such a scene does not explain.
  [[nodiscard]] std::string meaning_of(Health health) const {
    static constexpr std::array<std::array<const char*, pens.size()>, 3> by_kind{
        {{"", "", "", "slow", "", ""},
         {"active", "", "errors", "slow", "init", "down"},
         {"same", "added", "", "slower", "", "gone"}}};
    return by_kind[raw(scene_.kind)][raw(health)];
  }

  [[nodiscard]] bool has_legend() const {
    return scene_.kind != Scene::Kind::cabling ||
           std::ranges::count(scene_.cables, Health::slow, &Scene::Cable::health) > 0;
  }

  [[nodiscard]] bool is_folded(std::size_t node) const {
    return layout_.places[node].form == Form::folded;
  }

  [[nodiscard]] std::string title_of(const Bundle& bundle) const {
    const Scene::Cable& worst = scene_.cables[*std::ranges::max_element(
        bundle.cables, {}, [&](std::size_t cable) { return scene_.cables[cable].health; })];
    std::string title = escape_markup(
        fmt::format("{}:{} – {}:{}, ", scene_.nodes[worst.one].label, raw(worst.one_port),
                    scene_.nodes[worst.other].label, raw(worst.other_port)));
    title += meaning_of(worst.health).empty() ? name(worst.rate) : meaning_of(worst.health);
    if (bundle.cables.size() > 1) title += fmt::format(", and {} more", bundle.cables.size() - 1);
    return title;
  }

  [[nodiscard]] std::string course(Layout::Place from, Layout::Place to) const {
    const double half = layout_.box_height() / 2;
    if (to.form == Form::box && (from.form != Form::box || to.y < from.y)) std::swap(from, to);
    const auto curve = [&](double x, double y) {
      return fmt::format("M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}", from.x, from.y,
                         (from.x + to.x) / 2 + x, (from.y + to.y) / 2 + y, to.x, to.y);
    };
    if (to.form == Form::right || to.form == Form::left) {
      const double stem = to.x + (to.form == Form::right ? -13 : 13);
      return fmt::format("M{:.0f} {:.0f}V{:.0f}H{:.0f}", stem, from.y, to.y, to.x);
    }
    if (from.x == to.x && from.y == to.y)
      return fmt::format("M{:.0f} {:.0f}c-24 -36 24 -36 12 0", from.x - 6, from.y - half);
    if (layout_.shape == Layout::Shape::tiers) {
      if (from.y == to.y) {
        from.y = to.y -= from.form == Form::box ? half : 0;
        return curve(0, -std::min(80.0, 24 + std::abs(from.x - to.x) / 5));
      }
      from.y += half;
      to.y -= to.form == Form::box ? half : 0;
    } else if (layout_.shape == Layout::Shape::grid) {
      // The cables that close a torus bow around the switches between their ends.
      const bool wraps_x = std::abs(from.x - to.x) > layout_.step_x + 1;
      const bool wraps_y = std::abs(from.y - to.y) > layout_.step_y + 1;
      if (wraps_x) return curve(0, -76);
      if (wraps_y) return curve(-layout_.box_length - 48, 0);
    }
    return fmt::format("M{:.0f} {:.0f}L{:.0f} {:.0f}", from.x, from.y, to.x, to.y);
  }

  /// The worst go on top, and stay bold among thousands of faint ones.
  void draw_lines(double zoom) {
    const double faint = std::clamp(14 / std::sqrt(lines_.size() + 1.0), 0.25, 0.9);
    for (std::size_t health = 0; health < pens.size(); ++health) {
      const auto is_such = [&](const auto& line) { return raw(line.second.health) == health; };
      const auto count = static_cast<std::size_t>(std::ranges::count_if(lines_, is_such));
      if (count == 0) continue;
      const bool is_bold = Health(health) != Health::active && (count < 50 || faint > 0.5);
      add(R"(<g class="{}" fill="none" stroke="{}" stroke-dasharray="{}" stroke-opacity="{:.2f}">)",
          pens[health].name, pens[health].colour, pens[health].dashes, is_bold ? 1 : faint);
      for (const auto& line : lines_) {
        if (!is_such(line)) continue;
        const auto& [ends, bundle] = line;
        add(R"(<path data-cables="{}" d="{}" stroke-width="{:.1f}"><title>{}</title></path>)",
            fmt::join(bundle.cables, " "),
            course(layout_.places[ends.first], layout_.places[ends.second]),
            (is_bold ? 2.2 * zoom : 1.2) + std::log2(bundle.cables.size()), title_of(bundle));
      }
      add("</g>");
    }
  }

  void draw_node(std::size_t index) {
    if (is_folded(index)) return;
    const Scene::Node& node = scene_.nodes[index];
    const Layout::Place& at = layout_.places[index];
    const std::string label = escape_markup(node.label, Layout::max_letters);
    const std::string_view kind = std::array{"", "adapter", "switch", "router"}[raw(node.type)];
    const std::string_view colour =
        node.powered ? std::array{"", "#12866f", "#23466e", "#7a4a1d"}[raw(node.type)] : "#98a2b3";
    const bool is_turned = at.form == Form::below || (at.form == Form::box && layout_.is_upright);
    add(R"svg(<g class="{}" data-node="{}" transform="translate({:.0f} {:.0f}){}">)svg"
        "<title>{}{}{}</title>",
        kind, index, at.x, at.y, is_turned ? " rotate(90)" : "", escape_markup(node.name),
        node.description == node.name ? "" : "\n" + escape_markup(node.description),
        node.powered                         ? ""
        : scene_.kind == Scene::Kind::change ? "\ngone"
                                             : "\nno power");
    if (at.form == Form::box) {
      add(R"(<rect x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{:.0f}" rx="5" fill="{}"/>)"
          R"(<text y="4" text-anchor="middle" fill="#fff">{}</text></g>)",
          -layout_.box_length / 2, -Layout::box_thickness / 2, layout_.box_length,
          Layout::box_thickness, colour, label);
    } else {
      add(R"(<rect x="-5" y="-5" width="10" height="10" rx="2" fill="{}"/>)"
          R"(<text y="4" {} fill="#344054">{}</text></g>)",
          colour, at.form == Form::left ? R"(x="-9" text-anchor="end")" : R"(x="9")", label);
    }
  }

  void draw_count(std::size_t node, const Bundle& bundle) {
    const Layout::Place& at = layout_.places[node];
    const bool is_well = bundle.health == Health::active;
    add(R"svg(<g class="folded" data-switch="{}" data-cables="{}" )svg"
        R"svg(transform="translate({:.0f} {:.0f})"><title>{}</title>)svg"
        R"(<rect x="-12" y="-8" width="24" height="16" rx="8" fill="{}"/>)"
        R"(<text y="4" text-anchor="middle" fill="#fff">{}</text></g>)",
        node, fmt::join(bundle.cables, " "), at.x + (layout_.shape == Layout::Shape::grid ? 18 : 0),
        at.y + layout_.box_height() / 2 + 10, title_of(bundle),
        is_well ? "#12866f" : pens[raw(bundle.health)].colour, bundle.cables.size());
  }

  void draw_legend(double y, double zoom) {
    add(R"svg(<g class="legend" transform="translate({:.0f} {:.0f}) scale({:.2f})">)svg",
        layout_.width / 2, y, zoom);
    int x = -228;
    for (std::size_t health = 0; health < pens.size(); ++health) {
      const Pen& pen = pens[health];
      const std::string meaning = meaning_of(static_cast<Health>(health));
      if (meaning.empty()) continue;
      add(R"(<path d="M{} 0h28" stroke="{}" stroke-width="2.2" stroke-dasharray="{}"/>)"
          R"(<text x="{}" y="4" fill="#344054">{}</text>)",
          x, pen.colour, pen.dashes, x + 34, meaning);
      x += 96;
    }
    add("</g>");
  }

  const Scene& scene_;
  const Layout layout_;
  std::map<std::pair<std::size_t, std::size_t>, Bundle> lines_;
  /// The cables to folded adapters, by switch.
  std::map<std::size_t, Bundle> counts_;
  std::string svg_;
};

}  // namespace

std::string draw_svg(const Scene& scene) { return Painter(scene).finish(); }

std::string draw_svg(const topology::Topology& topology) {
  return draw_svg(scene_of(topology, topology::Hosts(topology)));
}

}  // namespace ibtwin::inspect
