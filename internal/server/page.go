package server

import (
	_ "embed" // for the template
	"net/http"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/page"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/manifests"
)

var (
	//go:embed page.html
	pageSource string
	statusPage = page.New[overview](pageSource)
)

// overview is the status page. Any client may read it, so it names no path of the host and no other client.
type overview struct {
	HasCA, Damaged bool
	Bundles        []bundleOverview
	Size           int64
	Misses         []site.Miss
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

func (s *Server) servePage(w http.ResponseWriter, now *snapshot) {
	misses, err := now.site.MissesOf(now.bundles, time.Time{})
	if err != nil {
		s.log.Warnf("%v", err)
	}
	slices.SortStableFunc(misses, func(a, b site.Miss) int { return b.Last.Compare(a.Last) })
	o := overview{HasCA: now.site.CAFile() != "", Damaged: now.damage != nil, Misses: misses}
	counted := map[manifests.Blob]bool{}
	for _, b := range slices.Backward(now.bundles) {
		shown := bundleOverview{Bundle: b, Kinds: countKinds(b.Lock.Artifacts)}
		for _, blob := range b.Blobs() {
			if shown.Size += blob.Size; !counted[blob] {
				o.Size, counted[blob] = o.Size+blob.Size, true
			}
		}
		o.Bundles = append(o.Bundles, shown)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", page.Policy)
	_ = statusPage.Write(w, o) // it fails only if the client has left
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
