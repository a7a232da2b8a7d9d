package galaxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

const maxRoles = 2000

// lockRoles goes breadth first, and the first to ask for a name decides its version, as in
// ansible-galaxy. It also returns the collections that the roles ask for.
func (s *session) lockRoles(
	ctx context.Context,
) (artifacts []manifests.Artifact, collections []requirement, err error) {
	taken := map[string]requirement{}
	var problems []error
	var passedOver []requirement
	for level := s.roles; len(level) > 0; {
		fresh, others := take(level, taken)
		level = fresh
		passedOver = append(passedOver, others...)
		if len(taken) > maxRoles {
			return nil, nil, fmt.Errorf("the roles' dependencies go past the limit of %d roles", maxRoles)
		}
		locked := make([]manifests.Artifact, len(level))
		wanted := make([]*requirements, len(level))
		problems = append(problems, fetch.Each(ctx, level, func(i int, r requirement) (err error) {
			locked[i], wanted[i], err = s.lockRole(ctx, r)
			if err != nil {
				return fmt.Errorf("role %s (%s): %w", r, r.why, err)
			}
			return nil
		}))
		artifacts = append(artifacts, locked...)
		level = nil
		for _, w := range wanted {
			if w != nil {
				level = append(level, w.roles...)
				collections = append(collections, w.collections...)
			}
		}
	}
	s.client.Gaps.Add(roleGaps(passedOver, taken, artifacts)...)
	s.client.Gaps.Add(signatureGaps(collections)...)
	return artifacts, collections, errors.Join(problems...)
}

// take returns the roles that are new, and those that have no source or whose name is taken.
func take(level []requirement, taken map[string]requirement) (fresh, passedOver []requirement) {
	for _, r := range level {
		first, seen := taken[r.name]
		switch {
		case seen && r.String() == first.String():
		case seen || r.isSibling():
			passedOver = append(passedOver, r)
		default:
			taken[r.name] = r
			fresh = append(fresh, r)
		}
	}
	return fresh, passedOver
}

func (s *session) lockRole(
	ctx context.Context, r requirement,
) (artifact manifests.Artifact, wanted *requirements, err error) {
	from := r.source
	version := r.version + r.revision // A role has only one of the two.
	if from.from == fromGalaxy {
		found, err := s.findRole(ctx, r)
		if err != nil {
			return artifact, nil, err
		}
		from = source{from: fromURL, location: found.DownloadURL}
		version = found.Name
	}
	how := recipe{Type: typeRole, From: from.from, Screened: s.isLocalGit(from)}
	artifact = how.artifact(from.location, r.name, version)
	artifact.Why = r.why
	artifact.Commit, err = s.inTree(ctx, from, r.name, func(dir string) (err error) {
		artifact.Blob, dir, err = packRole(s.client.Cache, dir)
		if err == nil {
			wanted, err = roleDependencies(dir, "a dependency of role "+r.name)
		}
		return err
	})
	return artifact, wanted, err
}

func (s *session) findRole(ctx context.Context, r requirement) (roleVersion, error) {
	for _, server := range s.servers {
		api, err := server.api(ctx, "v1")
		if err != nil {
			return roleVersion{}, err
		}
		if api != "" {
			return server.findRole(ctx, api, r.location, r.version)
		}
	}
	return roleVersion{}, fmt.Errorf("no server of %v has roles; add one that does to server_list", s.servers)
}

// findRoleRoot returns the directory of the topmost role in a tree, relative to the tree.
func findRoleRoot(dir string) (string, error) {
	root := ""
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		isMeta := path.Base(path.Dir(name)) == "meta" && (entry.Name() == "main.yml" || entry.Name() == "main.yaml")
		parent := path.Dir(path.Dir(name))
		if isMeta && (root == "" || parent == "." || len(parent) < len(root)) {
			root = parent
		}
		return nil
	})
	if root == "" {
		return "", cmp.Or(err, errors.New("it has no meta/main.yml, so it is not a role"))
	}
	return root, nil
}

// packRole packs the topmost role in a tree, and returns its directory too. Only the content is
// pinned, as GitHub does not promise the same archive twice.
func packRole(cache *store.Store, dir string) (blob manifests.Blob, root string, err error) {
	root, err = findRoleRoot(dir)
	if err != nil {
		return blob, "", err
	}
	root = filepath.Join(dir, root)
	if err := checkLinks(root, nil); err != nil {
		return blob, "", err
	}
	blob, err = tree.FromDir(cache, root, nil)
	return blob, root, err
}

// readMeta returns the first of a directory's files <stem>.yml and <stem>.yaml, or nothing.
func readMeta(dir, stem string) ([]byte, error) {
	for _, name := range []string{stem + ".yml", stem + ".yaml"} {
		if file, err := os.OpenInRoot(dir, name); !errors.Is(err, fs.ErrNotExist) {
			if err != nil {
				return nil, err
			}
			defer file.Close()
			return text.Read(file, maxYAMLSize)
		}
	}
	return nil, nil
}

func roleDependencies(dir, why string) (*requirements, error) {
	var meta struct{ Dependencies []yaml.Node }
	content, err := readMeta(dir, "meta/main")
	err = cmp.Or(err, yaml.Unmarshal(content, &meta))
	if err != nil {
		return nil, fmt.Errorf("meta/main.yml: %w", err)
	}
	content, readErr := readMeta(dir, "meta/requirements")
	more, err := parseLists(content)
	err = cmp.Or(readErr, err)
	if err != nil {
		return nil, fmt.Errorf("meta/requirements.yml: %w", err)
	}
	var problems []error
	parseAll := func(items []yaml.Node, parse entryParser) (parsed []requirement) {
		for _, item := range items {
			e, decodeErr := decodeEntry(item, false)
			r, err := parse(e, nil)
			err = cmp.Or(decodeErr, err)
			if err == nil && (r.from == fromFile || r.from == fromDir) {
				err = fmt.Errorf("%s is a path of the builder, which only the requirements file may name", r.location)
			}
			r.why = why
			if err != nil {
				problems = append(problems, fmt.Errorf("a dependency: %s", secret.WithoutCredentials(err.Error())))
				continue
			}
			parsed = append(parsed, r)
		}
		return parsed
	}
	wanted := &requirements{
		roles:       parseAll(slices.Concat(meta.Dependencies, more.Roles), parseRole),
		collections: parseAll(more.Collections, parseCollection),
	}
	return wanted, errors.Join(problems...)
}
