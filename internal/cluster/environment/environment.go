// Package environment keeps one directory for each cluster of a site: its inventory, the bundle
// it is pinned to, its credentials and its history. docs/reference/formats.md has the layout.
package environment

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/overrides"
)

// Paths in an environment's directory.
const (
	stateFile      = "environment.json"
	kitsDir        = "bundles"
	loginsDir      = "logins"
	kubeconfigFile = "artifacts/admin.conf"
	terraformHosts = "terraform/hosts.yml"
	terraformState = "terraform/terraform.tfstate"
)

const maxState = 16 << 20

// Environment is one cluster.
type Environment struct {
	Name string `json:"name"`
	// Bundle is the pin, such as "prod/3".
	Bundle string `json:"bundle"`
	// Upgrading is the bundle of an upgrade that has begun and not succeeded.
	Upgrading string `json:"upgrading,omitempty"`
	// Terraform is the directory or file whose outputs give the hosts.
	Terraform string `json:"terraform,omitempty"`
	// Endpoints are what nodes fetch from besides the site.
	Endpoints endpoint.Choice `json:"endpoints,omitzero"`
	Addons    Addons          `json:"addons,omitzero"`
	Ansible   Ansible         `json:"ansible,omitzero"`
	// MovedIn is set if the cluster ran before the environment came.
	MovedIn *overrides.MovedIn `json:"movedIn,omitempty"`
	// Admin is the user who ran sudo to name the inventories or Terraform, and whose files root accepts.
	Admin   int       `json:"admin,omitempty"`
	Created time.Time `json:"created"`
	Runs    []Run     `json:"runs"`
	// Certificates has, by host, what was last read of their dates.
	Certificates map[string]HostExpiry `json:"certificates,omitempty"`

	site *site.Site
	lock *os.File
	// standIn is root's private copy, which takes the place of the directory during one command.
	standIn *safeCopy
	// notice is what the user has yet to be told of a takeover.
	notice string
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,62}$`)

func named(s *site.Site, name string) (*Environment, error) {
	if !namePattern.MatchString(name) {
		return nil, fault.Usage.Errorf("%q cannot name an environment; "+
			"use up to 63 letters, digits, '.', '_' and '-', starting with a letter or digit", name)
	}
	return &Environment{Name: name, Runs: []Run{}, site: s}, nil
}

// Open reads an environment.
func Open(s *site.Site, name string) (*Environment, error) {
	e, err := named(s, name)
	if err != nil {
		return nil, err
	}
	err = e.load()
	if errors.Is(err, fs.ErrNotExist) {
		known, _ := names(s) // They only serve the hint.
		return nil, fault.Usage.Errorf("there is no environment %q%s\n"+
			"see `spraycan env list`, or make it with `spraycan env create`", name, text.DidYouMean(name, known))
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// List returns, by name, every environment that can be read, and an error for any that cannot.
func List(s *site.Site) ([]*Environment, error) {
	known, err := names(s)
	failures := []error{err}
	all := []*Environment{}
	for _, name := range known {
		e, err := Open(s, name)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		all = append(all, e)
	}
	return all, errors.Join(failures...)
}

func names(s *site.Site) ([]string, error) {
	entries, err := os.ReadDir(s.EnvironmentsDir())
	var known []string
	for _, entry := range entries {
		_, err := os.Lstat(filepath.Join(s.EnvironmentsDir(), entry.Name(), stateFile))
		if entry.IsDir() && !setAsideName.MatchString(entry.Name()) && !errors.Is(err, fs.ErrNotExist) {
			known = append(known, entry.Name())
		}
	}
	return known, explainPermission(err)
}

func explainPermission(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; join the group that owns the site's environments directory, and log in again", err)
	}
	return err
}

func (e *Environment) load() error {
	data, err := e.readState()
	if err != nil {
		return explainPermission(err)
	}
	var read Environment
	if err := json.Unmarshal(data, &read); err != nil || read.Bundle == "" {
		return fmt.Errorf(`%s is damaged; restore it, or write {"bundle": "NAME/SEQUENCE"} into it`, e.Path(stateFile))
	}
	// The directory gives the name, so that an environment can be renamed by moving it.
	read.Name = e.Name
	read.site = e.site
	read.lock = e.lock
	read.standIn = e.standIn
	read.notice = e.notice
	*e = read
	return nil
}

func (e *Environment) readState() ([]byte, error) {
	dir, err := e.openDir()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, err := workdir.OpenRegular(dir, stateFile)
	if err != nil {
		return nil, fmt.Errorf("environment %s: %w", e.Name, err)
	}
	defer file.Close()
	return text.Read(file, maxState)
}

// Save writes the environment's fields. The caller holds the lock.
func (e *Environment) Save() error { return e.saveIn(e.Path()) }

func (e *Environment) saveIn(dir string) error {
	data, err := json.MarshalIndent(e, "", "  ")
	if err != nil {
		return err
	}
	// Whoever may enter the directory may read it, also while a run goes on.
	return fileio.WriteFileAtomic(filepath.Join(dir, stateFile), append(data, '\n'), 0o644)
}

// Site is the site that the environment belongs to.
func (e *Environment) Site() *site.Site { return e.site }

// Pins are the IDs of the bundles that the cluster's nodes may pull from.
func (e *Environment) Pins() []string {
	return slices.DeleteFunc([]string{e.Bundle, e.Upgrading}, func(id string) bool { return id == "" })
}

// Path returns an absolute path in the environment's directory.
func (e *Environment) Path(names ...string) string {
	dir := filepath.Join(e.site.EnvironmentsDir(), e.Name)
	if e.IsCopy() {
		dir = e.standIn.dir
	}
	return filepath.Join(dir, filepath.Join(names...))
}

// Kubeconfig is where kubespray leaves the cluster administrator's kubeconfig.
func (e *Environment) Kubeconfig() string { return e.Path(kubeconfigFile) }

// CredentialsDir is kubespray's credentials_dir.
func (e *Environment) CredentialsDir() string { return e.Path("credentials") }

// LoginsDir has a copy of the login of each of the Endpoints.
func (e *Environment) LoginsDir() string { return e.Path(loginsDir) }

// SnapshotsDir holds snapshots of etcd, which not even the site's other operators can read.
func (e *Environment) SnapshotsDir() string { return e.Path("snapshots") }

// FactsDir is Ansible's fact cache.
func (e *Environment) FactsDir() string { return e.Path("facts") }

// TerraformDir holds Terraform's state and working data.
func (e *Environment) TerraformDir() string { return e.Path("terraform") }

// TerraformState is the state of the machines that were made for this environment.
func (e *Environment) TerraformState() string { return e.Path(terraformState) }
