package mirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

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
	if _, lockedList, _ := strings.Cut(locked.Metadata, "\n"); lockedList == list &&
		m.isRemoteSource() && locked.Version == m.spec.Kubespray.Version && m.client.Cache.Has(locked.Blob) {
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
		source.Blob, source.Metadata = blob, ""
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
		if err := applyPatch(root, p.text); err != nil {
			return patched, fault.Usage.Errorf("%s does not fit; make it again with `git diff` in this release:\n%w", p.name, err)
		}
	}
	return tree.FromDir(m.client.Cache, dir, m.belongsInRelease)
}

func applyPatch(root *os.Root, diff []byte) error {
	if !bytes.HasSuffix(diff, []byte("\n")) { // Editors drop it.
		diff = append(diff, '\n')
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(diff))
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return errors.New("it changes no file")
	}
	var failures []error
	for _, file := range files {
		if !bytes.Contains(diff, []byte("diff --git ")) {
			file.OldName, file.NewName = withoutFirstDir(root, file.OldName), withoutFirstDir(root, file.NewName)
		}
		if _, err := root.Lstat(file.OldName); err != nil && !file.IsNew && isBesideDeployment(file.OldName) {
			continue
		}
		if err := patchFile(root, file); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", cmp.Or(file.OldName, file.NewName), err))
		}
	}
	return errors.Join(failures...)
}

// withoutFirstDir drops the a/ or b/ of a plain unified diff, unless the tree has such a directory.
func withoutFirstDir(root *os.Root, name string) string {
	first, rest, found := strings.Cut(name, "/")
	if _, err := root.Stat(first); found && err != nil {
		return rest
	}
	return name
}

func patchFile(root *os.Root, file *gitdiff.File) error {
	var before []byte
	mode := file.NewMode.Perm()
	if file.IsNew {
		if _, err := root.Lstat(file.NewName); err == nil {
			return fs.ErrExist
		}
	} else {
		info, err := root.Stat(file.OldName)
		if err == nil {
			before, err = root.ReadFile(file.OldName)
		}
		if err != nil {
			return err
		}
		mode = cmp.Or(mode, info.Mode().Perm())
	}
	relocate(file.TextFragments, before)
	var after bytes.Buffer
	if err := gitdiff.Apply(&after, bytes.NewReader(before), file); err != nil {
		if failure, ok := errors.AsType[*gitdiff.ApplyError](err); ok && failure.Fragment > 0 {
			return fmt.Errorf("hunk %d: %w", failure.Fragment, err)
		}
		return err
	}
	if file.IsDelete || file.IsRename {
		if err := root.Remove(file.OldName); err != nil || file.IsDelete {
			return err
		}
	}
	if err := root.MkdirAll(path.Dir(file.NewName), 0o755); err != nil {
		return err
	}
	mode = cmp.Or(mode, 0o644)
	return errors.Join(root.WriteFile(file.NewName, after.Bytes(), mode), root.Chmod(file.NewName, mode))
}

// relocate moves each hunk to its lines, where those stand exactly once in the file.
func relocate(hunks []*gitdiff.TextFragment, content []byte) {
	lines := "\n" + string(content)
	for _, hunk := range hunks {
		old := "\n"
		for _, line := range hunk.Lines {
			if line.Old() {
				old += line.Line
			}
		}
		if at := strings.Index(lines, old); hunk.OldLines > 0 && at >= 0 && at == strings.LastIndex(lines, old) {
			hunk.OldPosition = int64(strings.Count(lines[:at], "\n")) + 1
		}
	}
}
