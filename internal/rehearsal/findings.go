package rehearsal

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/manifests"
)

// attempt is a lookup, a packet or a request to the proxy.
type attempt struct {
	time time.Time
	// machine may be empty, and from is its address or a pod's.
	machine, from string
	// host is a name or an address, and port is 0 unless it is a packet's.
	host string
	port uint16
}

// failedPull is an image of a pod or a workload that a node could not pull.
type failedPull struct {
	time                  time.Time
	machine, image, cause string
}

// evidence is all that was noted during a rehearsal.
type evidence struct {
	misses     []misses.Miss
	attempts   []attempt
	unpulled   []failedPull
	lock       *manifests.Lock
	transcript *transcript
	census     *census
	places     *containers.Places
	// machines has the name for each address.
	machines map[string]string
	// systems has the OS of each host.
	systems map[string]string
	// nodes are those of the bundle's spec.
	nodes []manifests.Node
}

// judge adds the findings to a verdict, with their cure, and what was asked of the user's own network.
func (e evidence) judge(v *Verdict) {
	e.misses = slices.Concat(e.misses, e.judgePulls(v))
	for _, miss := range e.misses {
		asker, isNamed := e.census.namerOf(cmp.Or(miss.Of, miss.Ref))
		if !isNamed {
			asker = e.asker(attempt{time: miss.First, from: miss.Owner()})
		}
		v.Findings = append(v.Findings, Finding{Kind: string(miss.Kind), Ref: miss.Describe(), Asker: asker})
	}
	packages := e.missingPackages()
	v.Findings = append(v.Findings, packages...)
	cures := cures{misses: slices.Clone(e.misses), packages: map[string][]string{}}
	for _, p := range packages {
		cures.addPackage(p.Ref, e.systems[p.Host], e.census.arch)
	}
	for _, a := range e.firstAttempts() {
		finding := e.finding(a)
		if e.isExcused(a) {
			v.noteNotShown("%s of your own network, asked for by %s", finding.Ref, finding.Asker)
			continue
		}
		v.Findings = append(v.Findings, finding)
		cures.addOutside(a, e.transcript.at(a.time).lines)
	}
	v.Spec = cures.specLines(e.nodes)
}

// isExcused reports whether an attempt is one that may be made inside the air gap. containerd tries a replaced
// mirror before the site, which does no harm; a pod or a task that fails without the mirror still depends on it.
func (e evidence) isExcused(a attempt) bool {
	place := e.places.Of(a.host)
	if place == containers.ReplacedMirror {
		return e.asker(a).Pod == "" && e.transcript.at(a.time).failedOn == ""
	}
	return place == containers.OwnNetwork
}

// judgePulls explains the failed pulls that the site has no miss for, as Docker and CRI-O do not ask it for every
// image. It returns a miss for each image that the bundle lacks.
func (e evidence) judgePulls(v *Verdict) (lacking []misses.Miss) {
	for _, pull := range e.unpulled {
		isMissed := slices.ContainsFunc(e.misses, func(m misses.Miss) bool {
			return isSameImage(pull.image, cmp.Or(m.Of, m.Ref))
		})
		isCarried := slices.ContainsFunc(e.lock.Find(manifests.KindImage), func(a manifests.Artifact) bool {
			return isSameImage(pull.image, a.Ref)
		})
		switch {
		case isMissed:
		case isCarried:
			output := fmt.Sprintf("%s cannot pull %s, which the bundle has: %s", pull.machine, pull.image, pull.cause)
			v.Failures = append(v.Failures, Failure{Phase: podsPhase, Output: output})
		case e.places.Of(registryHost(pull.image)) == containers.OwnNetwork:
			v.noteNotShown("%s, which is in your own network", pull.image)
		default:
			lacking = append(lacking, misses.Miss{
				Kind: manifests.KindImage, Ref: pull.image, Count: 1, Last: pull.time, Client: pull.machine,
			})
		}
	}
	return lacking
}

func (e evidence) finding(a attempt) Finding {
	finding := Finding{Kind: kindName, Ref: a.host, Asker: e.asker(a)}
	if address, err := netip.ParseAddr(a.host); err == nil {
		finding.Kind = kindAddress
		if a.port != 0 {
			finding.Ref = netip.AddrPortFrom(address, a.port).String()
		}
	}
	return finding
}

