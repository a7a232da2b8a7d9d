package deploy

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/spraycan/spraycan/internal/cluster/movein"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/overrides"
)

// listTimeout is how long a large cluster may take to list its workloads.
const listTimeout = 3 * time.Minute

// findCluster looks for a cluster that runs already, and notes it in the environment, which the caller saves.
// It returns nil if none answers. With askNodes it takes a kubeconfig from them, where the environment has none.
func (r *run) findCluster(ctx context.Context, askNodes bool) (*movein.Cluster, error) {
	if askNodes && !exists(r.env.Kubeconfig()) {
		if err := r.copyKubeconfig(ctx); err != nil {
			return nil, err
		}
	}
	if !exists(r.env.Kubeconfig()) {
		return nil, nil
	}
	r.step("asking the cluster what it runs")
	live, err := movein.ReadVersions(r.kubectlWithin(ctx, liveTimeout))
	if err != nil {
		r.log.Printf("No cluster answers to %s: %.300s", r.env.Kubeconfig(), err)
		return nil, ctx.Err()
	}
	if err := live.ReadImages(r.kubectlWithin(ctx, listTimeout)); err != nil {
		r.log.Printf("The cluster does not list its workloads: %.300s", err)
	}
	r.noteRegistries(live.Registries())
	return live, ctx.Err()
}

// noteRegistries marks the cluster as inherited. A registry that was once in use stays open.
func (r *run) noteRegistries(registries []string) {
	if r.env.MovedIn != nil {
		registries = append(registries, r.env.MovedIn.Registries...)
	}
	r.env.MovedIn = &overrides.MovedIn{Registries: sorted.Set(registries)}
}

func (r *run) copyKubeconfig(ctx context.Context) error {
	hosts, err := Ask[movein.ControlPlane](ctx, &Session{r}, Play{
		Purpose: "looking for a running cluster; each control plane host has 90 s to answer",
		Files:   movein.Playbooks, Playbook: movein.KubeconfigPlaybook, ReadOnly: true,
	})
	if err != nil { // The first run's preflight looks again.
		r.log.Printf("Ansible has not reached the control plane: %v", err)
	}
	host, kubeconfig := movein.Kubeconfig(hosts)
	if kubeconfig == nil {
		return ctx.Err()
	}
	if err := r.env.AdoptKubeconfig(kubeconfig); err != nil {
		return fmt.Errorf("copying the kubeconfig of %s: %w", host, err)
	}
	r.log.Printf("Copied the kubeconfig of %s into %s", host, r.env.Name)
	r.noteRegistries(nil)
	return nil
}

// software returns what the workspace's bundle gives the first host.
func (w *workspace) software() movein.Software {
	first := w.cluster.FirstTarget()
	version, _ := first.KubeVersion() // The version check reports one that cannot be read.
	runtime, runtimeVersion := first.Runtime()
	version = strings.TrimPrefix(version, "v")
	return movein.Software{Kubernetes: version, Runtime: runtime, RuntimeVersion: runtimeVersion}
}

func (w *workspace) pullsOf(live *movein.Cluster) movein.Pulls {
	if live == nil {
		return movein.Pulls{}
	}
	bundles, _ := w.env.Site().Bundles() // A bundle that cannot be read gives no image.
	return live.Pulls(bundles, w.bundle.Lock.Policy)
}

// reviewMoveIn comes before the node role. For a cluster that spraycan did not deploy, it shows what
// the run will change, and stops one that would cost a workload its registry.
func (r *run) reviewMoveIn(ctx context.Context) error {
	mayBeNew := r.env.IsUntouched() && (r.foundForeignNode || exists(r.env.Kubeconfig()))
	isHarmless := r.args.changeNothing() || r.Playbook.Change == kubespray.RemovesCluster
	if r.reviewed || isHarmless || r.cluster == nil || !mayBeNew && !r.env.IsMovingIn() {
		return nil
	}
	r.reviewed = true
	before := r.env.MovedIn
	if r.foundForeignNode {
		r.noteRegistries(nil)
	}
	live, err := r.findCluster(ctx, r.foundForeignNode)
	if err != nil || r.env.MovedIn == nil {
		return err
	}
	if before == nil || !slices.Equal(before.Registries, r.env.MovedIn.Registries) {
		if err := r.takeInCluster(ctx); err != nil {
			return err
		}
	}
	if r.SkipPreflight {
		return nil
	}
	return r.previewMoveIn(ctx, live)
}

// takeInCluster makes the overrides and the version check again, with what has been found.
func (r *run) takeInCluster(ctx context.Context) error {
	if err := r.env.Save(); err != nil {
		return err
	}
	if err := r.refreshOrReuse(ctx, r.log); err != nil {
		return err
	}
	return r.checkVersions(ctx, r.log)
}

func (r *run) previewMoveIn(ctx context.Context, live *movein.Cluster) error {
	answers, err := Ask[movein.Preview](ctx, &Session{r}, Play{
		Purpose: "finding out what will change on the nodes of a cluster that spraycan did not deploy",
		Files:   movein.Playbooks, Playbook: movein.PreviewPlaybook, Vars: overrides.PreviewNodes(), ReadOnly: true,
	})
	if err != nil {
		return err
	}
	previews := movein.Previews(answers)
	if previews.DeployedBySpraycan() {
		r.log.Printf("spraycan has deployed these nodes, for another environment")
		r.env.MovedIn = nil
		return r.takeInCluster(ctx)
	}
	pulls := r.pullsOf(live)
	if live != nil {
		fmt.Fprintf(r.Err, "The cluster runs %s.\n", live)
	}
	pulls.Print(r.Err)
	previews.Print(r.Err)
	if r.Playbook.InstallsEverywhere() {
		r.printKubespraysPart(live)
	}
	if err := previews.CheckRegistries(pulls); err != nil {
		return err
	}
	return r.pause(ctx)
}

func (r *run) printKubespraysPart(live *movein.Cluster) {
	if live != nil {
		live.PrintVersions(r.Err, r.software(), r.upgradesControlPlane())
	}
	if len(r.cluster.Replaced()) > 0 {
		fmt.Fprintln(r.Err, "kubespray's own pods restart, as their images lose the name of the old mirror.")
	}
}

// pause lets a user at a terminal read the changes before the first of them is made.
func (r *run) pause(ctx context.Context) error {
	in, isFile := r.In.(*os.File)
	if r.DryRun || r.Confirmed || !r.env.IsUntouched() || !isFile || !term.IsTerminal(int(in.Fd())) {
		return nil
	}
	fmt.Fprint(r.Err, "Go on? [y/N] ")
	answer, _ := process.Await(ctx, func() (string, error) { // No answer is a no.
		return bufio.NewReader(in).ReadString('\n')
	})
	if ctx.Err() != nil || slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return ctx.Err()
	}
	return fault.Usage.Errorf("the %s is not confirmed, and no node has been changed", r.Playbook.Command)
}
