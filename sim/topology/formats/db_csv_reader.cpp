// Reads ibdiagnet's db_csv, with its port settings and counters.
#include <fmt/format.h>

#include <array>
#include <span>
#include <unordered_map>

#include "sim/topology/formats/draft.hpp"
#include "sim/topology/formats/text/csv_sections.hpp"
#include "sim/topology/formats/text/fields.hpp"
#include "sim/topology/presets.hpp"
#include "sim/wire/counters.hpp"

namespace ibtwin::topology {
namespace {

struct DbColumn {
  std::string_view column;
  /// The specification's, if it differs.
  std::string_view name = column;
};

constexpr std::array<DbColumn, 2> db_node_columns{{{"revision", "Revision"}, {"PartitionCap"}}};

constexpr std::array<DbColumn, 4> db_switch_columns{{{"LinearFDBCap"},
                                                     {"MCastFDBCap", "MulticastFDBCap"},
                                                     {"LifeTimeValue"},
                                                     {"PartEnfCap", "PartitionEnforcementCap"}}};

constexpr std::array<DbColumn, 13> db_link_columns{{{"MTUCap"},
                                                    {"NMTU", "NeighborMTU"},
                                                    {"VLCap"},
                                                    {"OpVLs", "OperationalVLs"},
                                                    {"VLHighLimit"},
                                                    {"HoQLife", "HOQLife"},
                                                    {"VLStallCnt", "VLStallCount"},
                                                    {"PartEnfInb", "PartitionEnforcementInbound"},
                                                    {"PartEnfOutb", "PartitionEnforcementOutbound"},
                                                    {"FilterRawInb", "FilterRawInbound"},
                                                    {"FilterRawOutb", "FilterRawOutbound"},
                                                    {"LocalPhyError", "LocalPhyErrors"},
                                                    {"OverrunErrs", "OverrunErrors"}}};

/// A switch's other ports have zeros here. M_Keys stay out, since they would lock the tools out.
constexpr std::array<DbColumn, 9> db_end_port_columns{{{"GIDPrfx", "GidPrefix"},
                                                       {"MSMLID", "MasterSMLID"},
                                                       {"MSMSL", "MasterSMSL"},
                                                       {"SubnTmo", "SubnetTimeOut"},
                                                       {"RespTimeValue"},
                                                       {"GUIDCap"},
                                                       {"MKeyViolations", "M_KeyViolations"},
                                                       {"PKeyViolations", "P_KeyViolations"},
                                                       {"QKeyViolations", "Q_KeyViolations"}}};

/// ibdiagnet packs PortInfo's masks of speeds and Mellanox's into one number, a byte each.
Rates rates_in(const CsvRow& row, std::string_view width_column, std::string_view speed_column) {
  // LinkSpeedExtEnabled's code for "none of them".
  constexpr unsigned extended_speeds_off = 30;
  const auto widths = static_cast<unsigned>(row.find(width_column, UINT8_MAX).value_or(0));
  const auto speeds = static_cast<unsigned>(row.find(speed_column, UINT32_MAX).value_or(0));
  const unsigned extended = speeds >> 8U & 0xffU;
  return {.widths = wire::decode_widths(widths),
          .speeds = wire::decode_speeds({.base = speeds & 0xffU,
                                         .extended = extended == extended_speeds_off ? 0 : extended,
                                         .extended2 = speeds >> 24U,
                                         .mellanox = speeds >> 16U & 0xffU})};
}

std::optional<Rate> active_rate(const CsvRow& row) {
  const Rates active = rates_in(row, "LinkWidthActv", "LinkSpeedActv");
  return negotiate(active, active);
}

/// A port may report "all that I support" as enabled.
Rates enabled_rates(const CsvRow& row) {
  Rates enabled = rates_in(row, "LinkWidthEn", "LinkSpeedEn");
  const Rates supported = rates_in(row, "LinkWidthSup", "LinkSpeedSup");
  if (!supported.widths.empty()) enabled.widths = enabled.widths & supported.widths;
  if (!supported.speeds.empty()) enabled.speeds = enabled.speeds & supported.speeds;
  return enabled;
}

class DbCsvReader {
 public:
  DbCsvReader(std::string_view text, std::string_view file_name, const ReadOptions& options)
      : sections_(text, file_name, options), draft_(file_name, options) {
    for (const char* needed : {"NODES", "PORTS", "LINKS"}) {
      if (sections_.has(lower_case(needed))) continue;
      refuse_unless_partial(options, {file_name},
                            fmt::format("the file is incomplete: it has no {} section", needed),
                            "what that would say");
    }
  }

