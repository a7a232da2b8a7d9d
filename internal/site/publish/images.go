package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/bundle/attachment"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// repository is what all the bundles have of one upstream repository, and how far it is published.
type repository struct {
	// name is the one in the registry.
	name  string
	blobs map[string]manifests.Blob
	// manifests, which include indexes, go by digest.
	manifests map[string]manifests.Part
	tags      map[string]tagOwner
	// lists has the digests that the bundles have under each tag of signatures or referrers.
	lists map[string][]string
	// referrerLists has the digests of the latter, which go into a registry only under their tags.
	referrerLists map[string]bool
	// whole says of each manifest tried whether the registry has it, with all its parts.
	whole map[string]bool
	// sparse are the indexes that the registry refused for the platforms that they lack.
	sparse map[string]error
}

func newRepository(name string) *repository {
	return &repository{
		name: name, blobs: map[string]manifests.Blob{}, manifests: map[string]manifests.Part{},
		tags: map[string]tagOwner{}, whole: map[string]bool{}, sparse: map[string]error{},
		lists: map[string][]string{}, referrerLists: map[string]bool{},
	}
}

// tagOwner is the last bundle that has a tag, and its digest for it.
type tagOwner struct {
	digest, bundle string
	// conflicting is an earlier bundle that has another digest for it.
	conflicting string
}

// takenBy returns the tag's owner once a bundle that was installed later has it too.
func (c tagOwner) takenBy(bundle, digest string) tagOwner {
	if c.digest != digest {
		c.conflicting = c.bundle
	}
	return tagOwner{digest: digest, bundle: bundle, conflicting: c.conflicting}
}

func (r *registry) fill(ctx context.Context, j *job) {
	repositories := r.gather(j)
	var items []item
	for _, repo := range repositories {
		for _, blob := range repo.blobs {
			items = append(items, item{repo.name, blob})
		}
	}
	failed := j.uploadAll(ctx, r, items)
	each(ctx, repositories, func(repo *repository) {
		p := pusher{j, r, repo, failed}
		for _, digest := range slices.Sorted(maps.Keys(repo.manifests)) {
			p.ensure(ctx, digest)
		}
		for _, tag := range slices.Sorted(maps.Keys(repo.tags)) {
			if err := p.tag(ctx, tag); err != nil {
				j.fail(repo.name+":"+tag, err)
			}
		}
		for _, tag := range slices.Sorted(maps.Keys(repo.lists)) {
			if err := p.list(ctx, tag); err != nil {
				j.fail(repo.name+":"+tag, err)
			}
		}
	})
	if err := sparseError(repositories); err != nil {
		j.fail("", err)
	}
}

// gather merges the bundles' images by repository.
func (r *registry) gather(j *job) []*repository {
	byName := map[string]*repository{}
	for _, b := range j.bundles {
		blobs := map[string]manifests.Blob{}
		for _, blob := range b.Blobs() {
			blobs[blob.Digest] = blob
		}
		attached := b.Lock.AttachedDigests()
		for upstream, carried := range b.Images {
			name := path.Join(r.base.Path, layout.RepositoryPath(upstream))
			if byName[name] == nil {
				byName[name] = newRepository(name)
			}
			repo := byName[name]
			for _, digest := range carried.Blobs {
				repo.blobs[digest] = blobs[digest]
			}
			for digest, mediaType := range carried.Manifests {
				part := manifests.Part{Blob: blobs[digest], MediaType: mediaType, Attached: attached[digest]}
				repo.manifests[digest] = part
			}
			for tag, digest := range carried.Tags {
				if attached[digest] && attachment.IsList(tag) {
					repo.addList(tag, digest)
				} else {
					repo.tags[tag] = repo.tags[tag].takenBy(b.ID(), digest)
				}
			}
		}
	}
	return slices.Collect(maps.Values(byName))
}

// pusher writes one repository's manifests and tags, once its blobs have been dealt with.
type pusher struct {
	*job
	registry    *registry
	repo        *repository
	failedBlobs map[item]bool
}

// ensure publishes a manifest after all that it names, and reports whether the registry now has it whole.
func (p pusher) ensure(ctx context.Context, digest string) bool {
	whole, tried := p.repo.whole[digest]
	if !tried {
		var err error
		whole, err = p.manifest(ctx, digest)
		if err != nil {
			p.fail(p.repo.name+"@"+digest, err)
		}
		p.repo.whole[digest] = whole
	}
	return whole
}

