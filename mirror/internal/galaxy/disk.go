package galaxy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

// maxScreenedArchive is how much of an archive on this machine is searched for secrets.
const maxScreenedArchive = 64 << 20

var (
	// collectionPart is what Ansible reads at the top of a collection.
	collectionPart = regexp.MustCompile(`^(galaxy\.ya?ml|meta|plugins|roles|playbooks|extensions|` +
		`requirements[\w-]*\.(txt|ya?ml)|bindep\.txt|(README|LICEN[CS]E|COPYING).*)$`)
	roleTests = regexp.MustCompile(`^roles/[^/]+/(molecule|tests)$`)
)

// Disk reads the roles and collections that are on this machine.
type Disk struct {
	Screen *localtree.Screen
	// AsPinned reads directories as v0.1.0 did, which took all of their files.
	AsPinned bool
}

// KeepsPin reports whether a lock has the directories of a requirements file as v0.1.0 read them, and
// whether a secret in them rules that out. IsLocked tells whether the lock was made for these needs.
func (d Disk) KeepsPin(requirementsFile string, isLocked func([]manifests.Need) bool) (keeps, leaks bool) {
	file, err := loadRequirements(requirementsFile)
	if err != nil {
		return false, false
	}
	dirs := slices.DeleteFunc(file.collections, func(r requirement) bool { return r.from != fromDir })
	if len(dirs) == 0 {
		return false, false
	}
	d.AsPinned = true
	needs, err := d.Plan(requirementsFile)
	if err != nil || !isLocked(needs) {
		return false, false
	}
	for _, r := range dirs {
		local := layoutOf(file.locate(r.location))
		local.Pinned = builtFrom(local.Dir)
		_, asPinned, err := d.Screen.Filter(local)
		if err != nil || !asPinned {
			return false, err == nil
		}
	}
	return true, false
}

// checksum is empty for a source that is not on this machine.
func (d Disk) checksum(f *requirements, r requirement) (string, error) {
	sum := store.NewDigester()
	var err error
	switch r.from {
	case fromFile:
		err = cmp.Or(f.copyFile(sum, r.location), d.screenArchive(f.locate(r.location)))
	case fromDir:
		err = d.sumDir(sum, f.locate(r.location))
	default:
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("galaxy: %s: %w", r.location, err)
	}
	return sum.Blob().Digest, nil
}

func (d Disk) screenArchive(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxScreenedArchive))
	if err != nil {
		return err
	}
	_, err = d.Screen.File("galaxy", filepath.Base(name), data)
	return err
}

func (d Disk) sumDir(sum io.Writer, dir string) error {
	if d.AsPinned {
		return fileio.PackTar(sum, os.DirFS(dir), nil)
	}
	keep, _, err := d.Screen.Filter(layoutOf(dir))
	if err != nil {
		return err
	}
	return fileio.PackTar(sum, os.DirFS(dir), keep)
}

// pack brings what travels of a directory into the cache.
func (d Disk) pack(cache *store.Store, dir string) (manifests.Blob, error) {
	if d.AsPinned {
		return tree.FromDir(cache, dir, builtFrom(dir))
	}
	keep, _, err := d.Screen.Filter(layoutOf(dir))
	if err != nil {
		return manifests.Blob{}, err
	}
	return tree.FromDir(cache, dir, keep)
}

// A member is a collection within a directory.
type member struct {
	root string
	name string
	// built accepts the names below root that ansible-galaxy would put in its archive.
	built fileio.TarFilter
	// isListed is set for a collection that is built already, so that FILES.json lists its files.
	isListed bool
}

// membersOf finds the collections in a directory.
func membersOf(dir string) (members []member) {
	subdirs, _ := findCollections(dir, "") // Building reports a directory that has nothing.
	for _, subdir := range subdirs {
		members = append(members, collectionIn(dir, cmp.Or(subdir, ".")))
	}
	return members
}

func collectionIn(dir, root string) member {
	dir = filepath.Join(dir, root)
	content, _ := readMeta(dir, "galaxy") // Building reports what is wrong with these files.
	if content != nil {
		var info collectionInfo
		_ = yaml.Unmarshal(content, &info)
		filter := info.filter()
		built := func(files fs.FS, name string, entry fs.DirEntry) bool {
			return name == "galaxy.yml" || name == "galaxy.yaml" || filter(files, name, entry)
		}
		return member{root: root, name: info.fullName(), built: built}
	}
	info, _ := readManifest(dir)
	var listing struct{ Files []listedFile }
	data, _ := os.ReadFile(filepath.Join(dir, "FILES.json"))
	_ = json.Unmarshal(data, &listing)
	listed := map[string]bool{"MANIFEST.json": true, "FILES.json": true}
	for _, file := range listing.Files {
		for name := path.Clean(file.Name); name != "." && name != "/"; name = path.Dir(name) {
			listed[name] = true
		}
	}
	built := func(_ fs.FS, name string, _ fs.DirEntry) bool { return listed[name] }
	return member{root: root, name: info.fullName(), built: built, isListed: true}
}

// within accepts the directories that lead to the members, and what keep accepts in each.
func within(members []member, keep func(m member, files fs.FS, name string, entry fs.DirEntry) bool) fileio.TarFilter {
	return func(files fs.FS, name string, entry fs.DirEntry) bool {
		return slices.ContainsFunc(members, func(m member) bool {
			inner, isInside := strings.CutPrefix(name, m.root+"/")
			if isInside || m.root == "." {
				return keep(m, files, inner, entry)
			}
			return strings.HasPrefix(m.root+"/", name+"/")
		})
	}
}

// builtFrom accepts the files of a directory that v0.1.0 carried.
func builtFrom(dir string) fileio.TarFilter {
	return within(membersOf(dir), func(m member, files fs.FS, name string, entry fs.DirEntry) bool {
		return m.isListed || m.built(files, name, entry)
	})
}

// layoutOf says what Ansible uses of a directory.
func layoutOf(dir string) localtree.Tree {
	members := membersOf(dir)
	local := localtree.Tree{Dir: dir, Subject: "galaxy"}
	local.Rules.Uses = within(members, func(m member, files fs.FS, name string, entry fs.DirEntry) bool {
		isBelowPart := strings.Contains(name, "/") && !roleTests.MatchString(name)
		isPart := m.isListed || isBelowPart || collectionPart.MatchString(name)
		return isPart && m.built(files, name, entry)
	})
	local.Rules.Needs = func(name string) bool {
		// ansible-galaxy refuses a built collection that lacks a file of its list.
		isListed := slices.ContainsFunc(members, func(m member) bool { return m.isListed })
		return isListed || strings.HasPrefix(path.Base(name), "galaxy.y")
	}
	if len(members) > 0 {
		local.Subject = subjectOf(members[0].name)
		local.Rules.OnDemand = travelsOnDemand
	}
	return local
}

// subjectOf names a role or a collection in gaps.
func subjectOf(name string) localtree.Subject { return localtree.Subject("galaxy/" + name) }

func travelsOnDemand(top string) bool { return !staysBehind.MatchString(top) }

// staysBehind matches what does not travel from the top of a directory even if a file names it.
var staysBehind = regexp.MustCompile(`^(\..*|inventor(y|ies)|group_vars|host_vars|credentials|tests|molecule)$`)