  Topology read() && {
    read_section("nodes", &DbCsvReader::read_node);
    read_section("switches", &DbCsvReader::read_switch);
    read_section("links", &DbCsvReader::read_link);
    read_section("ports", &DbCsvReader::read_port);
    read_section("extended_port_info", &DbCsvReader::read_extended_port);
    read_section("pm_info", &DbCsvReader::read_counters);
    read_section("nodes_info", &DbCsvReader::read_firmware);
    read_section("pkey", &DbCsvReader::read_p_key);
    for (const auto& [port, place] : without_rate_)
      draft_.set_rate(place, {port.first, port.second}, {});
    Topology topology = std::move(draft_).finish();
    for (auto& entry : presets_) topology.presets().ports.push_back(std::move(entry.second));
    for (const auto& [one, other] : topology.links()) {
      if (const auto best = negotiate(enabled_[one], enabled_[other]))
        topology.set_could_be(one, *best);
    }
    return topology;
  }

 private:
  void read_section(const std::string& name, void (DbCsvReader::*read_row)(const CsvRow&)) {
    sections_.for_each_row(name, [&](const CsvRow& row) { (this->*read_row)(row); });
  }

  PortPreset& preset(End end) {
    return presets_.try_emplace({end.node, end.port}, PortPreset{end}).first->second;
  }

  void copy_settings(const CsvRow& row, std::span<const DbColumn> columns, End end) {
    for (const auto& [column, name] : columns) {
      if (const auto value = row.find(column)) preset(end).settings[std::string(name)] = *value;
    }
  }