func (p pusher) manifest(ctx context.Context, digest string) (whole bool, err error) {
	raw, err := p.blobs.ReadAll(p.repo.manifests[digest].Blob)
	if err != nil {
		return false, sourceError(err)
	}
	var named struct {
		Config            oci.Descriptor
		Layers, Manifests []oci.Descriptor
		Subject           oci.Descriptor
	}
	if err := json.Unmarshal(raw, &named); err != nil {
		return false, err
	}
	// Some registries take a referrer only after its subject.
	if _, carried := p.repo.manifests[named.Subject.Digest.String()]; carried {
		p.ensure(ctx, named.Subject.Digest.String())
	}
	whole = true
	isSparse := false
	for _, part := range append(named.Layers, named.Config) {
		whole = whole && !p.failedBlobs[item{p.repo.name, p.repo.blobs[part.Digest.String()]}]
	}
	for _, child := range named.Manifests {
		if _, carried := p.repo.manifests[child.Digest.String()]; carried {
			published := p.ensure(ctx, child.Digest.String())
			whole = whole && published
		} else {
			isSparse = true
		}
	}
	if !whole || p.repo.referrerLists[digest] {
		return whole, nil
	}
	had, err := p.resolve(ctx, digest)
	if err == nil {
		change := Change{Action: actionUpload, Name: p.repo.name + "@" + digest, Size: int64(len(raw))}
		err = p.put(ctx, digest, digest, had, change)
	}
	// Registries differ in the code that they give for an absent child.
	absentChild := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity}
	if isSparse && slices.Contains(absentChild, statusOf(err)) {
		p.repo.sparse[digest] = err
		return false, nil
	}
	if p.repo.manifests[digest].Attached {
		err = explainRefusedAttachment(err)
	}
	return err == nil, err
}

func (p pusher) tag(ctx context.Context, tag string) error {
	want := p.repo.tags[tag]
	if _, refused := p.repo.sparse[want.digest]; refused {
		return nil // sparseError names it.
	}
	if !p.repo.whole[want.digest] {
		return errHeldBack
	}
	had, err := p.resolve(ctx, tag)
	if err != nil {
		return err
	}
	if had != "" && had != want.digest && !p.MoveTags {
		return fmt.Errorf("the registry has it as %s and %s as %s, and a cluster may be running the former; "+
			"publish under another prefix, or pass --move-tags", had, want.bundle, want.digest)
	}
	if had == "" && want.conflicting != "" && !p.MoveTags {
		return fmt.Errorf("%s and %s have different images under this tag, and a registry has room for one; "+
			"publish each under a prefix of its own, or pass --move-tags to take that of %[2]s",
			want.conflicting, want.bundle)
	}
	return p.put(ctx, tag, want.digest, had, Change{Action: actionTag, Name: p.repo.name + ":" + tag})
}

func (p pusher) resolve(ctx context.Context, reference string) (digest string, err error) {
	err = p.retry(ctx, func() error {
		digest, err = p.registry.resolve(ctx, p.repo.name, reference)
		return err
	})
	return digest, err
}

// put makes reference give digest, where it had given another or none.
func (p pusher) put(ctx context.Context, reference, digest, had string, change Change) error {
	if had == digest {
		p.found()
		return nil
	}
	part := p.repo.manifests[digest]
	raw, err := p.blobs.ReadAll(part.Blob)
	if err != nil {
		return sourceError(err)
	}
	change.Replaced = had != ""
	return p.write(ctx, reference, attachment.Manifest{MediaType: part.MediaType, Content: raw}, change)
}

// write puts a manifest under a tag or its digest, unless this is a dry run.
func (p pusher) write(ctx context.Context, reference string, manifest attachment.Manifest, change Change) error {
	if !p.DryRun {
		err := p.retry(ctx, func() error {
			return p.registry.putManifest(ctx, p.repo.name, reference, manifest.MediaType, manifest.Content)
		})
		if err != nil {
			return err
		}
	}
	p.changed(change)
	return nil
}

// sparseError is one message for all the refused indexes, as they have one cure.
func sparseError(repositories []*repository) error {
	refusals := map[string]error{}
	for _, repo := range repositories {
		for digest, refusal := range repo.sparse {
			refusals[repo.name+"@"+digest] = refusal
		}
		for tag, want := range repo.tags {
			if refusal := repo.sparse[want.digest]; refusal != nil {
				delete(refusals, repo.name+"@"+want.digest)
				refusals[repo.name+":"+tag] = refusal
			}
		}
	}
	if len(refusals) == 0 {
		return nil
	}
	names := slices.Sorted(maps.Keys(refusals))
	return errors.Join(
		fmt.Errorf("the registry refuses an index that lists platforms which the bundle does not carry, "+
			"so these are not published:\n  %s", strings.Join(names, "\n  ")),
		errors.New("set `images: {platforms: all}` in the spec and build again; "+
			"or let the registry take such an index, which distribution 3 does with "+
			"`validation: {manifests: {indexes: {platforms: none}}}` and distribution 2 cannot"),
		fmt.Errorf("its answer to the first: %.300s", refusals[names[0]].Error()),
	)
}
