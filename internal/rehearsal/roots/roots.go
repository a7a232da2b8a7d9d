//go:build linux

// Package roots makes the root file systems of a rehearsal's machines, and caches them.
//
// A root is a distribution's container image, with what every real server has and kubespray assumes. It gets
// nothing that a bundle must carry, such as Python or CA certificates, as that would hide a missing package.
package roots

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

// lookupTimeout is how long a registry may take to answer when there is a cached root to use without it.
const lookupTimeout = 15 * time.Second

// Cache is a directory of roots, for the architecture of this host. Several processes may use it at once.
type Cache struct {
	Dir string

	// prepare stands in for sandbox.Prepare in tests.
	prepare prepareFunc
}

type prepareFunc func(
	ctx context.Context, dir string, base io.Reader, script string, env []string, result, log io.Writer,
) error

// Root is a root file system in the cache. It stays there for at least a day after Get has returned it.
type Root struct {
	// Path is that of an uncompressed tar.
	Path string
	// Image is the reference or path from which it was made, and Digest that of the image or file.
	Image  string
	Digest string
	// Cached is false if this call made the root.
	Cached bool
	// Offline is why the registry did not say what Image is today. The root is then the last one made from it.
	Offline error
}

// Get returns the root for a system such as "debian-13", and makes it if the cache lacks it.
//
// The image is a reference, or the path of an image archive, an OCI directory or a tar of a root. If it is empty,
// the distribution's base image is used. If osName is empty, the image may be of any distribution.
// The package manager's output goes to log.
func (c Cache) Get(ctx context.Context, osName, image string, log io.Writer) (Root, error) {
	recipe, err := newRecipe(osName, image == "")
	if err != nil {
		return Root{}, err
	}
	if image == "" {
		image = recipe.system.BaseImage()
	}
	if image == "" {
		return Root{}, fault.Usage.Errorf("the nodes' base image is not known; give one with --image")
	}
	// A user's own image may hold secrets.
	if _, err := fileio.MakeDirs(c.Dir, 0o700); err != nil {
		return Root{}, fmt.Errorf("making the cache of roots: %w", err)
	}
	root, err := c.get(ctx, recipe, image, log)
	if err != nil {
		return Root{}, fmt.Errorf("making a root from %s: %w", image, err)
	}
	root.Image = image
	return root, nil
}

func (c Cache) get(ctx context.Context, recipe recipe, image string, log io.Writer) (Root, error) {
	origin, err := parseOrigin(image)
	if err != nil {
		return Root{}, err
	}
	link := c.linkPath(recipe, origin.name())
	root, err := c.find(ctx, recipe, origin, lastDigest(link))
	if err != nil {
		return Root{}, err
	}
	if !root.Cached {
		root.Cached, err = c.makeOnce(ctx, recipe, origin, root, log)
	}
	if err != nil {
		return Root{}, err
	}
	return root, c.record(ctx, link, root.Path)
}

// find returns the root of what an image is today, cached or not. If its registry fails, that is the last one.
func (c Cache) find(ctx context.Context, recipe recipe, from origin, lastDigest string) (Root, error) {
	last := Root{Path: c.rootPath(recipe, lastDigest), Digest: lastDigest}
	_, isRemote := from.(remoteImage)
	last.Cached = isRemote && c.claim(ctx, last.Path)
	lookup := ctx
	if last.Cached {
		var cancel context.CancelFunc
		lookup, cancel = context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
	}
	digest, err := from.digest(lookup)
	if err != nil && last.Cached && ctx.Err() == nil {
		last.Offline = err
		return last, nil
	}
	if err != nil {
		return Root{}, err
	}
	path := c.rootPath(recipe, digest)
	return Root{Path: path, Digest: digest, Cached: c.claim(ctx, path)}, nil
}

// makeOnce makes a root, unless another process does while this one waits for its turn. It reports which.
func (c Cache) makeOnce(
	ctx context.Context, recipe recipe, from origin, root Root, log io.Writer,
) (byAnother bool, err error) {
	unlock, err := c.lock(ctx, makeLock)
	if err != nil {
		return false, err
	}
	defer unlock()
	if c.claim(ctx, root.Path) {
		return true, nil
	}
	scratch, remove, err := fileio.Scratch(c.Dir, scratchPrefix)
	if err != nil {
		return false, err
	}
	defer remove()

	base, err := os.Create(filepath.Join(scratch, "base.tar"))
	if err != nil {
		return false, err
	}
	defer base.Close()
	content, err := from.open(ctx, root.Digest, scratch)
	if err != nil {
		return false, err
	}
	defer content.Close()
	recipe.system, err = writeBase(ctx, base, content, recipe.system)
	if err != nil {
		return false, err
	}
	if _, err := base.Seek(0, io.SeekStart); err != nil {
		return false, err
	}
	// The root is written in scratch, so that the next run removes what a killed one leaves.
	made := filepath.Join(scratch, "root.tar")
	err = fileio.WriteLargeAtomic(made, 0o600, func(result io.Writer) error {
		return c.apply(ctx, recipe, scratch, base, result, log)
	})
	if err != nil {
		return false, err
	}
	return false, os.Rename(made, root.Path)
}

// apply runs the recipe on a base.
func (c Cache) apply(ctx context.Context, recipe recipe, scratch string, base io.Reader, result, log io.Writer) error {
	prepare := c.prepare
	if prepare == nil {
		prepare = sandbox.Prepare
	}
	var last lastLines
	log = io.MultiWriter(&last, log)
	err := prepare(ctx, filepath.Join(scratch, "sandbox"), base, script, recipe.env(), result, log)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil && last.String() != "" {
		return fmt.Errorf("adding systemd, sshd and sudo failed: %w\n%s\n%s", err, &last, advice(recipe.system))
	}
	return err
}

func advice(system platform.System) string {
	return fmt.Sprintf("This step runs %s on this host's network, with the proxy in http_proxy and https_proxy. "+
		"If it cannot reach the repositories, give --image an image that names your mirror.",
		system.Packaging.Manager().AnsibleName)
}