  std::optional<NodeId> node_in(const CsvRow& row, std::string_view column) {
    const Guid guid{row.number(column, 0, UINT64_MAX)};
    const auto found = by_guid_.find(guid);
    return found == by_guid_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Empty if NODES lacks the node. Any link to it is reported.
  std::optional<End> port_in(const CsvRow& row, std::string_view node_column,
                             std::string_view port_column) {
    const auto node = node_in(row, node_column);
    if (!node) return std::nullopt;
    const End end{*node, static_cast<PortNumber>(row.number(port_column, 0, max_ports))};
    if (end.port != PortNumber::management || !draft_[*node].is_switch())
      draft_.port(row.place, end);
    return end;
  }

  void read_node(const CsvRow& row) {
    const Guid guid{row.number("NodeGUID", 1, UINT64_MAX)};
    if (const auto earlier = node_in(row, "NodeGUID")) {
      throw Error(fmt::format("the node {:#018x} is already defined (line {})", raw(guid),
                              draft_.place_of(*earlier).line));
    }
    const NodeId id = draft_.add(row.place, static_cast<NodeType>(row.number("NodeType", 1, 3)),
                                 guid, row.text("NodeDesc"),
                                 static_cast<unsigned>(row.number("NumPorts", 1, max_ports)));
    by_guid_.emplace(guid, id);
    Node& node = draft_[id];
    node.system_image_guid = Guid{row.find("SystemImageGUID").value_or(raw(guid))};
    node.vendor_id = static_cast<std::uint32_t>(row.find("VendorID", 0xff'ffff).value_or(0));
    node.device_id = static_cast<std::uint16_t>(row.find("DeviceID", UINT16_MAX).value_or(0));
    copy_settings(row, db_node_columns, {id, port_number(node.is_switch() ? 0 : 1)});
  }

  void read_switch(const CsvRow& row) {
    const auto node = node_in(row, "NodeGUID");
    if (!node || !draft_[*node].is_switch()) return;
    draft_[*node].enhanced_port0 = row.find("ENP0").value_or(0) != 0;
    copy_settings(row, db_switch_columns, {*node, PortNumber::management});
  }

  /// Newer firmware leaves the narrow fields at 0.
  void read_firmware(const CsvRow& row) {
    const auto node = node_in(row, "NodeGUID");
    const auto version_in = [&](const std::string& prefix) {
      const auto part = [&](const char* name) {
        return static_cast<unsigned>(row.find(prefix + name, UINT32_MAX).value_or(0));
      };
      return FirmwareVersion{part("Major"), part("Minor"), part("SubMinor")};
    };
    const FirmwareVersion version = std::max(version_in("FWInfo_"), version_in("FWInfo_Extended_"));
    if (!node || version.major == 0) return;
    draft_[*node].firmware = {version, std::string(trim(row.text("FWInfo_PSID")))};
  }

  void read_link(const CsvRow& row) {
    const auto one = port_in(row, "NodeGuid1", "PortNum1");
    const auto other = port_in(row, "NodeGuid2", "PortNum2");
    if (!one || !other) {
      return draft_.list_cable_to_missing(row.place, row.text(one ? "NodeGuid2" : "NodeGuid1"));
    }
    draft_.state_cable(row.place, *one, *other);
    for (const End end : {*one, *other}) without_rate_.try_emplace({end.node, end.port}, row.place);
  }

  void read_port(const CsvRow& row) {
    const auto end = port_in(row, "NodeGuid", "PortNum");
    if (!end) return;
    const bool is_end_port = end->port == PortNumber::management || !draft_[end->node].is_switch();
    if (is_end_port) {
      Port& port = draft_.end_port(row.place, *end);
      port.guid = Guid{row.find("PortGuid").value_or(raw(port.guid))};
      port.lid = port_lid(row.find("LID").value_or(0));
      port.lmc = static_cast<unsigned>(row.find("LMC", max_lmc).value_or(0));
    }
    if (without_rate_.erase({end->node, end->port}) > 0) {
      draft_.set_rate(row.place, *end, active_rate(row));
      if (active_rate(row)) enabled_[*end] = enabled_rates(row);
    }
    // Of a port that is down, nothing else is reliable. A base port 0 has no state, nor a link.
    constexpr std::uint64_t down = 1;
    const std::uint64_t state = row.find("PortState").value_or(0);
    if (is_end_port && state != down) copy_settings(row, db_end_port_columns, *end);
    if (state > down) copy_settings(row, db_link_columns, *end);
  }

  void read_extended_port(const CsvRow& row) {
    const auto end = port_in(row, "NodeGuid", "PortNum");
    const auto mask = static_cast<unsigned>(row.find("LinkSpeedActive", UINT8_MAX).value_or(0));
    if (!end || !draft_.is_listed(*end) || wire::decode_speeds({.mellanox = mask}).empty()) return;
    const Rate rate = draft_.port(row.place, *end).enabled.best();
    draft_.set_rate(row.place, *end, Rate{rate.width, std::max(rate.speed, Speed::fdr10)});
  }

  void read_counters(const CsvRow& row) {
    const auto end = port_in(row, "NodeGUID", "PortNumber");
    if (!end) return;
    for (const wire::CounterNames& names : wire::counter_names()) {
      // Those of PortCounters, PortCountersExtended and the two attributes of details.
      if (names.counter > wire::Counter::hoq_lifetime_discards) continue;
      // The narrow counters stop at their maximum.
      std::uint64_t total = 0;
      for (const char* suffix : {"", "Ext", "Extended"}) {
        total = std::max(total, row.find(names.iba + suffix).value_or(0));
      }
      if (total != 0) preset(*end).counters[names.iba] = total;
    }
  }

  void read_p_key(const CsvRow& row) {
    constexpr std::uint64_t block_size = 32;
    constexpr std::uint64_t max_blocks = 32;
    constexpr std::uint64_t full_member = 0x8000;
    const auto end = port_in(row, "NodeGUID", "LocalPortNum");
    if (!end) return;
    const std::uint64_t index = row.number("BlockNum", 0, max_blocks - 1) * block_size +
                                row.number("Index", 0, max_blocks * block_size - 1) % block_size;
    std::vector<PKey>& keys = preset(*end).p_keys;
    keys.resize(std::max(keys.size(), index + 1));
    keys[index] = static_cast<PKey>(row.number("PKey", 0, UINT16_MAX) |
                                    row.number("Membership", 0, 1) * full_member);
  }

  CsvSections sections_;
  Draft draft_;
  std::unordered_map<Guid, NodeId> by_guid_;
  std::map<std::pair<NodeId, PortNumber>, PortPreset> presets_;
  std::map<End, Rates> enabled_;
  /// Cabled ports that PORTS has not shown yet.
  std::map<std::pair<NodeId, PortNumber>, Place> without_rate_;
};

}  // namespace

bool is_db_csv_line(std::string_view line) {
  Cursor cursor(line);
  cursor.take("\"");
  // A cabling plan may call a column Start_Device.
  return cursor.take("START_") && !cursor.take("Device") && !cursor.take("Port,");
}

Topology read_db_csv(std::string_view text, std::string_view file_name,
                     const ReadOptions& options) {
  return DbCsvReader(text, file_name, options).read();
}

}  // namespace ibtwin::topology
