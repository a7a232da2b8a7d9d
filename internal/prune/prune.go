// Package prune frees the part of a site that nothing needs. It makes a [Plan] and then carries
// that out, so a dry run shows just what would happen. docs/prune.md has the rules.
package prune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/controller"
	"github.com/spraycan/spraycan/internal/environment"
	"github.com/spraycan/spraycan/internal/progress"
	"github.com/spraycan/spraycan/internal/site"
)

// doomed ends the name of a tree that is being removed.
const doomed = ".pruned"

// Options are the choices of a prune.
type Options struct {
	DryRun bool
	// Keep are bundles to keep as well, and Release those not to keep merely in case of need.
	Keep, Release []string
	Log           *progress.Log
}

// Run plans a prune and, unless that is a dry run, carries it out. A dry run takes no lock.
func Run(ctx context.Context, s *site.Site, options Options) (*Plan, error) {
	if !options.DryRun {
		thaw, err := s.Freeze()
		if err != nil {
			return nil, err
		}
		defer thaw()
		if err := environment.CheckIdle(s); err != nil {
			return nil, err
		}
		tools, err := controller.Lock(ctx, s.ToolsDir(), options.Log)
		if err != nil {
			return nil, err
		}
		defer tools.Close()
	}
	plan, err := makePlan(ctx, s, options)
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

func makePlan(ctx context.Context, s *site.Site, options Options) (*Plan, error) {
	environments, err := environment.Census(s)
	if err != nil {
		return nil, err
	}
	plan := &Plan{DryRun: options.DryRun}
	if plan.Bundles, err = decide(s, environments, options); err != nil {
		return nil, err
	}
	kept, freed := plan.ids(true), plan.ids(false)
	blobs, err := s.BlobsBeyond(kept)
	if err != nil {
		return nil, err
	}
	// If a bundle that goes is damaged, every blob may be its own.
	orphans, _ := s.BlobsBeyond(slices.Concat(kept, freed))
	blobs = slices.DeleteFunc(blobs, func(path string) bool { _, found := slices.BinarySearch(orphans, path); return found })
	leftovers, leftoversErr := s.Leftovers()
	tools, toolsErr := unusedTools(ctx, s, kept)
	trees, treesErr := unusedTrees(s, environments, plan)
	plan.Blobs, plan.Tools, plan.Leftovers = measure(blobs), measure(append(tools, trees...)), measure(append(leftovers, orphans...))
	plan.trees = trees
	plan.Bytes = plan.Blobs.Bytes + plan.Tools.Bytes + plan.Leftovers.Bytes
	if len(environments) == 0 && len(freed) > 0 {
		options.Log.Warnf("the site has no environment, so only the newest bundles count as needed; a cluster that was deployed by hand needs --keep")
	}
	return plan, errors.Join(leftoversErr, toolsErr, treesErr)
}

func unusedTools(ctx context.Context, s *site.Site, kept []string) ([]string, error) {
	var manifests []*bundle.Manifest
	for _, id := range kept {
		b, err := s.Find(id)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, b.Manifest)
	}
	return controller.Unused(ctx, s.ToolsDir(), manifests)
}

// unusedTrees are the environments' copies of kubespray, kubectl and helm from pruned bundles.
func unusedTrees(s *site.Site, environments []*environment.Environment, plan *Plan) (trees []string, err error) {
	earlier, err := s.Pruned()
	kept := plan.ids(true)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(append(earlier, plan.ids(false)...)))) {
		for _, env := range environments {
			if _, err := os.Lstat(env.Path("bundles", id+doomed)); err == nil {
				trees = append(trees, env.Path("bundles", id+doomed))
			}
			if _, err := os.Lstat(env.Path("bundles", id)); err == nil && !slices.Contains(kept, id) {
				trees = append(trees, env.Path("bundles", id))
			}
		}
	}
	return trees, err
}

// execute removes a bundle's content only once site.json is without it. So whatever is listed is
// whole at every moment, and the next prune takes what a killed one left for leftovers.
func (p *Plan) execute(ctx context.Context, s *site.Site) error {
	early := p.Leftovers.remove(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.Forget(p.ids(false)); err != nil {
		return errors.Join(early, err)
	}
	return errors.Join(early, p.Blobs.remove(ctx), removeTrees(p.trees), p.Tools.remove(ctx))
}

// removeTrees renames first, as half a tree would pass for a whole one if its bundle came back.
func removeTrees(trees []string) error {
	var problems []error
	for _, tree := range trees {
		aside := strings.TrimSuffix(tree, doomed) + doomed
		_ = os.Rename(tree, aside) // If there is no room even for that, the tree goes with the other tools.
		problems = append(problems, os.RemoveAll(aside))
	}
	return errors.Join(problems...)
}
