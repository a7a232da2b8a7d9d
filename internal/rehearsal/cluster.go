//go:build linux

package rehearsal

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
	"github.com/spraycan/spraycan/manifests"
)

const (
	// quietTime is how long no pod may appear or start, before operators count as done.
	quietTime   = 30 * time.Second
	longestWait = 10 * time.Minute
	lookEvery   = 5 * time.Second
)

func (r *rehearsal) kubectl(ctx context.Context, args ...string) ([]byte, error) {
	return r.ask(ctx, append([]string{"exec", environment, "--", "kubectl", "--request-timeout=30s"}, args...)...)
}

func (r *rehearsal) workloads(ctx context.Context) ([]workload, error) {
	output, err := r.kubectl(ctx, "get", workloadKinds, "--all-namespaces", "--output=json")
	if err != nil {
		return nil, err
	}
	var list struct{ Items []workload }
	err = json.Unmarshal(output, &list)
	return list.Items, err
}

// awaitPods looks at the cluster until operators have stopped making pods.
func (r *rehearsal) awaitPods(ctx context.Context) error {
	began := time.Now()
	changed := began
	for {
		objects, err := r.workloads(ctx)
		if r.census.add(objects) {
			changed = time.Now()
		}
		switch {
		case time.Since(changed) >= quietTime && err != nil && ctx.Err() == nil:
			r.fail(Failure{Output: err.Error()})
			return errFailed
		case time.Since(changed) >= quietTime:
			return err
		case time.Since(began) >= longestWait:
			r.verdict.noteNotShown("the pods that were still appearing after %s", longestWait)
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lookEvery):
		}
	}
}

// pullImages has a node pull each image as the kubelet does, so that a pod that cannot run hides nothing.
func (r *rehearsal) pullImages(ctx context.Context) error {
	policy := r.manifest.Lock.Policy
	for _, name := range slices.Sorted(maps.Keys(r.census.images)) {
		need := manifests.Need{Kind: manifests.KindImage, Ref: name}
		excludes := func(e manifests.Exclusion) bool {
			return e.Matches(need) && (e.Arch == "" || e.Arch == r.census.arch)
		}
		if policy.IsExternal(need) || slices.ContainsFunc(policy.Exclude, excludes) {
			r.verdict.noteNotShown("%s, which the spec leaves out", name)
			continue
		}
		if err := r.pull(ctx, name, r.census.images[name]); err != nil {
			return err
		}
	}
	return nil
}

func (r *rehearsal) pull(ctx context.Context, name string, image podImage) error {
	hasPod := func(node *sandbox.Machine) bool { return node.Name == image.namedBy.Host }
	node := r.nodes[max(0, slices.IndexFunc(r.nodes, hasPod))]
	crictl, err := r.adaptation.Crictl(node.Name)
	if err != nil {
		return err
	}
	if !image.always && node.Command(ctx, crictl, "inspecti", name).Run() == nil {
		r.verdict.Pulled = append(r.verdict.Pulled, name)
		return nil
	}
	output, err := node.Command(ctx, crictl, "pull", name).CombinedOutput()
	if err == nil {
		r.verdict.Pulled = append(r.verdict.Pulled, name)
		return nil
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	r.unpulled = append(r.unpulled, failedPull{
		time: time.Now(), machine: node.Name, image: name, cause: r.masker.mask(lines[len(lines)-1]),
	})
	return ctx.Err()
}

// smoke first removes the workloads that no container can run, as it wants all system pods ready.
func (r *rehearsal) smoke(ctx context.Context) error {
	if len(r.verdict.Failures) > 0 || len(r.unpulled) > 0 {
		r.verdict.noteNotShown("smoke, which would only wait for what has failed")
		return nil
	}
	objects, err := r.workloads(ctx)
	for _, w := range objects {
		isSystem := w.Metadata.Namespace == "kube-system" && (w.Kind == "DaemonSet" || w.Kind == "Deployment")
		if isSystem && r.adaptation.CannotRun(w.Metadata.Name) {
			_, deleteErr := r.kubectl(ctx, "delete", "--namespace=kube-system", w.Kind, w.Metadata.Name)
			err = errors.Join(err, deleteErr)
			r.verdict.noteNotShown("%s running; it was removed before smoke", w)
		}
	}
	if err != nil {
		return err
	}
	return r.follow(ctx, r.spraycan(ctx, "smoke", environment, "--timeout", patience))
}
