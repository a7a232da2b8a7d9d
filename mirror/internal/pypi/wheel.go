package pypi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
)

// glibcMinor is the oldest glibc 2 that a site may have: that of RHEL 8.
const glibcMinor = 28

// wheel is what a wheel's file name says. Each tag may be a dotted set.
type wheel struct{ name, version, build, python, abi, platform string }

var wheelName = regexp.MustCompile(`^([\w.]+)-([\w.!+]+)(?:-(\d[\w.]*))?-([\w.]+)-([\w.]+)-([\w.]+)\.whl$`)

func parseWheel(filename string) (wheel, bool) {
	m := wheelName.FindStringSubmatch(filename)
	if m == nil {
		return wheel{}, false
	}
	return wheel{normalize(m[1]), m[2], m[3], m[4], m[5], m[6]}, true
}

// tags ranks the "python-abi-platform" tags that a target accepts. Lower is better.
type tags map[string]int

// tags lists them in the order that pip prefers.
func (t target) tags() tags {
	var platforms []string
	for minor := glibcMinor; minor >= 5; minor-- {
		platforms = append(platforms, fmt.Sprintf("manylinux_2_%d_%s", minor, platform.Machine(t.arch)))
		if alias, ok := map[int]string{17: "manylinux2014_", 12: "manylinux2010_", 5: "manylinux1_"}[minor]; ok {
			platforms = append(platforms, alias+platform.Machine(t.arch))
		}
	}
	platforms = append(platforms, "linux_"+platform.Machine(t.arch))

	own := fmt.Sprintf("cp3%d", t.minor)
	compiled := []string{own + "-" + own, own + "-abi3", own + "-none"}
	pure := []string{fmt.Sprintf("py3%d-none", t.minor), "py3-none"}
	for minor := t.minor - 1; minor >= 0; minor-- {
		compiled = append(compiled, fmt.Sprintf("cp3%d-abi3", minor))
		pure = append(pure, fmt.Sprintf("py3%d-none", minor))
	}
	ranks := tags{}
	for _, prefix := range slices.Concat(compiled, pure) {
		for _, platform := range platforms {
			ranks[prefix+"-"+platform] = len(ranks)
		}
	}
	for _, prefix := range slices.Concat([]string{own + "-none"}, pure) {
		ranks[prefix+"-any"] = len(ranks)
	}
	return ranks
}

// rank returns the rank of a wheel's best tag, and whether it has any that fits.
func (ranks tags) rank(w wheel) (best int, fits bool) {
	for python := range strings.SplitSeq(w.python, ".") {
		for abi := range strings.SplitSeq(w.abi, ".") {
			for platform := range strings.SplitSeq(w.platform, ".") {
				if rank, ok := ranks[python+"-"+abi+"-"+platform]; ok && (!fits || rank < best) {
					best = rank
					fits = true
				}
			}
		}
	}
	return best, fits
}
