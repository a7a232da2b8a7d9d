package addon

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/overrides"
)

func (m *Manager) endpoints() overrides.Endpoints {
	if len(m.Endpoints.Sites) > 0 {
		return m.Endpoints
	}
	own := overrides.Endpoint{URL: m.Site.URL()}
	if name := m.Site.NodesAccount(); name != "" {
		own.LoginFile = m.Site.LoginFile(name)
	}
	return overrides.Endpoints{Sites: []overrides.Endpoint{own}}
}

// variables returns what hooks get as environment variables, and playbooks in lower case.
func (a *application) variables() map[string]string {
	m := a.m
	files := m.endpoints().ForFiles()
	ca := m.Site.CAFile()
	if files.URL != m.Site.URL() {
		ca = m.FilesCA
	}
	return map[string]string{
		"SPRAYCAN_ADDON":         a.Name,
		"SPRAYCAN_ADDON_VERSION": a.Version,
		"SPRAYCAN_ADDON_DIR":     a.dir,
		"SPRAYCAN_FILES_URL":     files.URL + layout.BundlePath(m.Bundle.ID(), layout.FilesDir),
		"SPRAYCAN_LOGIN_FILE":    files.LoginFile,
		"SPRAYCAN_IMAGE_PREFIX":  m.imagePrefix(),
		"SPRAYCAN_CA_FILE":       ca,
	}
}

func (a *application) shell(script string) (*exec.Cmd, error) {
	command, err := a.m.Cluster.Command("sh", "-ec", script)
	if err != nil {
		return nil, err
	}
	command.Env = command.Environ()
	command.Dir = a.dir
	for name, value := range a.variables() {
		command.Env = append(command.Env, name+"="+value)
	}
	return command, nil
}

func (a *application) hookSteps(hook string, scripts []string) (steps []step) {
	for _, script := range scripts {
		title := fmt.Sprintf("run the %s hook: %s", hook, text.Printable(firstLine(script)))
		steps = append(steps, step{title, func(context.Context) error {
			command, err := a.shell(script)
			if err != nil {
				return err
			}
			command.Stdout = a.m.Log
			command.Stderr = a.m.Log
			if err := process.Run(command); err != nil {
				return errors.New(err.Error()) // A hook's status is not spraycan's, whose own have meanings.
			}
			return nil
		}})
	}
	return steps
}

func (a *application) checkSteps() (steps []step) {
	for _, script := range a.Check {
		steps = append(steps, step{"check: " + text.Printable(firstLine(script)), func(ctx context.Context) error {
			return a.m.until(ctx, func() error {
				command, err := a.shell(script)
				if err != nil {
					return err
				}
				if _, err := output(ctx, command, nil); err != nil {
					return notYet{err}
				}
				return nil
			})
		}})
	}
	return steps
}

//go:embed packages.yml
var packagesPlaybook []byte

// writePackagesPlaybook puts it into dir, beside the node role that it uses.
func writePackagesPlaybook(dir string) (string, error) {
	path := filepath.Join(dir, "packages.yml")
	return path, errors.Join(os.CopyFS(dir, overrides.Playbook()), os.WriteFile(path, packagesPlaybook, 0o600))
}

// nodeSteps install the addon's packages and run its playbook, through Ansible.
func (a *application) nodeSteps() (steps []step) {
	packages := text.Printable(strings.Join(packageNames(&a.Addon), ", "))
	switch cluster := a.m.Cluster; {
	case packages == "":
	case cluster != nil && cluster.Playbook == nil:
		title := "leave the nodes' packages to you, as there is no inventory: " + packages
		steps = append(steps, step{title, func(context.Context) error { return nil }})
	default:
		steps = append(steps, step{"install on the nodes: " + packages, a.installPackages})
	}
	if a.Playbook != "" {
		run := func(context.Context) error { return a.play(filepath.Join(a.dir, a.Playbook)) }
		steps = append(steps, step{"run the playbook " + text.Printable(a.Playbook), run})
	}
	return steps
}

func (a *application) installPackages(context.Context) error {
	playbook, err := writePackagesPlaybook(filepath.Join(a.dir, filepath.Dir(addons.SettledFile)))
	if err != nil {
		return err
	}
	return a.play(playbook)
}

// play runs a playbook with the addon's variables.
func (a *application) play(playbook string) error {
	vars := packageVariables(&a.Addon)
	for name, value := range a.variables() {
		vars[strings.ToLower(name)] = literal(value)
	}
	data, err := yaml.Marshal(vars)
	if err != nil {
		return err
	}
	file := filepath.Join(a.dir, filepath.Dir(addons.SettledFile), "vars.yml")
	if err := os.WriteFile(file, data, 0o600); err != nil {
		return err
	}
	return a.m.Cluster.Playbook(playbook, file)
}