func (e evidence) asker(a attempt) Asker {
	if pod, isPod := e.census.pods[a.from]; isPod {
		return pod
	}
	asker := Asker{Host: cmp.Or(a.machine, e.machines[a.from], a.from), Task: e.transcript.at(a.time).name}
	if e.places.Of(a.from) == containers.InCluster {
		asker.Pod = "a pod at " + a.from
	}
	return asker
}

// firstAttempts returns one attempt for each host that is not the cluster's: the first that has no excuse, if any.
func (e evidence) firstAttempts() (first []attempt) {
	asked := map[string]bool{}
	for _, a := range e.attempts {
		asked[a.host] = true
		if e.census.isService(a.host) || e.places.Of(a.host) == containers.InCluster {
			continue
		}
		known := slices.IndexFunc(first, func(other attempt) bool { return other.host == a.host })
		if known < 0 {
			first = append(first, a)
		} else if e.isExcused(first[known]) && !e.isExcused(a) {
			first[known] = a
		}
	}
	// A resolver also tries each name under its search domains.
	return slices.DeleteFunc(first, func(a attempt) bool {
		for i, c := range a.host {
			if c == '.' && asked[a.host[:i]] && e.places.Of(a.host[i+1:]) == containers.OwnNetwork {
				return true
			}
		}
		return false
	})
}

// noPackage matches what apt and dnf say, as they never ask the site for a package that its index lacks.
var noPackage = regexp.MustCompile(
	`(?:No package (?:matching ')?|Unable to locate package |No match for argument: |Package ')([\w][\w.+-]*)` +
		`(?:' is available| available|' has no installation|\\n|")`)

func (e evidence) missingPackages() (found []Finding) {
	for _, k := range e.transcript.tasks {
		if k.failedOn == "" {
			continue
		}
		for _, match := range noPackage.FindAllStringSubmatch(strings.Join(k.lines, "\n"), -1) {
			if !slices.ContainsFunc(found, func(f Finding) bool { return f.Ref == match[1] }) {
				asker := Asker{Host: k.failedOn, Task: k.name}
				found = append(found, Finding{Kind: kindPackage, Ref: match[1], Asker: asker})
			}
		}
	}
	return found
}

// cures gathers what a spec needs.
type cures struct {
	misses []misses.Miss
	// packages are by the platform that lacks them, as another system may have another name for them.
	packages map[string][]string
	outside  []string
}

// addPackage notes a package. Where the spec names no OS for the host, the user has to.
func (c *cures) addPackage(name, system, arch string) {
	platform := cmp.Or(system, "YOUR-OS") + "/" + arch
	c.packages[platform] = append(c.packages[platform], name)
}

// addOutside notes a host outside, and the files of it that the output of a failed task names.
func (c *cures) addOutside(a attempt, output []string) {
	c.outside = append(c.outside, a.host)
	url := regexp.MustCompile(`https?://` + regexp.QuoteMeta(a.host) + `(:\d+)?/[^\s"'\\]*\w`)
	for _, found := range url.FindAllString(strings.Join(output, "\n"), -1) {
		miss := misses.Miss{Kind: manifests.KindFile, Ref: found, Count: 1, Last: a.time, Client: a.from}.Redacted()
		if !slices.ContainsFunc(c.misses, func(known misses.Miss) bool { return known.Ref == miss.Ref }) {
			c.misses = append(c.misses, miss)
		}
	}
}

const outsideAdvice = `# These hosts were asked directly. Have the playbook or pod fetch from the site instead, at
# spraycan_files_url or $SPRAYCAN_FILES_URL, or switch the request off.
# Only for a host that is inside your air gap, add its line:
# external:
`

func (c *cures) specLines(nodes []manifests.Node) string {
	lines := misses.SpecLines(c.misses, nodes)
	if len(c.packages) > 0 {
		lines += "nodes:\n"
	}
	for _, platform := range slices.Sorted(maps.Keys(c.packages)) {
		lines += "  - " + manifests.PackagesItem(platform, c.packages[platform]) + "\n"
	}
	if len(c.outside) > 0 {
		lines += outsideAdvice
		for _, host := range c.outside {
			lines += fmt.Sprintf("#   - %+q\n", host)
		}
	}
	return lines
}
