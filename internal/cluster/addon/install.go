package addon

import (
	"context"
	"errors"
	"regexp"
	"slices"
)

// installSteps apply the objects and the charts, stage by stage, and wait until they work.
func (a *application) installSteps(objects []object, repairing bool) []step {
	ids := identities(objects)
	send := a.applyObjects
	if repairing {
		send = a.repairObjects
	}
	apply := func(s stage) []step {
		batch := where(objects, func(o object) bool { return o.stage() == s })
		return stepFor("apply", inStage(ids, s), func(ctx context.Context) error { return send(ctx, batch) })
	}
	await := func(ids []identity) []step {
		return stepFor("wait for", ids, func(ctx context.Context) error { return a.m.await(ctx, ids) })
	}
	return slices.Concat(
		apply(definitions), await(ofKind(ids, kindCRD)),
		a.namespaceSteps(ids, repairing), apply(settings),
		a.chartSteps(repairing),
		apply(workloads), apply(customResources), await(awaited(ids)),
	)
}

// namespaceSteps make a chart's namespace ahead of helm, where the manifests put settings into it.
func (a *application) namespaceSteps(ids []identity, repairing bool) []step {
	var namespaces []identity
	for _, chart := range a.Charts {
		id := newIdentity("v1", kindNamespace, "", chart.Namespace)
		isInside := func(o identity) bool { return o.Metadata.Namespace == chart.Namespace }
		used := slices.ContainsFunc(inStage(ids, settings), isInside)
		if used && !id.in(ids) && !id.in(namespaces) {
			namespaces = append(namespaces, id)
		}
	}
	return stepFor("make sure of", namespaces, func(ctx context.Context) error {
		var failures []error
		for _, id := range namespaces {
			found, err := a.m.lookUp(ctx, []identity{id})
			if err == nil && len(found) == 0 {
				_, err = a.m.kubectl(ctx, nil, "create", "namespace", id.Metadata.Name)
				a.repaired = repairing
			}
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	})
}

// temporaryFailure matches what kubectl says of a failure that may pass.
var temporaryFailure = regexp.MustCompile(`failed calling webhook|because it is being terminated|` +
	`currently unable to handle the request|connection refused`)

// repairObjects applies objects that the cluster should have already, and notes whether that changed any.
func (a *application) repairObjects(ctx context.Context, objects []object) error {
	revisions := func() (all []string, existing []identity) {
		found, _ := a.m.lookUp(ctx, identities(objects)) // Applying reports what is wrong.
		for _, l := range found {
			all = append(all, l.revision())
			existing = append(existing, l.identity())
		}
		return all, existing
	}
	before, existing := revisions()
	// The API server writes to an object that is only a name when that is applied a second time.
	batch := where(objects, func(o object) bool { return !o.in(existing) || !o.isOnlyAName() })
	if len(batch) == 0 {
		return nil
	}
	err := a.applyObjects(ctx, batch)
	after, _ := revisions()
	a.repaired = a.repaired || !slices.Equal(before, after)
	return err
}

func (a *application) applyObjects(ctx context.Context, objects []object) error {
	args := []string{"apply", "--filename=-"}
	if serverSide.Allows(a.m.facts.version) {
		// Under a name of its own, an addon leaves alone what another has set in an object that they share.
		args = append(args, "--server-side", "--force-conflicts", "--field-manager="+fieldManagerPrefix+a.Name)
	}
	return a.m.until(ctx, func() error {
		_, err := a.m.kubectl(ctx, join(objects), args...)
		if err != nil && temporaryFailure.MatchString(err.Error()) {
			return notYet{err}
		}
		return err
	})
}
