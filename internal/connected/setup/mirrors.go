package setup

import (
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

// findOldMirrors returns the servers at which the inventories' offline settings point.
func findOldMirrors(inventories []string, log *ui.Log) []string {
	var hosts []string
	for _, inventory := range inventories {
		// plan reports an inventory that cannot be read, and a mirror that only a vault names.
		servers, _ := kubespray.FindOfflineServers(inventory)
		for _, server := range servers {
			if manifests.IsLocation(server.Host) {
				hosts = append(hosts, server.Host)
			}
		}
	}
	hosts = sorted.Set(hosts)
	if len(hosts) > 0 {
		log.Printf("the inventory's offline settings point at %s; with `replaces` in the spec, the site takes "+
			"their place and the inventory stays as it is", text.Printable(strings.Join(hosts, " and ")))
	}
	return hosts
}
