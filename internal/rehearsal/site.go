//go:build linux

package rehearsal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/misses"
)

const (
	environment = "rehearsal"
	binary      = "/usr/local/bin/spraycan"
	keyFile     = privateDir + "/ssh-key"
	pubFile     = privateDir + "/spraycan.pub"
	sitePort    = "8443"
	// patience is for each of the waits of an addon, and each check of smoke.
	patience = "5m"
)

// errFailed ends the phases after a command has failed. The verdict has the details.
var errFailed = errors.New("a command of the site has failed")

// spraycan prepares a command of the site.
func (r *rehearsal) spraycan(ctx context.Context, args ...string) *exec.Cmd {
	command := r.site.Command(ctx, binary, args...)
	// Otherwise Ansible names a task only when it has ended.
	command.Env = append(command.Env, "ANSIBLE_DISPLAY_SKIPPED_HOSTS=true", "ANSIBLE_HOST_KEY_CHECKING=false")
	return command
}

// follow runs a command into the transcript, and notes its failure in the verdict.
func (r *rehearsal) follow(ctx context.Context, command *exec.Cmd) error {
	command.Stdout = r.transcript
	command.Stderr = r.transcript
	err := command.Run()
	exit, hasRun := errors.AsType[*exec.ExitError](err)
	if !hasRun || ctx.Err() != nil {
		return err
	}
	task, output := r.transcript.failure(r.firstTask)
	r.fail(Failure{Task: task, Output: output, status: exit.ExitCode()})
	return errFailed
}

func (r *rehearsal) fail(failure Failure) {
	failure.Phase = r.phase
	failure.Task = r.masker.mask(failure.Task)
	failure.Output = r.masker.mask(failure.Output)
	r.verdict.Failures = append(r.verdict.Failures, failure)
}

// ask returns what a command of the site prints.
func (r *rehearsal) ask(ctx context.Context, args ...string) ([]byte, error) {
	output, err := r.spraycan(ctx, args...).Output()
	if exit, hasRun := errors.AsType[*exec.ExitError](err); hasRun {
		complaint := r.masker.mask(strings.TrimSpace(string(exit.Stderr)))
		return nil, fmt.Errorf("spraycan %s, on the site: %s", args[0], complaint)
	}
	return output, err
}

// install gives the site the bundle's binary, and has that install the bundles.
func (r *rehearsal) install(ctx context.Context) error {
	if err := errors.Join(r.copyBinary(ctx), r.copyPrivateFiles(ctx)); err != nil {
		return err
	}
	for _, path := range r.Bundles {
		err := bundle.ReadFile(ctx, path, func(content io.Reader) error {
			command := r.spraycan(ctx, "install", "-", "--pub", pubFile, "--address", siteAddress.String()+":"+sitePort)
			command.Stdin = content
			return r.follow(ctx, command)
		})
		if err != nil {
			return err
		}
		r.installed = true
	}
	return nil
}

// copyBinary takes this program where no bundle has one.
func (r *rehearsal) copyBinary(ctx context.Context) error {
	write := func(content io.Reader) error { return r.site.WriteFile(ctx, binary, content, 0o755) }
	if r.installer != nil {
		return r.blobs.Read(*r.installer, write)
	}
	own, err := os.Open(site.Executable())
	if err != nil {
		return err
	}
	defer own.Close()
	return write(own)
}

// copyPrivateFiles gives the site the inventory, the keys and the passwords, and notes the arguments that name them.
func (r *rehearsal) copyPrivateFiles(ctx context.Context) error {
	stated := r.cluster.Stated()
	copied, copyErr := copyInventory(r.inventory, r.selection.names(), stated, r.adaptation)
	settings, settingsErr := r.adaptation.ExtraVars()
	passwords, passwordsErr := r.Vault.Passwords()
	pub, pubErr := os.ReadFile(r.Pub)
	if err := errors.Join(copyErr, settingsErr, passwordsErr, pubErr); err != nil {
		return err
	}
	r.masker = newMasker(stated, r.Vault)
	files := copied.files
	files[keyFile] = r.key.Private
	files[pubFile] = pub
	for i, password := range passwords {
		path := fmt.Sprintf("%s/password-%d", privateDir, i)
		files[path] = []byte(password)
		r.runArguments = append(r.runArguments, "--vault-password-file", path)
	}
	r.createArguments = append(r.createArguments, r.runArguments...)
	for _, source := range copied.sources {
		r.createArguments = append(r.createArguments, "-i", source)
	}
	r.runArguments = append(append(r.runArguments, "--"), r.args.Words...)
	for i, vars := range [][]byte{[]byte(r.args.ExtraVars), settings} {
		if len(vars) > 0 {
			path := fmt.Sprintf("%s/vars-%d.yml", privateDir, i)
			files[path] = vars
			r.runArguments = append(r.runArguments, "-e", "@"+path)
		}
	}
	return r.writeFiles(ctx, files)
}

func (r *rehearsal) writeFiles(ctx context.Context, files map[string][]byte) error {
	for path, content := range files {
		if err := r.site.WriteFile(ctx, path, bytes.NewReader(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (r *rehearsal) createEnvironment(ctx context.Context) error {
	return r.follow(ctx, r.spraycan(ctx, append([]string{"env", "create", environment}, r.createArguments...)...))
}

func (r *rehearsal) deploy(ctx context.Context) error {
	r.deployed = r.Until == "" && r.cluster.InstallsCluster()
	running, stop := context.WithCancel(ctx)
	defer stop()
	r.transcript.onTask = func(name string) {
		role, _, _ := strings.Cut(name, " : ")
		if r.Until == UntilDownloads && containers.ComesAfterDownloads(role) {
			stop()
		}
	}
	args := append([]string{"deploy", environment, "--skip-addons"}, r.runArguments...)
	err := r.follow(running, r.spraycan(running, args...))
	if running.Err() != nil {
		return ctx.Err()
	}
	return err
}

// applyAddons lets the rehearsal go on after a failure, as an addon's pods still tell which images they need.
func (r *rehearsal) applyAddons(ctx context.Context) error {
	args := append([]string{"addon", "apply", environment, "--timeout", patience}, r.runArguments...)
	if err := r.follow(ctx, r.spraycan(ctx, args...)); !errors.Is(err, errFailed) {
		return err
	}
	return nil
}

func (r *rehearsal) misses(ctx context.Context) ([]misses.Miss, error) {
	output, err := r.ask(ctx, "status", "--json")
	if err != nil {
		return nil, err
	}
	var status struct{ Misses []misses.Miss }
	err = json.Unmarshal(output, &status)
	return status.Misses, err
}
