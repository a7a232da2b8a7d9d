// Package terraform makes an inventory from the outputs of Terraform or OpenTofu.
// docs/guide/clusters.md has their shape.
package terraform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/text"
)

const maxOutputs = 64 << 20

// Project is a directory of configuration, or a file that holds what `terraform output -json` prints.
type Project struct {
	Path string
	// State is the environment's own state file. Until it exists, outputs come from the directory's state.
	State string
	In    io.Reader
	Log   io.Writer
}

func (p Project) command(args ...string) (*exec.Cmd, error) {
	for _, name := range []string{"terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			command := exec.Command(path, append([]string{"-chdir=" + p.Path}, args...)...)
			command.Stdin = p.In
			command.Stderr = p.Log
			command.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1") // It would ask the internet for updates.
			return command, nil
		}
	}
	return nil, errors.New("neither terraform nor tofu is on PATH; install one, " +
		"or give --terraform a file with the output of `terraform output -json`")
}

func (p Project) dataDir() string { return filepath.Join(filepath.Dir(p.State), "data") }

func (p Project) run(out io.Writer, ownState bool, args ...string) error {
	command, err := p.command(args...)
	if err != nil {
		return err
	}
	command.Stdout = out
	if ownState {
		command.Env = append(command.Env, "TF_DATA_DIR="+p.dataDir())
	}
	return process.Run(command)
}

// Check fails if the project cannot be read, or applied if that is asked for.
func (p Project) Check(apply bool) error {
	info, err := os.Stat(p.Path)
	switch {
	case err != nil:
		return fault.Usage.Wrap(err)
	case info.IsDir():
		_, err = p.command()
	case apply:
		err = fault.Usage.Errorf("%s is a file, and --apply needs a directory of configuration", p.Path)
	}
	return err
}

// Apply makes the machines. Terraform shows its plan and asks, unless that is approved already.
func (p Project) Apply(approved bool) error {
	if err := p.run(p.Log, true, "init", "-input=false"); err != nil {
		return err
	}
	if err := p.checkBackend(); err != nil {
		return err
	}
	return p.run(p.Log, true, "apply", "-state="+p.State, fmt.Sprintf("-auto-approve=%t", approved))
}

// checkBackend refuses a backend that ignores -state: two environments would change each other's machines.
func (p Project) checkBackend() error {
	data, err := text.ReadFile(filepath.Join(p.dataDir(), "terraform.tfstate"), maxOutputs)
	if errors.Is(err, fs.ErrNotExist) { // Init writes it only for a backend that is configured.
		return nil
	}
	var initialised struct{ Backend struct{ Type string } }
	if err == nil {
		err = json.Unmarshal(data, &initialised)
	}
	if kind := initialised.Backend.Type; kind != "" && kind != "local" {
		return fault.Usage.Errorf("%s keeps its state in the backend %q, and not in the environment; "+
			"run Terraform there yourself, and leave out --apply", p.Path, kind)
	}
	return err
}

// Outputs returns the JSON of all outputs. That has the sensitive ones in clear, so it must not be shown.
func (p Project) Outputs() ([]byte, error) {
	if info, err := os.Stat(p.Path); err != nil || !info.IsDir() {
		return text.ReadFile(p.Path, maxOutputs)
	}
	args := []string{"output", "-json"}
	_, err := os.Stat(p.State)
	ownState := err == nil
	if ownState {
		args = append(args, "-state="+p.State)
	}
	var out bytes.Buffer
	err = p.run(&out, ownState, args...)
	return out.Bytes(), err
}
