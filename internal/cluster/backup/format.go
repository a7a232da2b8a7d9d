// Package backup writes a whole site into one encrypted file, and makes a site of such a file.
// docs/reference/formats.md has the format.
package backup

import (
	"fmt"
	"io"
	"path"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	kind   = "spraycan-backup"
	format = 1

	// The entries at the top of the tar, in their order.
	indexName      = "backup.json"
	siteTop        = "site"
	inventoriesTop = "inventories"

	maxIndexSize = 4 << 20
	maxEntries   = 1_000_000
	// blockSize is what a file may take on the disk beyond its size.
	blockSize = 4 << 10
)

var (
	environmentsTop = path.Join(siteTop, site.EnvironmentsName)
	blobsTop        = path.Join(siteTop, site.BlobsName)
)

// Index says what a backup holds.
type Index struct {
	Kind     string    `json:"kind"`
	Format   int       `json:"format"`
	Spraycan string    `json:"spraycan"`
	Created  time.Time `json:"created"`
	// Dir, Arch and Owner are those of the site as it was.
	Dir   string   `json:"dir"`
	Arch  string   `json:"arch"`
	Owner int      `json:"owner"`
	URLs  []string `json:"urls"`
	// Blobs is unset if the bundles' content is left out.
	Blobs bool `json:"blobs"`
	// Bundles describe the files that give that content.
	Bundles      []string    `json:"bundles"`
	Environments []string    `json:"environments"`
	Inventories  []Inventory `json:"inventories"`
	// Admins names the users whose numbers the environments hold.
	Admins map[int]string `json:"admins"`
	// Size is about what the site takes on a disk.
	Size int64 `json:"size"`
}

// Inventory is a link of an environment.
type Inventory struct {
	Environment string `json:"environment"`
	Link        string `json:"link"`
	Path        string `json:"path"`
	// Copy is its place below inventories/, if the backup has it there.
	Copy string `json:"copy,omitempty"`
}

// Print writes the index as a table.
func (x Index) Print(out io.Writer) error {
	var copied []string
	for _, inventory := range x.Inventories {
		if inventory.Copy != "" {
			copied = append(copied, inventory.Path+" of "+inventory.Environment)
		}
	}
	size := text.Size(x.Size)
	if !x.Blobs {
		size += ", without the bundles' content"
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range []struct {
		name   string
		values []string
	}{
		{"site", []string{x.Dir + ", as of " + x.Created.Format(time.RFC3339)}},
		{"address", x.URLs},
		{"bundles", x.Bundles},
		{"environments", []string{strings.Join(x.Environments, ", ")}},
		{"inventories", copied},
		{"size", []string{size}},
	} {
		name := row.name
		for _, value := range row.values {
			if value != "" {
				fmt.Fprintf(table, "%s\t%s\n", name, text.Printable(value))
				name = ""
			}
		}
	}
	return table.Flush()
}
