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

// FromSite publishes the named bundles of the site in dir, or all of them.
func (p *Publisher) FromSite(ctx context.Context, dir string, names []string) (*Report, error) {
	s, err := site.Open(dir)
	var wanted []string
	problems := []error{err}
	for _, name := range names {
		var found *site.Bundle
		if err == nil {
			var absent error
			found, absent = s.Find(name)
			problems = append(problems, absent)
		}
		if found != nil {
			wanted = append(wanted, found.ID())
		} else if info, err := os.Stat(name); name == "-" || err == nil && !info.IsDir() {
			return nil, fault.Usage.Errorf("%s is a file, and is published only once verified; pass --pub with its public key", name)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	bundles, damage := s.Bundles()
	if len(names) > 0 {
		bundles, damage = slices.DeleteFunc(bundles, func(b *site.Bundle) bool { return !slices.Contains(wanted, b.ID()) }), nil
	}
	report, err := p.publish(ctx, s.Store(), bundles)
	return report, errors.Join(damage, err)
}

// Opener passes the content of a bundle's file to read.
type Opener func(ctx context.Context, path string, read func(io.Reader) error) error

// FromFiles publishes bundle files that the key in the file pub signed. They are installed in a
// passing site first, as only a bundle's last byte shows that all of it is what was signed.
func (p *Publisher) FromFiles(ctx context.Context, paths []string, pub string, open Opener) (*Report, error) {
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
	options := site.InstallOptions{Pub: pub, Addresses: []string{"localhost:80"}, Transport: site.PlainHTTP, AllowOlder: true}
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
	return p.FromSite(ctx, dir, nil)
}
