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
	// reach finds out at once what would fail every write alike.
	reach(ctx context.Context) error
	// fill publishes the job's bundles, and tells the job of each change and failure.
	fill(ctx context.Context, j *job)
}

// Publisher is a set of targets whose names and logins are well-formed.
type Publisher struct {
	options Options
	targets []target
}

// New checks the options, and contacts nothing.
func New(options Options) (*Publisher, error) {
	network, err := newNetwork(options.CAFile)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	p := &Publisher{options: options}
	var problems []error
	add := func(t target, err error) { p.targets, problems = append(p.targets, t), append(problems, err) }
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
func (p *Publisher) publish(ctx context.Context, blobs *store.Store, bundles site.Bundles) (*Report, error) {
	report := &Report{DryRun: p.options.DryRun, Bundles: []string{}, Targets: make([]Outcome, len(p.targets))}
	for _, b := range bundles {
		report.Bundles = append(report.Bundles, b.ID())
	}
	problems := make([]error, len(p.targets))
	var running sync.WaitGroup
	for i, t := range p.targets {
		running.Go(func() {
			j := &job{Options: p.options, blobs: blobs, bundles: bundles}
			kind, location := t.describe()
			if err := j.persist(ctx, func() error { return t.reach(ctx) }); err != nil {
				j.fail("", err)
			} else {
				t.fill(ctx, j)
			}
			if err := ctx.Err(); err != nil {
				j.fail("", err) // What was not begun has no failure of its own.
			}
			if report.Targets[i], problems[i] = j.finish(kind, location); problems[i] != nil {
				problems[i] = fmt.Errorf("%s is not complete:\n%w", location, problems[i])
			}
		})
	}
	running.Wait()
	return report, errors.Join(problems...)
}
