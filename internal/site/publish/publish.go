// Package publish copies bundles to servers that a site already runs: images to an OCI registry,
// and files and repositories to a directory or an S3 bucket. It replaces nothing unasked but its
// own indexes and short paths.
package publish

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
)

// Options name the targets, of which there must be at least one, and say how to treat them.
type Options struct {
	Registry, Dir, Bucket string
	// PlainHTTP is for a target that is named without a scheme.
	PlainHTTP bool
	// CAFile holds certificates to trust besides the system's.
	CAFile string
	// MoveTags lets a tag that the registry has change its digest.
	MoveTags bool
	// Overwrite lets a directory or bucket lose a file that publish did not write there.
	Overwrite bool
	// Verify reads back what a target already has, as well as what is written to it.
	Verify bool
	DryRun bool
	Log    *ui.Log
}

// target is somewhere to publish to.
type target interface {
	// describe returns the target's kind, and where it is.
	describe() (kind, location string)
	// ping finds out at once what would fail every write alike.
	ping(ctx context.Context) error
	// fill publishes the job's bundles, and tells the job of each change and failure.
	fill(ctx context.Context, j *job)
}

// publisher is a set of targets whose names and logins are well-formed.
type publisher struct {
	options Options
	targets []target
}

// newPublisher checks the options, and contacts nothing.
func newPublisher(options Options) (*publisher, error) {
	network, err := newNetwork(options.CAFile)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	p := &publisher{options: options}
	var problems []error
	add := func(t target, err error) {
		p.targets = append(p.targets, t)
		problems = append(problems, err)
	}
	if options.Registry != "" {
		add(newRegistry(options.Registry, options.PlainHTTP, network))
	}
	if options.Dir != "" {
		add(newDirectory(options.Dir))
	}
	if options.Bucket != "" {
		add(newBucket(options.Bucket, options.PlainHTTP, network))
	}
	if len(p.targets) == 0 {
		return nil, fault.Usage.Errorf("name where to publish to, with --registry, --dir or --bucket")
	}
	return p, fault.Usage.Wrap(errors.Join(problems...))
}

// publish copies bundles, of which the last has precedence, to every target. It goes on past a
// failure, and its report is whole even when it returns an error.
func (p *publisher) publish(ctx context.Context, blobs *store.Store, bundles site.Bundles) (*Report, error) {
	report := &Report{DryRun: p.options.DryRun, Bundles: []string{}, Targets: make([]Outcome, len(p.targets))}
	for _, b := range bundles {
		report.Bundles = append(report.Bundles, b.ID())
	}
	problems := make([]error, len(p.targets))
	var running sync.WaitGroup
	for i, t := range p.targets {
		running.Go(func() {
			j := &job{Options: p.options, blobs: blobs, bundles: bundles}
			report.Targets[i], problems[i] = j.run(ctx, t)
		})
	}
	running.Wait()
	return report, errors.Join(problems...)
}

// run publishes the job's bundles to one target.
func (j *job) run(ctx context.Context, t target) (Outcome, error) {
	if err := j.retry(ctx, func() error { return t.ping(ctx) }); err != nil {
		j.fail("", err)
	} else {
		t.fill(ctx, j)
	}
	if err := ctx.Err(); err != nil {
		j.fail("", err) // What was not begun has no failure of its own.
	}
	outcome, err := j.finish(t.describe())
	if err != nil {
		return outcome, fmt.Errorf("%s is not complete:\n%w", outcome.Location, err)
	}
	return outcome, nil
}
