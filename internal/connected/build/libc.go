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
		has := node.System().OldGlibc()
		if has != "" && versions.Compare(has, glibc) < 0 {
			return node.OS
		}
	}
	return ""
}
