// Package uninstall removes a site's service, and on request all its data.
package uninstall

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/systemd"
	"github.com/spraycan/spraycan/internal/ui"
)

// Options are the choices of an uninstall.
type Options struct {
	// Dir is the site's directory, or empty for the default one.
	Dir string
	// Purge deletes the data too, after a question unless Confirmed.
	Purge, Confirmed bool
	// DestroyCredentials lets a purge delete what cannot be made again.
	DestroyCredentials bool

	In  io.Reader
	Out io.Writer
	Log *ui.Log
}

// Run removes the service, and prints what it has removed and kept.
func Run(ctx context.Context, options Options) error {
	if options.Purge {
		return purge(ctx, options)
	}
	if options.DestroyCredentials {
		return fault.Usage.Errorf("--destroy-credentials goes with --purge")
	}
	dir, err := site.Locate(options.Dir)
	if err != nil {
		return err
	}
	if err := removeService(ctx, dir, options.Out); err != nil {
		return err
	}
	fmt.Fprintf(options.Out, "kept the data in %s; --purge deletes it\n", dir)
	return nil
}

func removeService(ctx context.Context, dir string, out io.Writer) error {
	removed, err := systemd.Local().Remove(ctx, dir)
	if removed {
		fmt.Fprintln(out, "removed the service")
	} else if err == nil {
		fmt.Fprintf(out, "there is no service for %s\n", dir)
	}
	return err
}

func purge(ctx context.Context, options Options) error {
	s, err := site.Open(options.Dir)
	if err != nil {
		return fmt.Errorf("nothing is purged: %w", err)
	}
	release, err := preparePurge(s, options.DestroyCredentials)
	if err != nil {
		return err
	}
	defer release()
	if !options.Confirmed && !confirmPurge(ctx, s.Dir(), options) {
		return fault.Usage.Errorf("nothing is purged; answer yes, or pass --yes")
	}
	if err := removeService(ctx, s.Dir(), options.Out); err != nil {
		return err
	}
	if err := s.Purge(); err != nil {
		return err
	}
	fmt.Fprintln(options.Out, "deleted", s.Dir())
	return nil
}

func confirmPurge(ctx context.Context, dir string, options Options) bool {
	options.Log.Printf("Delete %s, with its bundles, the CA that nodes trust, and every environment? [y/N]", dir)
	line, _ := process.Await(ctx, func() (string, error) { // No answer is a no.
		return bufio.NewReader(options.In).ReadString('\n')
	})
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}
