package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site"
)

// Source says which bundles to publish.
type Source struct {
	// Bundles name those of the site in SiteDir. With no name, all are meant.
	Bundles []string
	SiteDir string
	// Pub is the file of a public key. If it is set, Bundles are files, which Open reads.
	Pub  string
	Open Opener
}

// Opener passes the content of a bundle's file to read.
type Opener func(ctx context.Context, path string, read func(io.Reader) error) error

// Run publishes the bundles of source. Once it has begun to, it returns a report even with an error.
func Run(ctx context.Context, source Source, options Options) (*Report, error) {
	p, err := newPublisher(options)
	if err != nil {
		return nil, err
	}
	if source.Pub != "" {
		return p.fromFiles(ctx, source.Bundles, source.Pub, source.Open)
	}
	return p.fromSite(ctx, source.SiteDir, source.Bundles)
}

// fromSite publishes the named bundles of the site in dir, or all of them.
func (p *publisher) fromSite(ctx context.Context, dir string, names []string) (*Report, error) {
	s, err := site.Open(dir)
	if err != nil {
		return nil, cmp.Or(refuseFiles(names), err)
	}
	bundles, damage := s.Bundles()
	if len(names) > 0 {
		ids, err := findBundles(s, names)
		if err != nil {
			return nil, err
		}
		bundles = slices.DeleteFunc(bundles, func(b *site.Bundle) bool { return !slices.Contains(ids, b.ID()) })
		damage = nil // It is another bundle's.
	}
	report, err := p.publish(ctx, s.Store(), bundles)
	return report, errors.Join(damage, err)
}

// findBundles returns the IDs of the named bundles.
func findBundles(s *site.Site, names []string) (ids []string, err error) {
	var unknown []string
	var problems []error
	for _, name := range names {
		found, err := s.Find(name)
		if err != nil {
			unknown = append(unknown, name)
			problems = append(problems, err)
			continue
		}
		ids = append(ids, found.ID())
	}
	return ids, cmp.Or(refuseFiles(unknown), errors.Join(problems...))
}

// refuseFiles explains the first of names that is a file, and so was probably meant as one.
func refuseFiles(names []string) error {
	for _, name := range names {
		info, err := os.Stat(name)
		isFile := err == nil && !info.IsDir()
		if isFile || name == "-" {
			return fault.Usage.Errorf("%s is a file, and is published only once verified; "+
				"pass --pub with its public key", name)
		}
	}
	return nil
}

// fromFiles publishes bundle files that the key in the file pub signed. They are installed in a
// temporary site first, as only a bundle's last byte shows that all of it is what was signed.
func (p *publisher) fromFiles(ctx context.Context, paths []string, pub string, open Opener) (*Report, error) {
	if len(paths) == 0 {
		return nil, fault.Usage.Errorf("--pub is for a bundle's file; name one, or leave --pub out to publish the site")
	}
	// /tmp is often memory.
	dir, remove, err := fileio.Scratch(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "spraycan-publish-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a directory with room for the bundle", err)
	}
	defer remove()
	p.options.Log.Printf("verifying and unpacking in %s; TMPDIR chooses another place", dir)
	options := site.InstallOptions{
		Pub: pub, Addresses: []string{"localhost:80"}, Transport: site.PlainHTTP, AllowOlder: true,
	}
	for _, path := range paths {
		err := open(ctx, path, func(r io.Reader) error {
			_, err := site.Install(ctx, dir, r, options)
			return err
		})
		if err != nil {
			return nil, err
		}
		options.Pub = "" // It is pinned now.
	}
	return p.fromSite(ctx, dir, nil)
}
