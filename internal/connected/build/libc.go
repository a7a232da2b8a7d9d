package build

import (
	"debug/elf"
	"errors"
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// oldGlibc has the systems whose C library is older than 2.34, which a Go program needs when it is
// linked on a present system.
var oldGlibc = map[string]string{
	"debian-9": "2.24", "debian-10": "2.28", "debian-11": "2.31",
	"ubuntu-16": "2.23", "ubuntu-18": "2.27", "ubuntu-20": "2.31",
	"centos-7": "2.17", "rhel-7": "2.17", "oracle-7": "2.17", "amazon-2": "2.26", "openeuler-20": "2.28",
	"centos-8": "2.28", "rhel-8": "2.28", "oracle-8": "2.28", "rocky-8": "2.28", "alma-8": "2.28",
}

// checkLibc stops at an installer that is linked to a newer C library than the nodes have, as the
// site mostly runs their system.
func checkLibc(proj *project.Project, installer string) error {
	needed, err := neededGlibc(installer)
	if err != nil || needed == "" {
		return err
	}
	const cure = "use a static spraycan, which `make build` gives"
	if system := olderSystem(proj.Spec.Nodes, needed); system != "" {
		return proj.CheckGaps(gap.List{{
			ID: "installer-libc",
			What: fmt.Sprintf("the spraycan that the bundle carries needs glibc %s, and cannot start on %s",
				needed, system),
			Fix: cure,
		}})
	}
	proj.Log.Printf("%s needs glibc %s on the site; for an older site, %s", installer, needed, cure)
	return nil
}

// neededGlibc returns the version of glibc that a program needs, or "" if it is static.
func neededGlibc(path string) (string, error) {
	program, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer program.Close()
	symbols, err := program.ImportedSymbols()
	if errors.Is(err, elf.ErrNoSymbols) {
		return "", nil
	}
	needed := ""
	for _, symbol := range symbols {
		version, isGlibc := strings.CutPrefix(symbol.Version, "GLIBC_")
		if isGlibc && versions.Compare(version, needed) > 0 {
			needed = version
		}
	}
	return needed, err
}

// olderSystem returns a node's system that is known to have an older glibc, or "".
func olderSystem(nodes []manifests.Node, glibc string) string {
	for _, node := range nodes {
		major, _, _ := strings.Cut(node.OS, ".")
		if has := oldGlibc[major]; has != "" && versions.Compare(has, glibc) < 0 {
			return node.OS
		}
	}
	return ""
}
