package helm

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/manifests"
)

// ErrNotFound says that this machine has no helm that runs.
var ErrNotFound = errors.New("no helm 3 or later can be run here")

// renderTimeout ends a chart that loops.
const renderTimeout = 5 * time.Minute

// Bundled renders a bundle's charts, and uses no network. It takes the first helm that runs: the
// bundle's own, the one on PATH, or one that a plan downloaded.
type Bundled struct {
	Lock *manifests.Lock
	// Read returns a chart. ReadVerified returns the bundle's helm, so a signature must cover
	// what it gives. It may be nil.
	Read, ReadVerified func(manifests.Blob) ([]byte, error)
	// Cache is the directory of a build's downloads, or empty.
	Cache string
}

// ToolsDir is where a cache keeps the releases of helm for this machine, each in a directory.
func ToolsDir(cache string) string { return filepath.Join(cache, "tools") }

// Member is the program's name in the archive of a release for this machine.
const Member = runtime.GOOS + "-" + runtime.GOARCH + "/helm"

// Render is [Release.Render] for a chart of the bundle.
func (b Bundled) Render(chart manifests.Artifact, release Release) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), renderTimeout)
	defer cancel()
	content, err := b.Read(chart.Blob)
	if err != nil {
		return nil, err
	}
	dir, remove, err := fileio.Scratch(os.TempDir(), "spraycan-chart-")
	if err != nil {
		return nil, err
	}
	defer remove()
	archive := filepath.Join(dir, "chart.tgz")
	if err := os.WriteFile(archive, content, 0o600); err != nil {
		return nil, err
	}
	programs := b.installed()
	if own, err := b.load(); err == nil { // Without it another may do.
		defer own.Close()
		programs = append([]string{own.Name()}, programs...)
	}
	for _, program := range programs {
		if runs(ctx, program) {
			return release.Render(ctx, program, archive)
		}
	}
	return nil, ErrNotFound
}

func (b Bundled) load() (*os.File, error) {
	blob, found := clients.Find(b.Lock, "helm", "")
	if !found || b.ReadVerified == nil {
		return nil, ErrNotFound
	}
	archive, err := b.ReadVerified(blob)
	if err != nil {
		return nil, err
	}
	program, err := openMember(archive, Member)
	if err != nil {
		return nil, err
	}
	return inMemory(program)
}

func (b Bundled) installed() []string {
	programs := []string{"helm"}
	if b.Cache == "" {
		return programs
	}
	releases, _ := os.ReadDir(ToolsDir(b.Cache)) // A cache may have none.
	for _, release := range releases {
		programs = append(programs, filepath.Join(ToolsDir(b.Cache), release.Name(), Member))
	}
	return programs
}

var usableVersion = regexp.MustCompile(`^v([3-9]|\d\d)\.`)

func runs(ctx context.Context, program string) bool {
	version, err := exec.CommandContext(ctx, program, "version", "--short").Output()
	return err == nil && usableVersion.MatchString(strings.TrimSpace(string(version)))
}
