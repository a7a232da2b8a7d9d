// Package prune frees the part of a site that nothing needs. It makes a [Plan] and then carries
// that out, so a dry run shows just what would happen. docs/guide/site.md has the rules.
package prune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/cluster/controller"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/listpath"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
)

// Options are the choices of a prune.
type Options struct {
	DryRun bool
	// Keep are bundles to keep as well, and Release those not to keep merely in case of need.
	Keep, Release []string
	Log           *ui.Log
}

// Run plans a prune and, unless that is a dry run, carries it out. A dry run takes no lock.
func Run(ctx context.Context, s *site.Site, options Options) (*Plan, error) {
	toolsDirs, err := toolsDirs(s)
	if err != nil {
		return nil, err
	}
	if !options.DryRun {
		thaw, err := s.Freeze()
		if err != nil {
			return nil, err
		}
		defer thaw()
		if err := environment.CheckIdle(s); err != nil {
			return nil, err
		}
		for _, dir := range toolsDirs {
			tools, err := controller.Lock(ctx, dir, options.Log)
			if err != nil {
				return nil, err
			}
			defer tools.Close()
		}
	}
	plan, err := makePlan(ctx, s, toolsDirs, options)
	if err != nil {
		return nil, fmt.Errorf("nothing was freed:\n%w", err)
	}
	if options.DryRun {
		return plan, nil
	}
	if err := plan.execute(ctx, s); err != nil {
		return nil, err
	}
	if err := s.Reserve(); err != nil {
		options.Log.Warnf("the disk is still too full for the reserve that lets prune work on a full disk: %v", err)
	}
	return plan, nil
}

// toolsDirs returns those that exist, each by the path that its virtualenvs are made under.
func toolsDirs(s *site.Site) (dirs []string, err error) {
	for _, dir := range []string{s.ToolsDir(), s.RootToolsDir()} {
		if _, err := os.Stat(dir); err != nil {
			continue
		}
		safe, err := listpath.Safe(dir)
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, safe)
	}
	return dirs, nil
}

func makePlan(ctx context.Context, s *site.Site, toolsDirs []string, options Options) (*Plan, error) {
	environments, err := environment.ListStrictly(s)
	if err != nil {
		return nil, err
	}
	plan := &Plan{DryRun: options.DryRun, Left: []string{}}
	plan.Bundles, err = decide(s, environments, options)
	if err != nil {
		return nil, err
	}
	kept := plan.ids(true)
	freed := plan.ids(false)
	blobs, err := s.BlobsBeyond(kept)
	if err != nil {
		return nil, err
	}
	// If a bundle that goes is damaged, every blob may be its own.
	orphans, _ := s.BlobsBeyond(slices.Concat(kept, freed))
	blobs = slices.DeleteFunc(blobs, func(path string) bool {
		_, found := slices.BinarySearch(orphans, path)
		return found
	})
	leftovers, leftoversErr := s.Leftovers()
	tools, toolsErr := unusedTools(ctx, s, toolsDirs, kept)
	plan.Blobs = measure(blobs)
	plan.Leftovers = measure(append(leftovers, orphans...))
	plan.pieces = measure(tools)
	plan.Tools = measure(append(tools, plan.addKits(environments)...))
	plan.Bytes = plan.Blobs.Bytes + plan.Tools.Bytes + plan.Leftovers.Bytes
	if len(environments) == 0 && len(freed) > 0 {
		options.Log.Printf("The site keeps the bundles that `overrides` has given out. " +
			"Any other cluster that was deployed by hand needs --keep.")
	}
	return plan, errors.Join(leftoversErr, toolsErr)
}

func unusedTools(ctx context.Context, s *site.Site, dirs, kept []string) ([]string, error) {
	var manifests []*bundle.Manifest
	for _, id := range kept {
		b, err := s.Find(id)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, b.Manifest)
	}
	var all []string
	for _, dir := range dirs {
		unused, err := controller.Unused(ctx, dir, manifests)
		if err != nil {
			return nil, err
		}
		all = append(all, unused...)
	}
	return all, nil
}

// unusedKit is an environment's copy of kubespray, kubectl and helm from a bundle that is freed.
type unusedKit struct {
	env    *environment.Environment
	bundle string
	// own are the files that spraycan put there.
	own []string
}

// addKits plans to clear the kits of the freed bundles, and returns the paths that go.
func (p *Plan) addKits(environments []*environment.Environment) (paths []string) {
	for _, env := range environments {
		for _, id := range env.Kits() {
			if !slices.Contains(p.ids(false), id) {
				continue
			}
			contents, err := env.InspectKit(id)
			if err != nil { // With a damaged bundle, no file is known to be spraycan's.
				p.Left = append(p.Left, env.KitDir(id))
				continue
			}
			p.kits = append(p.kits, unusedKit{env, id, contents.Own})
			p.Left = append(p.Left, below(env.KitDir(id), contents.Users())...)
			if len(contents.Users()) == 0 {
				paths = append(paths, env.KitDir(id))
			} else {
				paths = append(paths, below(env.KitDir(id), contents.Own)...)
			}
		}
	}
	return paths
}

func below(dir string, names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// execute removes a bundle's content only once site.json is without it. So whatever is listed is
// whole at every moment, and the next prune takes what a killed one left for leftovers. Kits go
// first, as only their bundle tells its files from the user's, and a run completes a partial one.
func (p *Plan) execute(ctx context.Context, s *site.Site) error {
	problems := []error{p.Leftovers.remove(ctx)}
	for _, kit := range p.kits {
		problems = append(problems, kit.env.ClearKit(kit.bundle, kit.own))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, id := range p.ids(false) {
		problems = append(problems, s.TakeBack(id))
	}
	if err := s.Forget(p.ids(false)); err != nil {
		return errors.Join(append(problems, err)...)
	}
	return errors.Join(append(problems, p.Blobs.remove(ctx), p.pieces.remove(ctx))...)
}
