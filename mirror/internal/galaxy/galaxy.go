// Package galaxy pins the roles and collections of an ansible-galaxy requirements file, with all
// that they depend on. It chooses what ansible-galaxy would install into an empty directory.
package galaxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// The two types of content.
const (
	typeRole       = "role"
	typeCollection = "collection"
)

// recipe is an artifact's Metadata: how its bytes come from its Ref.
type recipe struct {
	Type string `json:"type"`
	From string `json:"from"`
	// Dir is where a collection lies in a repository or directory.
	Dir string `json:"dir,omitempty"`
	// Screened is set for a local git repository of which only the used files were taken.
	Screened bool `json:"screened,omitempty"`
}

func recipeOf(artifact manifests.Artifact) (r recipe, err error) {
	err = json.Unmarshal([]byte(artifact.Metadata), &r)
	if err != nil || r.Type != typeRole && r.Type != typeCollection || !plainName.MatchString(artifact.Name) {
		return r, fault.Usage.Errorf("the lock's entry for %s is no role or collection; run `spraycan refresh`",
			artifact.Ref)
	}
	return r, nil
}

func (r recipe) artifact(location, name, version string) manifests.Artifact {
	metadata, _ := json.Marshal(r) // strings always encode
	return manifests.Artifact{
		Need: manifests.Need{
			Kind: manifests.KindGalaxy, Ref: secret.WithoutCredentials(location), Origin: manifests.OriginExtra,
		},
		Name: name, Version: version, Metadata: string(metadata),
	}
}

// Plan lists what a requirements file asks for, in the file's order, with a checksum of what is
// on this machine. It uses no network.
func (d Disk) Plan(requirementsFile string) ([]manifests.Need, error) {
	file, err := loadRequirements(requirementsFile)
	if err != nil {
		return nil, err
	}
	var needs []manifests.Need
	var problems []error
	for _, r := range slices.Concat(file.roles, file.collections) {
		checksum, err := d.checksum(file, r)
		problems = append(problems, err)
		needs = append(needs, manifests.Need{
			Kind: manifests.KindGalaxy, Ref: r.String(), Checksum: checksum, Origin: manifests.OriginExtra, Why: r.why,
		})
	}
	return needs, fault.Usage.Wrap(errors.Join(problems...))
}

// session is one run over a requirements file.
type session struct {
	*requirements
	disk    Disk
	client  *fetch.Client
	servers []*server
}

func (d Disk) newSession(client *fetch.Client, requirementsFile string) (*session, error) {
	file, err := loadRequirements(requirementsFile)
	if err != nil {
		return nil, err
	}
	servers, err := configuredServers(client, file.locate("ansible.cfg"))
	return &session{requirements: file, disk: d, client: client, servers: servers}, err
}

// Lock resolves a requirements file, and brings its roles and collections into the cache.
func (d Disk) Lock(ctx context.Context, client *fetch.Client, requirementsFile string) ([]manifests.Artifact, error) {
	s, err := d.newSession(client, requirementsFile)
	if err != nil {
		return nil, err
	}
	roles, wantedByRoles, rolesErr := s.lockRoles(ctx)
	collections, err := s.lockCollections(ctx, slices.Concat(s.collections, wantedByRoles))
	if err := cmp.Or(ctx.Err(), errors.Join(rolesErr, err)); err != nil {
		return nil, err
	}
	return slices.Concat(roles, collections), nil
}

// Fetch brings a locked artifact into the cache. It needs the requirements file for what a lock
// does not hold: where local paths start from, and logins.
func (d Disk) Fetch(
	ctx context.Context, client *fetch.Client, requirementsFile string, artifact manifests.Artifact,
) error {
	if client.Cache.Has(artifact.Blob) {
		return nil
	}
	how, err := recipeOf(artifact)
	if err != nil {
		return err
	}
	s, err := d.newSession(client, requirementsFile)
	if err != nil {
		return err
	}
	from := source{from: how.From, location: artifact.Ref, revision: artifact.Commit, subdir: how.Dir}
	from.whole = s.isLocalGit(from) && !how.Screened
	for _, r := range slices.Concat(s.roles, s.collections) {
		if secret.WithoutCredentials(r.location) == artifact.Ref {
			from.location = r.location
		}
		if r.server != "" {
			s.servers = append(s.servers, s.serverFor(r.server))
		}
	}
	blob, err := s.rebuild(ctx, how, from, artifact.Name)
	if err == nil && blob != artifact.Blob {
		err = fault.Mismatch.Errorf("%s is now %s, not %s as locked; if that change is meant, run `spraycan refresh`",
			artifact.Ref, blob.Digest, artifact.Digest)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", how.Type, artifact.Name, err)
	}
	return nil
}

func (s *session) rebuild(ctx context.Context, how recipe, from source, name string) (blob manifests.Blob, err error) {
	if how.Type == typeCollection && from.isArchive() {
		return s.archive(ctx, from, "")
	}
	role := ""
	if how.Type == typeRole {
		role = name
	}
	_, err = s.inTree(ctx, from, role, func(dir string) error {
		if how.Type == typeRole {
			blob, _, err = packRole(s.client.Cache, dir)
		} else {
			blob, _, err = buildCollection(s.client.Cache, dir, how.Dir)
		}
		return err
	})
	return blob, err
}
