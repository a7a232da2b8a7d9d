package galaxy

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

// rolePart is what Ansible reads at the top of a role.
var rolePart = regexp.MustCompile(`^(tasks|handlers|defaults|vars|meta|files|templates|library|module_utils|` +
	`\w+_plugins|(README|LICEN[CS]E|COPYING).*)$`)

// isLocalGit reports whether a source is a git repository on this machine.
func (f *requirements) isLocalGit(from source) bool {
	return from.from == fromGit && (strings.HasPrefix(from.location, "file://") || exists(f.locate(from.location)))
}

// clone packs what travels of a repository. One on this machine is screened as a directory is.
func (s *session) clone(ctx context.Context, from source, role string) (tree.Commit, error) {
	remote := from.location
	if local := s.locate(remote); exists(local) {
		remote, _ = filepath.Abs(local) // It exists, so the working directory does.
	}
	return tree.FromGit(ctx, s.client, remote, from.revision, func(dir string) (fileio.TarFilter, error) {
		members := membersOfClone(dir, from.subdir, role)
		switch {
		case from.whole || len(members) == 0: // Building reports a clone that has nothing.
			return nil, nil
		case s.isLocalGit(from):
			return s.disk.screenMembers(dir, members, role != "")
		}
		return s.disk.Screen.WithoutSigningKey(subjectOf(members[0].name), dir)
	})
}

// membersOfClone finds the role of this name in a clone, or with no name the collections.
func membersOfClone(dir, subdir, role string) (members []member) {
	if role != "" {
		root, err := findRoleRoot(dir)
		if err != nil {
			return nil
		}
		return []member{{root: root, name: role}}
	}
	roots, _ := findCollections(dir, subdir) // Building reports the error.
	for _, root := range roots {
		members = append(members, collectionIn(dir, cmp.Or(root, ".")))
	}
	return members
}

// screenMembers returns what travels of the role or the collections in a clone.
func (d Disk) screenMembers(dir string, members []member, isRole bool) (fileio.TarFilter, error) {
	filters := map[string]fileio.TarFilter{}
	for _, m := range members {
		local := roleLayout(filepath.Join(dir, m.root), m.name)
		if !isRole {
			local = layoutOf(local.Dir)
		}
		keep, _, err := d.Screen.Filter(local)
		if err != nil {
			return nil, err
		}
		filters[m.root] = keep
	}
	return within(members, func(m member, files fs.FS, name string, entry fs.DirEntry) bool {
		return filters[m.root](files, name, entry)
	}), nil
}

// roleLayout says what Ansible uses of a role's directory.
func roleLayout(dir, name string) localtree.Tree {
	return localtree.Tree{Dir: dir, Subject: subjectOf(name), Rules: localtree.Rules{
		Uses: func(_ fs.FS, name string, _ fs.DirEntry) bool {
			return strings.Contains(name, "/") || rolePart.MatchString(name)
		},
		OnDemand: travelsOnDemand,
	}}
}

// ScreenPinned searches a role or collection that a lock pins from git, as v0.1.0 did not. One from a
// remote repository is searched only for a signing key. List is the requirements file.
func (d Disk) ScreenPinned(ctx context.Context, client *fetch.Client, list string, a manifests.Artifact) error {
	how, err := recipeOf(a)
	if err != nil || how.From != fromGit {
		return err
	}
	file, err := loadRequirements(list)
	if err != nil {
		return err
	}
	if d.Fetch(ctx, client, list, a) != nil {
		return ctx.Err() // A build that needs it reports the failure, and a delta may do without it.
	}
	search := func(dir string) error {
		if how.Screened || file.isLocalGit(source{from: fromGit, location: a.Ref}) {
			return d.Screen.PinnedCommit(subjectOf(a.Name), dir)
		}
		return localtree.RefuseSigningKey(subjectOf(a.Name), dir, nil)
	}
	return client.Cache.Read(a.Blob, func(r io.Reader) error { return tree.Unpacked(client.Cache, r, search) })
}
