package server

import (
	"bytes"
	_ "embed" // for the template
	"html/template"
	"net/http"
	"slices"
	"sync"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

const (
	maxMissRowsSize = 32 << 10
	// missRowSize is about what a row takes without its text.
	missRowSize = 100
)

var (
	//go:embed page.html
	pageSource string
	statusPage = ui.NewPage[overview](pageSource)
)

// overview is the status page. Any client may read it, so it names no path of the host and no other client.
type overview struct {
	HasCA, Damaged bool
	Bundles        []bundleOverview
	Size           int64
	// Misses are those of MissCount that fit.
	Misses    []misses.Miss
	MissCount int
}

type bundleOverview struct {
	*site.Bundle
	Size  int64
	Kinds []kindCount
}

type kindCount struct {
	Kind  manifests.Kind
	Count int
}

func (s *Server) servePage(w http.ResponseWriter, snap *snapshot) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", ui.PagePolicy)
	_, _ = w.Write(s.renderPage(snap)) // it fails only if the client has left
}

// pageCache has the status page as it was last made. Clients that do not read keep it in memory, so
// they share it, and it is small.
type pageCache struct {
	mutex    sync.Mutex
	snapshot *snapshot
	revision int
	content  []byte
}

func (s *Server) renderPage(snap *snapshot) []byte {
	s.page.mutex.Lock()
	defer s.page.mutex.Unlock()
	revision := s.misses.Revision()
	if s.page.snapshot == snap && s.page.revision == revision {
		return s.page.content
	}
	missed := s.misses.List()
	o := snap.overview()
	o.MissCount = len(missed)
	o.Misses = missesToShow(missed)
	var rendered bytes.Buffer
	_ = statusPage.Write(&rendered, o) // The template fits its data.
	s.page.snapshot = snap
	s.page.revision = revision
	s.page.content = rendered.Bytes()
	return s.page.content
}

// missesToShow returns as many as fit on the page, the latest first. It takes each client's latest
// before any client's second, so that one client cannot hide the others'.
func missesToShow(oldestFirst []misses.Miss) []misses.Miss {
	var rounds [][]*misses.Miss
	taken := map[string]int{}
	for i := range slices.Backward(oldestFirst) {
		miss := &oldestFirst[i]
		round := taken[miss.Owner()]
		taken[miss.Owner()]++
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], miss)
	}
	var shown []misses.Miss
	size := 0
	for _, miss := range slices.Concat(rounds...) {
		size += missRowSize + len(template.HTMLEscapeString(miss.Describe()))
		if size > maxMissRowsSize {
			break
		}
		shown = append(shown, *miss)
	}
	slices.SortStableFunc(shown, func(a, b misses.Miss) int { return b.Last.Compare(a.Last) })
	return shown
}

func (snap *snapshot) summarize() overview {
	o := overview{HasCA: snap.site.CAFile() != "", Damaged: snap.damage != nil}
	counted := map[manifests.Blob]bool{}
	for _, b := range slices.Backward(snap.bundles) {
		shown := bundleOverview{Bundle: b, Kinds: countKinds(b.Lock.Artifacts)}
		for _, blob := range b.Blobs() {
			shown.Size += blob.Size
			if !counted[blob] {
				o.Size += blob.Size
				counted[blob] = true
			}
		}
		o.Bundles = append(o.Bundles, shown)
	}
	return o
}

func countKinds(sorted []manifests.Artifact) (counts []kindCount) {
	for i, artifact := range sorted {
		if i == 0 || artifact.Kind != sorted[i-1].Kind {
			counts = append(counts, kindCount{Kind: artifact.Kind})
		}
		counts[len(counts)-1].Count++
	}
	return counts
}
