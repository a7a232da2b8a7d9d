// Package apt resolves Debian and Ubuntu packages against upstream's signed indexes, and makes the
// signed repository that serves them inside the gap. It needs neither apt nor root.
package apt

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// Lock pins the wanted packages and all that installing them takes. It downloads only indexes,
// and packages for which they give no SHA-256. In the version of a "name=version", "*" stands for any text.
func Lock(ctx context.Context, client *fetch.Client, request distro.Request) ([]manifests.Artifact, error) {
	return buildHost{request, client, "/"}.lock(ctx)
}

func (b buildHost) lock(ctx context.Context) ([]manifests.Artifact, error) {
	if len(b.Wanted) == 0 && len(b.Installed) == 0 {
		return nil, nil
	}
	u, err := b.universe(ctx)
	if err != nil {
		return nil, err
	}
	report := b.Reporter(b.client.Gaps)
	wanted := b.ToSolve(report, func(ref string) bool {
		_, err := u.lookUp(ref)
		return err == nil
	})
	c, err := u.resolve(wanted, report)
	if err != nil {
		return nil, err
	}
	for _, installation := range b.Installed {
		c.addUpdates(installation.Packages)
		c.checkKernelFollowed(installation.Packages)
	}
	return b.artifacts(ctx, c)
}

// indexFile is a Packages file of a release.
type indexFile struct {
	*release
	name string
}

func (b buildHost) universe(ctx context.Context) (*universe, error) {
	repos, err := b.repos()
	if err != nil {
		return nil, err
	}
	var files []indexFile
	var problems []error
	for _, repo := range repos {
		found, err := b.indexFiles(ctx, repo, repos[0])
		files = append(files, found...)
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	b.checkSecuritySuite(files)
	texts := make([]string, len(files))
	err = fetch.Each(ctx, files, func(i int, file indexFile) (err error) {
		texts[i], err = file.index(ctx, b.client, file.name)
		return err
	})
	if err != nil {
		return nil, err
	}
	u := newUniverse(b.Node.Arch)
	u.addFiles(b.Files)
	for i, file := range files {
		notAutomatic := file.get("NotAutomatic") == "yes"
		u.add(texts[i], suite{repo: file.repo, notAutomatic: notAutomatic, official: file.isOfficial()})
	}
	return u, nil
}

// checkSecuritySuite reports a node that has its distribution's packages without their security updates.
func (b buildHost) checkSecuritySuite(files []indexFile) {
	if slices.ContainsFunc(files, indexFile.isOfficial) && !slices.ContainsFunc(files, indexFile.hasSecurityUpdates) {
		b.client.Gaps.Add(gaps.NoSecuritySuite.About(b.Node.Platform()))
	}
}

func (b buildHost) indexFiles(ctx context.Context, repo, first manifests.Repo) ([]indexFile, error) {
	keys, err := b.keys(ctx, repo, first)
	if err != nil {
		return nil, err
	}
	files := make([][]indexFile, len(repo.Suites))
	err = fetch.Each(ctx, repo.Suites, func(i int, name string) error {
		r, err := b.release(ctx, repo, name, keys)
		if err != nil {
			return err
		}
		names, err := r.indexes(repo.Components, b.Node.Arch)
		for _, name := range names {
			files[i] = append(files[i], indexFile{r, name})
		}
		return err
	})
	return slices.Concat(files...), err
}

func (b buildHost) artifacts(ctx context.Context, c *closure) ([]manifests.Artifact, error) {
	artifacts := make([]manifests.Artifact, len(c.order))
	err := fetch.Each(ctx, c.order, func(i int, d *deb) error {
		blob, err := b.blob(ctx, d)
		artifacts[i] = manifests.Artifact{
			Need: manifests.Need{
				Kind: manifests.KindPackage, Ref: d.url(), Platforms: []string{b.Node.Platform()},
				Origin: c.reasons[d].origin, Why: c.reasons[d].why, Local: d.isLocal,
			},
			// The copies let go of the index. A phased update would be held back on some nodes for ever.
			Blob: blob, Name: strings.Clone(d.name), Version: strings.Clone(d.version),
			Metadata: string(d.stanza.without("Phased-Update-Percentage")),
		}
		return err
	})
	slices.SortFunc(artifacts, func(a, b manifests.Artifact) int { return a.Compare(b.Need) })
	return artifacts, err
}

// blob returns a package's size and SHA-256. If the index has only its SHA-512, that takes a download.
func (b buildHost) blob(ctx context.Context, d *deb) (manifests.Blob, error) {
	size, err := strconv.ParseInt(d.stanza.get("Size"), 10, 64)
	blob := manifests.Blob{Digest: "sha256:" + strings.ToLower(d.stanza.get("SHA256")), Size: size}
	sha512 := strings.ToLower(d.stanza.get("SHA512"))
	isListed := err == nil && d.stanza.get("Filename") != ""
	switch {
	case isListed && blob.Valid():
		return blob, nil
	case isListed && sha512 != "":
		return b.client.File(ctx, d.url(), "sha512:"+sha512)
	}
	return blob, fmt.Errorf("%s: the index of %s lacks its Filename, Size or checksum (SHA256 or SHA512), "+
		"so it cannot be verified", d, d.repo)
}

func (d *deb) url() string {
	if d.isLocal {
		return manifests.LocalPrefix + d.stanza.get("Filename")
	}
	location := &url.URL{Path: path.Clean("/" + d.stanza.get("Filename"))}
	// Like apt, escape "+", which S3 reads as a space.
	return d.repo + strings.ReplaceAll(location.EscapedPath(), "+", "%2B")
}
