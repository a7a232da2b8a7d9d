// Package deploy runs kubespray for an environment, and any other program with the same tools.
//
// [Create] makes an environment, [Run] changes its cluster, and [Open] gives the [Workspace] in
// which to run Ansible or kubectl.
package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/cluster/controller"
	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/listpath"
	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/overrides"
)

// Workspace is an environment with the tree, variables and programs of one bundle.
type Workspace struct {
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
}

// Open returns the workspace of the pinned bundle as the last run left it. It takes no lock, and
// works with an inventory that is broken or gone.
func Open(ctx context.Context, env *environment.Environment, log *ui.Log) (*Workspace, error) {
	w, err := newWorkspace(env, env.Bundle)
	if err != nil {
		return nil, err
	}
	return w, w.reopen(ctx, log)
}

func (w *Workspace) reopen(ctx context.Context, log *ui.Log) error {
	if err := w.prepareTools(ctx, log); err != nil {
		return err
	}
	if inventory, err := ansible.LoadInventory(w.vault, w.sources...); err == nil {
		w.sources = inventory.Sources
	}
	return nil
}

// newWorkspace is the only way to a program of an environment, so it keeps root from those of operators.
func newWorkspace(env *environment.Environment, bundleName string) (*Workspace, error) {
	if err := env.Admit(); err != nil {
		return nil, err
	}
	bundle, err := env.Site().Find(bundleName)
	if err != nil {
		return nil, fmt.Errorf("environment %s: %w", env.Name, err)
	}
	return &Workspace{env: env, bundle: bundle, sources: env.Inventories()}, nil
}

// path is below a directory of the bundle's own, so that a failed upgrade leaves the pin's untouched.
func (w *Workspace) path(names ...string) string {
	return filepath.Join(w.env.KitDir(w.bundle.ID()), filepath.Join(names...))
}

func (w *Workspace) tree() string { return w.path("kubespray") }

