// Package preflight looks at real nodes, and says what would stop a deployment from a site.
// It changes nothing on them, and needs only a shell there.
package preflight

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/overrides"
)

//go:embed preflight.yml probe.sh
var playbook embed.FS

// Site is what nodes are judged against.
type Site struct {
	overrides.Endpoints
	Bundle string
	// Nodes are the kinds of machine that the bundle was built for.
	Nodes []manifests.Node
	// Packages are the bundle's OS packages.
	Packages []manifests.Artifact
	// Hosts has what kubespray takes for granted on each host.
	Hosts map[string]kubespray.Prerequisites
}

// Run probes the nodes, and checks their answers. play runs a playbook with the inventory and the overrides.
func Run(site Site, play func(playbook string) error) (Report, error) {
	dir, err := os.MkdirTemp("", "spraycan-preflight-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	answers := filepath.Join(dir, "answers")
	err = errors.Join(os.CopyFS(dir, playbook), os.CopyFS(dir, overrides.Playbook()), os.Mkdir(answers, 0o700))
	if err != nil {
		return nil, err
	}
	if err := writeQuestions(dir, site.Hosts); err != nil {
		return nil, err
	}
	if err := play(filepath.Join(dir, "preflight.yml")); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(answers)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fault.Usage.Errorf("preflight found no node; check the inventory's groups, and any --limit")
	}
	var report Report
	for _, file := range files {
		a, err := readAnswer(filepath.Join(answers, file.Name()))
		if err != nil {
			return nil, fmt.Errorf("reading what preflight found: %w", err)
		}
		report = append(report, judge(site, a))
	}
	slices.SortFunc(report, func(a, b *Node) int { return cmp.Compare(a.Host, b.Host) })
	return append(report, checkSitePrograms(site, report)...), nil
}

// answer is what the playbook notes of one host: the probe's output, and some of its variables.
type answer struct {
	Host, Output, Complaint string
	IP, IP6                 string
	IPv4, NTP, NTPManaged   bool
	NTPServers              []string
	// Stated names those of ip and ip6 that the inventory sets.
	Stated []string

	received time.Time
}

func readAnswer(path string) (answer, error) {
	var a answer
	info, err := os.Stat(path)
	if err != nil {
		return a, err
	}
	data, err := text.ReadFile(path, 4<<20)
	if err != nil {
		return a, err
	}
	a.received = info.ModTime()
	return a, json.Unmarshal(data, &a)
}

// facts are the probe's lines, by name.
type facts map[string]string

// factLine matches a line of the probe. The output also has whatever a login prints.
var factLine = regexp.MustCompile(`(?m)^spraycan:(\w+)=(.*)$`)

func (a answer) facts() facts {
	f := facts{}
	for _, match := range factLine.FindAllStringSubmatch(a.Output, -1) {
		f[match[1]] = strings.TrimSpace(match[2])
	}
	return f
}

func (f facts) number(name string) (int64, bool) {
	n, err := strconv.ParseInt(f[name], 10, 64)
	return n, err == nil
}
