package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/manifests"
)

const largestShown = 10

// chart is a table with a bar in each row, largest first.
type chart struct {
	Of   string
	Bars []bar
	// Total is nil unless the bars cover everything.
	Total *bar
}

type bar struct {
	Label string
	Count int
	// Bytes is the content, New the part of it that the base lacks, and Stored what it takes in the file.
	Bytes, New, Stored int64
}

func (v *view) drawCharts() {
	v.Kinds = v.chartBy("Kind", func(r row) string { return r.Kind.Info().Heading })
	v.Hosts = v.chartBy("Host", func(r row) string { return r.Host })
	for _, host := range v.Hosts.Bars {
		if host.Label != fromBuilder && host.Label != fromMetadata {
			v.HostCount++
		}
	}
	v.Largest.Of = "Item"
	for _, r := range v.Rows {
		if v.Base != nil && !r.IsNew {
			continue
		}
		b := bar{Label: r.Title()}
		v.addSizes(&b, r.Blobs(), map[manifests.Blob]bool{})
		v.Largest.Bars = append(v.Largest.Bars, b)
	}
	v.Largest.sort()
	v.Largest.Bars = v.Largest.Bars[:min(len(v.Largest.Bars), largestShown)]
}

// chartBy groups the rows by a label. It counts a blob that several share once, so the bars add up to the total.
func (v *view) chartBy(of string, label func(row) string) chart {
	c := chart{Of: of, Total: &bar{}}
	positions := map[string]int{}
	counted := map[manifests.Blob]bool{}
	for _, r := range v.Rows {
		name := label(r)
		if _, known := positions[name]; !known {
			positions[name] = len(c.Bars)
			c.Bars = append(c.Bars, bar{Label: name})
		}
		b := &c.Bars[positions[name]]
		b.Count++
		v.addSizes(b, r.Blobs(), counted)
	}
	for _, b := range c.Bars {
		c.Total.Count += b.Count
		c.Total.Bytes += b.Bytes
		c.Total.Stored += b.Stored
	}
	c.sort()
	return c
}

// addSizes adds to a bar the blobs that are not counted yet.
func (v *view) addSizes(b *bar, blobs []manifests.Blob, counted map[manifests.Blob]bool) {
	for _, blob := range blobs {
		if counted[blob] {
			continue
		}
		counted[blob] = true
		b.Bytes += blob.Size
		b.Stored += v.carried[blob].Size
		if v.isNew(blob) {
			b.New += blob.Size
		}
	}
}

func (c chart) sort() {
	slices.SortStableFunc(c.Bars, func(a, b bar) int { return cmp.Compare(b.Bytes, a.Bytes) })
}

// Width returns a bar's width in CSS, relative to the longest. Any size above 0 stays visible.
func (c chart) Width(size int64) string {
	if size <= 0 {
		return "0"
	}
	return fmt.Sprintf("%.1f%%", max(0.5, 100*float64(size)/float64(c.Bars[0].Bytes)))
}
