package addon

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

func (r release) String() string { return text.Printable(r.Namespace + "/" + r.Name) }

func (m *Manager) helm(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	command, err := m.Cluster.Command("helm", args...)
	if err != nil {
		return nil, err
	}
	command.Env = append(command.Environ(), "HELM_PLUGINS="+m.pluginsDir())
	return output(ctx, command, input)
}

func (m *Manager) pluginsDir() string { return filepath.Join(m.scratch, ".plugins") }

func isNoRelease(err error) bool {
	return err != nil && strings.Contains(err.Error(), "release: not found")
}

// status returns helm's status of a release, and "" if there is no such release.
func (m *Manager) status(ctx context.Context, r release) (string, error) {
	out, err := m.helm(ctx, nil, "status", "--output=json", "--namespace="+r.Namespace, "--", r.Name)
	if isNoRelease(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var found struct{ Info struct{ Status string } }
	err = json.Unmarshal(out, &found)
	return found.Info.Status, err
}

// chartSteps install or upgrade each chart. A repair leaves a deployed release alone, as an upgrade
// would run its hooks again.
func (a *application) chartSteps(repairing bool) (steps []step) {
	for _, chart := range a.Charts {
		r := release{chart.Release, chart.Namespace}
		title := fmt.Sprintf("install the chart %s %s as %s", chart.Name, chart.Version, r)
		if repairing {
			title = "make sure of the release " + r.String()
		}
		steps = append(steps, step{title, func(ctx context.Context) error {
			status, err := a.m.status(ctx, r)
			switch {
			case err != nil || repairing && status == "deployed":
				return err
			case strings.HasPrefix(status, "pending-"):
				return fmt.Errorf("the release is %s; unless another helm is at work on it, "+
					"end that with `helm rollback` or `helm uninstall`", status)
			}
			a.repaired = repairing
			if err := a.protectData(ctx, r); err != nil {
				return err
			}
			return a.install(ctx, chart)
		}})
	}
	return steps
}

// writeChart puts a chart of the bundle into a file from which helm fetches nothing.
func (m *Manager) writeChart(chart addons.Chart) (path string, archive []byte, err error) {
	blob, err := m.artifact(manifests.KindChart, chart.Ref())
	if err != nil {
		return "", nil, err
	}
	archive, err = m.Site.Store().ReadAll(blob)
	if err != nil {
		return "", nil, err
	}
	archive, err = helm.SelfContained(archive)
	if err != nil {
		return "", nil, err
	}
	path = filepath.Join(m.scratch, chart.Name+".tgz")
	return path, archive, os.WriteFile(path, archive, 0o600)
}

func (a *application) install(ctx context.Context, chart addons.Chart) error {
	m := a.m
	path, _, err := m.writeChart(chart)
	if err != nil {
		return err
	}
	values, err := helm.MergeFiles(chart.Values, a.own.text)
	if err != nil {
		return a.own.hide(err)
	}
	renderer, err := a.postRenderer(ctx)
	if err != nil {
		return err
	}
	_, err = m.helm(ctx, []byte(values), append([]string{
		"upgrade", "--install", chart.Release, path, "--namespace=" + chart.Namespace, "--create-namespace",
		"--reset-values", "--values=-", "--wait", "--timeout=" + m.Timeout.String(),
	}, renderer...)...)
	return a.own.hide(err)
}

// RenameCommand is the hidden subcommand of `spraycan addon` that calls [Rename].
const RenameCommand = "post-render"

const rendererPlugin = `apiVersion: v1
type: postrenderer/v1
name: spraycan
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/rename
`

// postRenderer returns the flags with which helm passes a chart's manifests through this program.
func (a *application) postRenderer(ctx context.Context) ([]string, error) {
	if len(a.renamer.Names) == 0 {
		return nil, nil
	}
	dir := filepath.Join(a.m.pluginsDir(), "spraycan")
	if err := a.writeRenderer(dir); err != nil {
		return nil, err
	}
	version, err := a.m.helm(ctx, nil, "version", "--short")
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(version, []byte("v3.")) {
		return []string{"--post-renderer=" + filepath.Join(dir, "rename")}, nil
	}
	// From version 4 on, a post-renderer is a plugin.
	err = os.WriteFile(filepath.Join(dir, "plugin.yaml"), []byte(rendererPlugin), 0o600)
	return []string{"--post-renderer=spraycan"}, err
}

// writeRenderer writes into dir the script "rename", and the table of names that it reads.
func (a *application) writeRenderer(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	tableFile := filepath.Join(dir, "renames.json")
	table, _ := json.Marshal(a.renamer) // Strings always encode.
	if err := os.WriteFile(tableFile, table, 0o600); err != nil {
		return err
	}
	script := fmt.Sprintf("#!/bin/sh\nexec %s addon %s %s\n",
		process.Quote(self), RenameCommand, process.Quote(tableFile))
	return os.WriteFile(filepath.Join(dir, "rename"), []byte(script), 0o700)
}

// uninstall deletes a release, but for the objects to keep.
func (m *Manager) uninstall(ctx context.Context, r release, keep []identity) error {
	if status, err := m.status(ctx, r); err != nil || status == "" {
		return err
	}
	if err := m.takeOutOf(ctx, r, keep); err != nil {
		return fmt.Errorf("taking the data out of the release, so that it stays: %w", err)
	}
	_, err := m.helm(ctx, nil, "uninstall", "--namespace="+r.Namespace,
		"--wait", "--timeout="+m.Timeout.String(), "--", r.Name)
	return err
}
