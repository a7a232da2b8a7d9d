package deploy

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/smoke"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/ui"
)

// Exec runs a program with an environment's Ansible, kubectl, helm and kubeconfig. The program takes
// the place of this process, and so gets its terminal, its signals and its exit status.
func Exec(ctx context.Context, env *environment.Environment, words []string, log *ui.Log) error {
	if len(words) == 0 {
		return fault.Usage.Errorf("name a command after --, such as `spraycan exec %s -- kubectl get nodes`", env.Name)
	}
	defer removeCopy(env, log)
	w, err := openWorkspace(ctx, env, log)
	if err != nil {
		return err
	}
	if err := w.readAnsibleConfig(); err != nil { // The program may be no part of Ansible.
		log.Warnf("%v", err)
	}
	program, err := w.userCommand(words[0], words[1:]...)
	if err != nil {
		return err
	}
	if env.IsCopy() { // This process has to stay, to remove the copy.
		program.Stdin = os.Stdin
		program.Stdout = os.Stdout
		program.Stderr = os.Stderr
		return process.Run(program)
	}
	err = syscall.Exec(program.Path, program.Args, program.Environ())
	return fmt.Errorf("%s: %w", program.Path, err)
}

// Smoke tests an environment's cluster, and gives each check up to timeout to pass.
func Smoke(
	ctx context.Context, env *environment.Environment, timeout time.Duration, log *ui.Log,
) (smoke.Results, error) {
	defer removeCopy(env, log)
	w, err := openWorkspace(ctx, env, log)
	if err != nil {
		return nil, err
	}
	return smoke.Run(ctx, w, timeout, log)
}

// removeCopy ends a command that takes no lock, for which root may have used a copy of the environment.
func removeCopy(env *environment.Environment, log *ui.Log) {
	if err := env.RemoveCopy(); err != nil {
		log.Warnf("%v", err)
	}
}
