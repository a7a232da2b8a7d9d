package mirror

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

const (
	maxPatchSize = 16 << 20
	// unpatchedFormat starts the Metadata of a patched source. A line for each patch follows.
	unpatchedFormat = "unpatched %s %d\n"
)

type patch struct {
	name string
	text []byte
}

// pinPatchedSource pins kubespray with the spec's patches applied to a copy.
func (m *Mirror) pinPatchedSource(ctx context.Context) (manifests.Artifact, error) {
	var patches []patch
	var list string
	for _, name := range m.spec.Kubespray.Patches {
		data, err := text.ReadFile(m.spec.Path(name), maxPatchSize)
		if err != nil {
			return manifests.Artifact{}, fault.Usage.Wrap(err)
		}
		patches = append(patches, patch{name, data})
		list += fmt.Sprintf("patch %s %s\n", path.Base(name), store.Describe(data).Digest)
	}
	safe, err := m.screenPatches(patches)
	if err != nil {
		return manifests.Artifact{}, err
	}
	if len(patches) == 0 || !safe {
		return m.pinSource(ctx)
	}
	// A cache that was filled from a bundle has only the patched tree.
	locked, _ := m.earlier(m.SourceNeed())
	_, lockedList, _ := strings.Cut(locked.Metadata, "\n")
	isSame := lockedList == list && m.isRemoteSource() && locked.Version == m.spec.Kubespray.Version
	if isSame && m.client.Cache.Has(locked.Blob) {
		return locked, nil
	}
	source, err := m.pinSource(ctx)
	if err != nil {
		return source, err
	}
	source.Metadata = fmt.Sprintf(unpatchedFormat, source.Digest, source.Size) + list
	source.Blob, err = m.patchTree(source.Blob, patches)
	return source, err
}

// screenPatches reports whether the lines that the patches add hold no unwaived secret.
func (m *Mirror) screenPatches(patches []patch) (safe bool, err error) {
	safe = true
	for _, p := range patches {
		var added []byte // with the patch's line numbers
		for line := range bytes.Lines(p.text) {
			rest, isAdded := bytes.CutPrefix(line, []byte("+"))
			if !isAdded || bytes.HasPrefix(rest, []byte("++ ")) {
				rest = []byte("\n")
			}
			added = append(added, rest...)
		}
		passes, err := m.screen.File("patch", path.Base(p.name), added)
		if err != nil {
			return false, err
		}
		safe = safe && passes
	}
	return safe, nil
}

// unpatched returns a locked source as upstream has it.
func unpatched(source manifests.Artifact) manifests.Artifact {
	var blob manifests.Blob
	if _, err := fmt.Sscanf(source.Metadata, unpatchedFormat, &blob.Digest, &blob.Size); err == nil && blob.Valid() {
		source.Blob = blob
		source.Metadata = ""
	}
	return source
}

func (m *Mirror) patchTree(source manifests.Blob, patches []patch) (patched manifests.Blob, err error) {
	dir, err := os.MkdirTemp("", "spraycan-patch-")
	if err != nil {
		return patched, err
	}
	defer os.RemoveAll(dir)
	if err := m.client.Cache.Read(source, func(r io.Reader) error { return fileio.ExtractTar(r, dir) }); err != nil {
		return patched, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return patched, err
	}
	defer root.Close()
	for _, p := range patches {
		if err := tree.Patch(root, p.text, isBesideDeployment); err != nil {
			return patched, fault.Usage.Errorf("%s does not fit; make it again with `git diff` in this release:\n%w",
				p.name, err)
		}
	}
	return tree.FromDir(m.client.Cache, dir, m.belongsInRelease)
}
