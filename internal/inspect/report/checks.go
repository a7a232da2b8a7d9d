package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// check is how an item was verified when it was locked.
type check int

// The checks, with the strongest first.
const (
	bySignature check = iota
	byAptIndex
	byRPM
	byChecksum
	byDigest
	byIndex
	byAccepted // From here on, nothing but a connection or the builder vouched for the item.
	byTag
	byDownload
	byPlainHTTP
	byBuilder
)

var checkWords = map[check]struct{ name, means string }{
	bySignature: {"Signature", "cosign found a signature by the signer that the spec names."},
	byAptIndex:  {"Signed index", "Its digest is in an index that the repository's key signed."},
	byRPM:       {"Signed index or RPM", "The repository's key signed an index with its digest, or else the package."},
	byChecksum:  {"Stated checksum", "It has the checksum that kubespray, its maker or the spec states."},
	byDigest:    {"Stated digest", "It has the digest or commit by which it was asked for."},
	byIndex:     {"Index checksum", "It has the checksum that its server lists. No signature was checked."},
	byAccepted:  {"Accepted checksum", "The spec's author overrode its checksum. See Exceptions."},
	byTag:       {"Tag only", "Its registry gave this digest for its tag. No signature was checked."},
	byDownload:  {"Download only", "It is as its server sent it. The lock records no other check."},
	byPlainHTTP: {"Plain HTTP", "No checksum was stated, and its address has no TLS."},
	byBuilder:   {"Build host", "It comes from the build host. Only the bundle's signer vouches for it."},
}

func (c check) Name() string  { return checkWords[c].name }
func (c check) Means() string { return checkWords[c].means }
func (c check) IsWeak() bool  { return c >= byAccepted }

// checksByKind has the kinds that may be verified by more than a checksum. Each reports whether it was.
var checksByKind = map[manifests.Kind]func(manifests.Artifact) (check, bool){
	manifests.KindImage:   checkOfImage,
	manifests.KindChart:   checkOfChart,
	manifests.KindPackage: checkOfPackage,
	manifests.KindPython:  checkOfListed,
	manifests.KindGalaxy:  checkOfListed,
	manifests.KindSource:  checkOfSource,
}

// CheckOf tells how an item was verified. It claims only what the lock shows.
func (v *view) CheckOf(item manifests.Artifact) check {
	if hostOf(item) == fromBuilder && item.Signer == (manifests.Signer{}) {
		return byBuilder
	}
	if slices.ContainsFunc(v.Lock.Accept, func(a manifests.Acceptance) bool { return a.Ref == item.Ref }) {
		return byAccepted
	}
	if checkOfKind := checksByKind[item.Kind]; checkOfKind != nil {
		if found, ok := checkOfKind(item); ok {
			return found
		}
	}
	switch {
	case item.Checksum != "":
		return byChecksum
	case strings.HasPrefix(strings.TrimPrefix(item.Ref, "git+"), "http://"):
		return byPlainHTTP
	}
	return byDownload
}

func checkOfImage(image manifests.Artifact) (check, bool) { //nolint:unparam // the form of checksByKind
	switch {
	case image.Signer != manifests.Signer{}:
		return bySignature, true
	case strings.Contains(image.Ref, "@"):
		return byDigest, true
	}
	return byTag, true
}

func checkOfChart(chart manifests.Artifact) (check, bool) {
	if strings.HasPrefix(chart.Ref, "oci://") {
		return byTag, chart.Checksum == ""
	}
	return byIndex, chart.InIndex
}

// checkOfPackage leaves out a repository's keys and modules, which have no URL.
func checkOfPackage(p manifests.Artifact) (check, bool) {
	if len(p.Platforms) == 0 || hostOf(p) == fromMetadata {
		return byDownload, false
	}
	os, _, _ := strings.Cut(p.Platforms[0], "/")
	if platform.Lookup(os).Packaging == platform.Apt {
		return byAptIndex, true
	}
	return byRPM, true
}

func checkOfListed(listed manifests.Artifact) (check, bool) { return byIndex, listed.Checksum != "" }

func checkOfSource(source manifests.Artifact) (check, bool) {
	return byDigest, source.Commit != "" && source.Commit == source.Version
}

// tally is a check with the number of items that had it.
type tally struct {
	check
	Count int
}

// Checks counts the items by their checks.
func (v *view) Checks() (tallies []tally) {
	counts := map[check]int{}
	for _, r := range v.Rows {
		counts[v.CheckOf(r.Artifact)]++
	}
	for _, c := range slices.Sorted(maps.Keys(counts)) {
		tallies = append(tallies, tally{c, counts[c]})
	}
	return tallies
}
