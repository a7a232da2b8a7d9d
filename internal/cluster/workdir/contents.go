package workdir

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/overrides"
)

// maxPatched is the size of the largest file that counts as patched by spraycan.
const maxPatched = 1 << 20

var (
	// unpackedName matches a directory that holds a blob: its kind, the start of the blob's hash, and
	// the hash of the patched files.
	unpackedName = regexp.MustCompile(`^(kubespray|helm|kubectl)-([0-9a-f]{12})(?:-patched-([0-9a-f]{8}))?$`)
	// generated matches what each run writes anew, and what Python and kubespray leave behind.
	generated = regexp.MustCompile(`^(overrides\.yml|environment\.yml|files-ca\.crt|\.incoming-\d+/.*)$` +
		`|^(exec-bastion|exec-groups|member-groups)\.yml$` +
		`|^kubespray-[^/]*/(.*/)?(__pycache__/[^/]*\.pyc|ssh-bastion\.conf)$`)
	// loaded matches the places from which PATH or Ansible takes any file, without being told its name.
	loaded = regexp.MustCompile(`^(bin|prefetch|removal|roles/spraycan_node|kubespray-[^/]*/playbooks/roles)/` +
		`|^(kubespray-[^/]*/(playbooks/)?)?(group_vars|host_vars|library|module_utils|collections|\w+_plugins)/`)
	inRole = regexp.MustCompile(`^kubespray-[^/]*/roles/[^/]+/`)
)

// Contents sorts the files and links in the directory of a kit. Paths are relative to it.
type Contents struct {
	// Own are as spraycan made them, and it can make them again.
	Own []string
	// Changed would run in the place of what the bundle has, or along with it.
	Changed []string
	// Foreign are all others, and so the user's.
	Foreign []string
}

// Users returns all that spraycan cannot make again.
func (c Contents) Users() []string { return slices.Concat(c.Changed, c.Foreign) }

// inspection compares one kit with its bundle.
type inspection struct {
	dir    *os.Root
	bundle *bundle.Manifest
	blobs  *store.Store
	// expected has the digest or link target of each file that was unpacked from a blob.
	expected map[string]string
	// roles are the directories of kubespray's roles.
	roles map[string]bool
}

// Inspect compares the kit in dir with the bundle itself, as a list kept beside the files could be
// changed along with them. With a nil bundle, no unpacked file is known as spraycan's.
func Inspect(dir *os.Root, manifest *bundle.Manifest, blobs *store.Store) (Contents, error) {
	in := &inspection{dir: dir, bundle: manifest, blobs: blobs, expected: map[string]string{}, roles: map[string]bool{}}
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return Contents{}, err
	}
	for _, entry := range entries {
		if err := in.expect(entry.Name()); err != nil {
			return Contents{}, err
		}
	}
	var contents Contents
	err = fs.WalkDir(dir.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return err
		case in.isOwn(name, entry):
			contents.Own = append(contents.Own, name)
		case in.wouldRun(name, entry):
			contents.Changed = append(contents.Changed, name)
		default:
			contents.Foreign = append(contents.Foreign, name)
		}
		return nil
	})
	return contents, err
}

// blobOf returns the blob that a directory of this name holds.
func blobOf(manifest *bundle.Manifest, name string) (manifests.Blob, bool) {
	match := unpackedName.FindStringSubmatch(name)
	if match == nil || manifest == nil {
		return manifests.Blob{}, false
	}
	for _, artifact := range manifest.Lock.Artifacts {
		if strings.HasPrefix(artifact.Digest, "sha256:"+match[2]) {
			return artifact.Blob, true
		}
	}
	return manifests.Blob{}, false
}

// expect notes what the bundle puts into a directory of the kit.
func (in *inspection) expect(dir string) error {
	blob, known := blobOf(in.bundle, dir)
	if !known {
		return nil
	}
	if strings.HasPrefix(dir, "kubectl-") {
		in.expected[dir+"/kubectl"] = blob.Digest
		return nil
	}
	err := in.blobs.Read(blob, func(r io.Reader) error {
		return eachFile(r, func(header *tar.Header, content io.Reader) error {
			return in.expectFile(dir, header, content)
		})
	})
	if err != nil {
		return err
	}
	if hash := unpackedName.FindStringSubmatch(dir)[3]; hash != "" {
		in.expectPatches(dir, hash)
	}
	return nil
}

func (in *inspection) expectFile(dir string, header *tar.Header, content io.Reader) (err error) {
	name := path.Join(dir, header.Name)
	in.roles[inRole.FindString(name)] = true
	switch header.Typeflag {
	case tar.TypeSymlink:
		in.expected[name] = "link:" + header.Linkname
	case tar.TypeLink:
		in.expected[name] = in.expected[path.Join(dir, header.Linkname)]
	default:
		in.expected[name], err = digest(content)
	}
	return err
}

// expectPatches accepts the files that differ from the source, if they have the hash in the tree's name.
func (in *inspection) expectPatches(tree, hash string) {
	patched := map[string][]byte{}
	for name, want := range in.expected {
		within, ok := strings.CutPrefix(name, tree+"/")
		if !ok || in.identify(name) == want {
			continue
		}
		file, err := OpenRegular(in.dir, name)
		if err != nil {
			continue
		}
		patched[within], _ = text.ReadAll(file, maxPatched) // The hash of a part does not match.
		file.Close()
	}
	if patchHash(patched) != hash {
		return
	}
	for name := range patched {
		in.expected[tree+"/"+name] = in.identify(tree + "/" + name)
	}
}

// patchHash tells sets of patched files apart. fmt prints a map in the order of its keys.
func patchHash(patched map[string][]byte) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, patched)))
}

// identify returns a file's digest or a link's target, and "" for anything else.
func (in *inspection) identify(name string) string {
	if target, err := in.dir.Readlink(name); err == nil {
		return "link:" + target
	}
	file, err := OpenRegular(in.dir, name)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum, _ := digest(file) // What cannot be read is not known to be spraycan's.
	return sum
}

// isOwn reports whether a file is as spraycan made it.
func (in *inspection) isOwn(name string, entry fs.DirEntry) bool {
	if want, known := in.expected[name]; known {
		return in.identify(name) == want
	}
	target, _ := in.dir.Readlink(name) // It is empty for a file.
	switch name {
	case "kubespray":
		_, known := blobOf(in.bundle, target)
		return known
	case "bin/kubectl", "bin/helm":
		_, known := in.expected[path.Join("bin", target)]
		return known && path.Base(target) == entry.Name()
	}
	_, err := fs.Stat(overrides.Playbook(), name)
	rewritten := err == nil || generated.MatchString(name)
	return entry.Type().IsRegular() && (rewritten || fileio.IsTemporary(entry.Name()))
}

// wouldRun reports whether Ansible or PATH would take a file that is not spraycan's.
func (in *inspection) wouldRun(name string, entry fs.DirEntry) bool {
	_, isBundled := in.expected[name]
	if isBundled || name == "kubespray" || name == "bin" || unpackedName.MatchString(name) {
		return true
	}
	if IsCredential(name) {
		return false
	}
	if !entry.Type().IsRegular() { // A link may stand for a directory.
		name += "/"
	}
	role := inRole.FindString(name)
	return loaded.MatchString(name) || role != "" && in.roles[role]
}

// OpenRegular opens a plain file in a directory that others may write. A pipe there cannot make it wait.
func OpenRegular(dir *os.Root, name string) (*os.File, error) {
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is a directory or another kind of special file", file.Name())
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func digest(r io.Reader) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, r); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}
