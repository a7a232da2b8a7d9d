// Package deploy runs kubespray for an environment, and any other program with the same tools.
//
// [Create] makes an environment, [Run] changes its cluster with one of [kubespray.Playbooks], [Do] with
// playbooks of spraycan's own, and [Exec] runs a program of the user's choice.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/cluster/controller"
	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/ansible/ansiblecfg"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/overrides"
)

// workspace is an environment with the tree, variables and programs of one bundle.
type workspace struct {
	env    *environment.Environment
	bundle *site.Bundle
	tools  *controller.Tools
	// cluster and endpoints are set by refresh.
	cluster   *kubespray.Cluster
	endpoints overrides.Endpoints
	// sources are what to pass with -i.
	sources []string
	// moreInventories and extraVars are what one run adds to the environment.
	moreInventories []string
	extraVars       extraVars
	vault           *vault.Keyring
	// config is the user's ansible.cfg, or nil.
	config *ansiblecfg.Config
}

// openWorkspace returns the pinned bundle's workspace as the last run left it. It takes no lock, and
// works with an inventory that is broken or gone.
func openWorkspace(ctx context.Context, env *environment.Environment, log *ui.Log) (*workspace, error) {
	w, err := newWorkspace(env, env.Bundle)
	if err != nil {
		return nil, err
	}
	return w, w.reopen(ctx, log)
}

func (w *workspace) reopen(ctx context.Context, log *ui.Log) error {
	if err := w.prepareTools(ctx, log); err != nil {
		return err
	}
	if inventory, err := ansible.LoadInventory(w.vault, w.sources...); err == nil {
		w.sources = inventory.Sources
	}
	return nil
}

// newWorkspace returns the workspace of a bundle. It is the only way to a program of an environment,
// so it keeps root from running what operators can write.
func newWorkspace(env *environment.Environment, bundleName string) (*workspace, error) {
	if err := env.PrepareToUse(); err != nil {
		return nil, err
	}
	bundle, err := env.Site().Find(bundleName)
	if err != nil {
		return nil, fmt.Errorf("environment %s: %w", env.Name, err)
	}
	return &workspace{env: env, bundle: bundle, sources: env.Inventories()}, nil
}

// path returns a path in the bundle's kit. Each bundle has its own, so a failed upgrade leaves the pin's as it was.
func (w *workspace) path(names ...string) string {
	return filepath.Join(w.env.KitDir(w.bundle.ID()), filepath.Join(names...))
}

func (w *workspace) tree() string { return w.path("kubespray") }

// prepareTools readies the workspace for a command that does not refresh it.
func (w *workspace) prepareTools(ctx context.Context, log *ui.Log) error {
	w.logTakeover(log)
	if err := w.env.CheckSources(slices.Concat(w.env.Inventories(), w.moreInventories)...); err != nil {
		return err
	}
	if !exists(w.path("overrides.yml")) && w.bundle.ID() == w.env.Bundle && w.env.Writable() {
		if err := w.rebuild(ctx, log); err != nil {
			return err
		}
	}
	return w.loadTools(ctx, log)
}

// rebuild makes the kit again after a takeover. Where the inventory is broken, kubectl and helm still come.
func (w *workspace) rebuild(ctx context.Context, log *ui.Log) error {
	if w.env.LockFile() == nil {
		if err := w.env.Lock(); err != nil {
			return err
		}
		defer w.env.Unlock()
	}
	err := w.refresh(ctx, log)
	if err == nil || errors.Is(err, fault.Mismatch) {
		return err
	}
	log.Printf("%s has only kubectl and helm until `spraycan env update %s` succeeds: %v", w.path(), w.env.Name, err)
	return clients.Write(w.path(), w.bundle.Lock, w.env.Site().Store(), clients.Versions{})
}

func (w *workspace) logTakeover(log *ui.Log) {
	if notice := w.env.TakeNotice(); notice != "" {
		log.Printf("%s", notice)
	}
}

func (w *workspace) loadTools(ctx context.Context, log *ui.Log) error {
	s := w.env.Site()
	dir, err := controller.Dir(s)
	if err != nil {
		return err
	}
	if err := w.env.Operators().CheckFile(s.RootToolsDir()); err != nil {
		return err
	}
	w.tools, err = controller.Prepare(ctx, w.bundle.Manifest, s.Store(), dir, log)
	return err
}

// refresh brings the workspace up to date with the inventory, which the bundle has to cover.
// The caller holds the environment's lock.
func (w *workspace) refresh(ctx context.Context, log *ui.Log) error {
	w.logTakeover(log)
	if err := errors.Join(w.env.CheckInventories(), w.env.CheckSources(w.moreInventories...)); err != nil {
		return err
	}
	if err := checkKit(w.env, w.bundle.ID()); err != nil {
		return err
	}
	planned, err := w.extraVars.addTo(w.bundle)
	if err != nil {
		return err
	}
	inventories := append(w.env.Inventories(), w.moreInventories...)
	endpoints, err := w.env.Endpoints.Resolve(w.env.Site(), w.env.LoginsDir())
	if err != nil {
		return err
	}
	w.endpoints = endpoint.AroundOutage(ctx, endpoints, log)
	in := overrides.Input{Endpoints: w.endpoints, Inventories: inventories, Vault: w.vault, MovedIn: w.env.Inherited()}
	k, err := workdir.Make(w.env.Site(), planned, in)
	if err != nil {
		return err
	}
	k.Vars, err = w.extraVars.removeFrom(k.Vars, log)
	if err != nil {
		return err
	}
	for _, warning := range k.Warnings {
		log.Warnf("%s", warning)
	}
	w.sources = k.Inventories
	if _, err := k.Write(w.path()); err != nil {
		return err
	}
	if err := w.carryCredentials(); err != nil {
		return err
	}
	if err := w.readCluster(w.clusterInput(planned)); err != nil {
		return err
	}
	first := w.cluster.FirstTarget()
	return errors.Join(w.writeVars(first), w.writeExecInventories(), w.writeClients(first), w.loadTools(ctx, log))
}

func (w *workspace) carryCredentials() error {
	var kits []string
	for _, id := range w.env.Kits() {
		kits = append(kits, w.env.KitDir(id))
	}
	return workdir.CarryCredentials(w.path(), kits)
}

func (w *workspace) clusterInput(planned *site.Bundle) kubespray.Input {
	return kubespray.Input{
		Inventories: append(w.env.Inventories(), w.moreInventories...),
		Vault:       w.vault,
		Vars:        planned.Lock.Vars,
		Nodes:       planned.Lock.Nodes,
		Policy:      planned.Lock.Policy,
	}
}

func (w *workspace) readCluster(in kubespray.Input) error {
	tree, err := kubespray.Open(os.DirFS(w.tree()))
	if err != nil {
		return err
	}
	w.cluster, err = tree.Cluster(in)
	if err != nil {
		return err
	}
	if w.cluster.HostsAreAssumed() {
		inventories := strings.Join(in.Inventories, ", ")
		return fault.Usage.Errorf("%s has no hosts; list the cluster's machines there", inventories)
	}
	return nil
}

// writeVars sends to the environment what kubespray would write into the inventory's directory.
func (w *workspace) writeVars(first *kubespray.Target) error {
	data, err := first.OutputVars(filepath.Dir(w.env.Kubeconfig()), w.env.CredentialsDir())
	if err != nil {
		return err
	}
	return fileio.WriteFileAtomic(w.path("environment.yml"), data, 0o640)
}
