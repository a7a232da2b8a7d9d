//go:build linux

package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/inspect/check"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

// readBundles verifies the bundles, and keeps what a plan reads of them.
func (r *rehearsal) readBundles(ctx context.Context) error {
	key, err := bundle.LoadPublicKey(r.Pub)
	if err != nil {
		return err
	}
	for i, path := range r.Bundles {
		err := bundle.ReadFile(ctx, path, func(content io.Reader) (err error) {
			r.manifest, err = check.ReadInto(r.blobs, content, key)
			return err
		})
		if i == 0 && r.manifest != nil && r.manifest.Base != nil {
			return fault.Usage.Errorf("%s is a delta, and the site of a rehearsal starts empty; "+
				"name the full bundle first, and then each delta up to this one", path)
		}
		if err != nil {
			return err
		}
		if installer, carried := r.manifest.Installer(); carried && r.blobs.Has(installer) {
			r.installer = &installer
		}
	}
	r.verdict.Bundle = r.manifest.ID()
	if arch := r.manifest.Lock.Site.Arch; arch != "" && arch != runtime.GOARCH {
		return fault.Usage.Errorf("the site of %s is %s, and this host is %s; rehearse on a host that is %[2]s",
			r.manifest.ID(), arch, runtime.GOARCH)
	}
	return nil
}

// checkBundle makes the check that needs no machine.
func (r *rehearsal) checkBundle(context.Context) (err error) {
	r.args, err = deploy.Detach(r.AnsibleArgs, r.manifest, r.Vault)
	if err != nil {
		return err
	}
	if r.args.PicksTasks {
		r.verdict.noteNotShown("the tasks that your Ansible arguments leave out, and what they download")
	}
	r.Inventories = slices.Concat(r.Inventories, r.args.Inventories)
	report, err := check.Verified(r.args.Manifest, r.blobs, nil).Check(r.Inventories, r.Vault)
	if err != nil {
		return err
	}
	for _, warning := range report.Warnings {
		r.Log.Warnf("%s", warning)
	}
	return report.Err()
}

// readCluster reads the inventory with the bundle's kubespray, and selects the hosts.
func (r *rehearsal) readCluster(context.Context) error {
	source, _ := r.manifest.Source() // The check has found it.
	dir := filepath.Join(r.scratch, "kubespray")
	extract := func(content io.Reader) error { return fileio.ExtractTar(content, dir) }
	if err := errors.Join(os.Mkdir(dir, 0o700), r.blobs.Read(source, extract)); err != nil {
		return err
	}
	tree, err := kubespray.Open(os.DirFS(dir))
	if err != nil {
		return err
	}
	r.cluster, err = tree.Cluster(r.input())
	if err != nil {
		return err
	}
	r.inventory, err = ansible.LoadInventory(r.Vault, r.Inventories...)
	if err != nil {
		return err
	}
	if r.cluster.HostsAreAssumed() {
		r.addAssumedHosts()
	}
	return r.selectHosts()
}

func (r *rehearsal) input() kubespray.Input {
	lock := r.args.Manifest.Lock
	return kubespray.Input{
		Inventories: r.Inventories, Vault: r.Vault, Vars: lock.Vars, Nodes: lock.Nodes, Policy: lock.Policy,
	}
}

// addAssumedHosts serves an inventory of variables alone, whose hosts Terraform makes inside the air gap.
func (r *rehearsal) addAssumedHosts() {
	for _, host := range r.cluster.Hosts() {
		for _, group := range host.Groups {
			r.inventory.Add(group, host.Name)
		}
	}
}

func (r *rehearsal) selectHosts() error {
	named, err := matchHosts(r.inventory, r.Hosts)
	if err != nil {
		return err
	}
	r.selection, err = selectHosts(r.cluster, named, runtime.GOARCH)
	if err != nil {
		return err
	}
	if slices.Contains(r.selection.names(), "localhost") {
		return fault.Usage.Errorf("a node is named localhost, which in a rehearsal is the site; " +
			"give it another name, such as `node1 ansible_connection=local`")
	}
	for _, leftOut := range r.selection.leftOut {
		r.Log.Printf("not rehearsed: %s", leftOut)
	}
	r.verdict.Hosts = r.selection.hosts
	r.verdict.NotShown = append(r.verdict.NotShown, r.selection.leftOut...)
	return nil
}

const proxyPort = 3128

// The site and a spare address come after the gateway's, and then the nodes.
var (
	siteAddress  = sandbox.Gateway.Next()
	spareAddress = siteAddress.Next()
)

// adapt works out the settings, and fails if they would take a download out of the run.
func (r *rehearsal) adapt(context.Context) (err error) {
	names := r.selection.names()
	r.addresses = map[string]netip.Addr{}
	address := spareAddress
	for _, name := range names {
		address = address.Next()
		r.addresses[name] = address
	}
	r.adaptation, err = containers.Adapt(r.cluster, names, ThisHost())
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	err = r.adaptation.Relocate(containers.Location{
		Addresses: r.addresses, Spare: spareAddress, User: User, KeyFile: keyFile,
		ProxyURL: fmt.Sprintf("http://%s:%d", sandbox.Gateway, proxyPort),
	})
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	r.verdict.Settings = r.adaptation.Settings
	lost, err := r.adaptation.Lost(r.input())
	if len(lost) > 0 {
		return fault.Usage.Errorf("with the settings for containers, no node would ask for %s; "+
			"make what selects it independent of those settings, which the manual's page on rehearsals lists",
			strings.Join(lost, ", "))
	}
	return err
}
