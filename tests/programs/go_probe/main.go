// Prints, as JSON, what the libraries of Kubernetes' device plugins and of node_exporter find.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/Mellanox/rdmamap"
	"github.com/jaypipes/ghw/pkg/pci"
	"github.com/prometheus/procfs/sysfs"
)

type function struct {
	Vendor  string
	Product string
	Class   string
	Driver  string
	Devices []string
}

type device struct {
	CharDevices []string
	Counters    map[string]uint64
	HwCounters  map[string]uint64
}

func must[Value any](value Value, err error) Value {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func byName(entries []rdmamap.RdmaStatEntry) map[string]uint64 {
	values := map[string]uint64{}
	for _, entry := range entries {
		values[entry.Name] = entry.Value
	}
	return values
}

func main() {
	functions := map[string]function{}
	for _, each := range must(pci.New()).Devices {
		functions[each.Address] = function{each.Vendor.ID, each.Product.ID, each.Class.ID,
			each.Driver, rdmamap.GetRdmaDevicesForPcidev(each.Address)}
	}
	devices := map[string]device{}
	for _, name := range rdmamap.GetRdmaDeviceList() {
		stats := must(rdmamap.GetRdmaSysfsAllPortsStats(name)).PortStats[0]
		devices[name] = device{rdmamap.GetRdmaCharDevices(name), byName(stats.Stats),
			byName(stats.HwStats)}
	}
	exported := must(must(sysfs.NewDefaultFS()).InfiniBandClass())
	found := map[string]any{"functions": functions, "devices": devices, "procfs": exported}
	if err := json.NewEncoder(os.Stdout).Encode(found); err != nil {
		log.Fatal(err)
	}
}