// prepareTools readies the workspace for a command that does not refresh it.
func (w *Workspace) prepareTools(ctx context.Context, log *ui.Log) error {
	w.tellTakeover(log)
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
func (w *Workspace) rebuild(ctx context.Context, log *ui.Log) error {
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

func (w *Workspace) tellTakeover(log *ui.Log) {
	if notice := w.env.TakeNotice(); notice != "" {
		log.Printf("%s", notice)
	}
}

func (w *Workspace) loadTools(ctx context.Context, log *ui.Log) error {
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
func (w *Workspace) refresh(ctx context.Context, log *ui.Log) error {
	w.tellTakeover(log)
	if err := errors.Join(w.env.CheckInventories(), w.env.CheckSources(w.moreInventories...)); err != nil {
		return err
	}
	if err := checkKit(w.env, w.bundle.ID()); err != nil {
		return err
	}
	planned, err := w.extraVars.over(w.bundle)
	if err != nil {
		return err
	}
	inventories := append(w.env.Inventories(), w.moreInventories...)
	if w.endpoints, err = w.env.Endpoints.Resolve(w.env.Site(), w.env.LoginsDir()); err != nil {
		return err
	}
	w.endpoints = endpoint.AroundOutage(ctx, w.endpoints, log)
	k, err := workdir.Make(w.env.Site(), planned, w.endpoints, inventories, w.vault)
	if err != nil {
		return err
	}
	if k.Vars, err = w.extraVars.removeFrom(k.Vars, log); err != nil {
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
	if err := w.readCluster(kubespray.Input{Inventories: inventories, Vault: w.vault, Vars: planned.Lock.Vars, Nodes: planned.Lock.Nodes}); err != nil {
		return err
	}
	first := w.firstControlPlane()
	return errors.Join(w.writeVars(first), w.writeClients(first), w.loadTools(ctx, log))
}

func (w *Workspace) carryCredentials() error {
	var kits []string
	for _, id := range w.env.Kits() {
		kits = append(kits, w.env.KitDir(id))
	}
	return workdir.CarryCredentials(w.path(), kits)
}

func (w *Workspace) readCluster(in kubespray.Input) error {
	tree, err := kubespray.Open(os.DirFS(w.tree()))
	if err != nil {
		return err
	}
	if w.cluster, err = tree.Cluster(in); err == nil && w.cluster.HostsAreAssumed() {
		return fault.Usage.Errorf("%s has no hosts; list the cluster's machines there", strings.Join(in.Inventories, ", "))
	}
	return err
}

// firstControlPlane has the variables that stand for the cluster's.
func (w *Workspace) firstControlPlane() *kubespray.Target {
	return w.cluster.Targets(w.cluster.FirstControlPlane())[0]
}

// writeVars sends to the environment what kubespray would write into the inventory's directory.
func (w *Workspace) writeVars(first *kubespray.Target) error {
	literal := func(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!unsafe", Value: s} }
	vars := map[string]*yaml.Node{"kubeconfig_localhost": {Kind: yaml.ScalarNode, Value: "true"}, "artifacts_dir": literal(filepath.Dir(w.env.Kubeconfig()))}
	// A place of the user's own choice may hold the keys of a running cluster.
	if v := first.Definition("credentials_dir"); v == nil || v.Value == "{{ inventory_dir }}/credentials" {
		vars["credentials_dir"] = literal(w.env.CredentialsDir())
	}
	data, err := yaml.Marshal(vars)
	if err != nil {
		return err
	}
	return fileio.WriteFileAtomic(w.path("environment.yml"), data, 0o640)
}

// Command prepares a program to run, in the caller's directory, with the workspace's Ansible,
// kubectl, helm and kubeconfig.
func (w *Workspace) Command(program string, args ...string) (*exec.Cmd, error) {
	path, err := w.lookPath(program)
	if err != nil {
		return nil, err
	}
	// Most of these variables are lists, which cannot hold every path.
	kitDir, kitErr := listpath.Safe(w.path())
	kubeconfig, kubeconfigErr := listpath.Safe(w.env.Kubeconfig())
	if err := cmp.Or(kitErr, kubeconfigErr); err != nil {
		return nil, err
	}
	tree := filepath.Join(kitDir, "kubespray")
	cache := "jsonfile"
	if !w.env.Writable() {
		cache = "memory"
	}
	command := exec.Command(path, args...)
	command.Env = append(os.Environ(),
		"PATH="+filepath.Join(kitDir, "bin")+":"+os.Getenv("PATH"),
		"KUBECONFIG="+kubeconfig,
		"ANSIBLE_CONFIG="+filepath.Join(tree, "ansible.cfg"),
		"ANSIBLE_CACHE_PLUGIN="+cache,
		"ANSIBLE_CACHE_PLUGIN_CONNECTION="+w.env.FactsDir(),
		// A run with --limit needs the facts of the other hosts, however long ago they were gathered.
		"ANSIBLE_CACHE_PLUGIN_TIMEOUT=0",
	)
	// Either would hide what ansible.cfg names, and could put another kubespray in the place of the bundle's.
	for _, search := range [][2]string{{"ANSIBLE_ROLES_PATH", "roles"}, {"ANSIBLE_LIBRARY", "library"}} {
		if own := os.Getenv(search[0]); own != "" {
			command.Env = append(command.Env, search[0]+"="+filepath.Join(tree, search[1])+":"+own)
		}
	}
	command.Env, err = w.tools.Environ(command.Env, tree)
	return command, err
}

// Interactive is [Workspace.Command] for a command of the user's, who is also told where things are.
func (w *Workspace) Interactive(program string, args ...string) (*exec.Cmd, error) {
	command, err := w.Command(program, args...)
	if err != nil {
		return nil, err
	}
	inventories := make([]string, len(w.sources))
	for i, source := range w.sources {
		if inventories[i], err = listpath.Inventory(source); err != nil {
			return nil, err
		}
	}
	command.Env = append(command.Env,
		"ANSIBLE_INVENTORY="+strings.Join(inventories, ","),
		"SPRAYCAN_SITE="+w.env.Site().Dir(), "SPRAYCAN_ENV="+w.env.Name, "SPRAYCAN_KIT="+w.path())
	return command, nil
}

func (w *Workspace) lookPath(program string) (string, error) {
	if path, err := exec.LookPath(w.path("bin", program)); err == nil && !strings.Contains(program, "/") {
		return path, nil
	}
	path, err := w.tools.LookPath(program)
	if !errors.Is(err, exec.ErrNotFound) {
		return path, err
	}
	hint := map[string]string{
		"ansible-playbook": "; install the Ansible that kubespray's requirements.txt names, or build without `controller: false`",
		"kubectl":          "; add kubectl for this host's architecture to the spec's extra.files",
		"helm":             "; set helm_enabled in the inventory, and build again",
	}[program]
	return "", fault.Missing.Errorf("%s is neither in bundle %s nor on PATH%s", program, w.bundle.ID(), hint)
}
