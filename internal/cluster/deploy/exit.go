package deploy

import (
	"context"
	"errors"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/process"
)

const (
	// ansibleInterrupted is Ansible's exit status after Ctrl-C.
	ansibleInterrupted = 99
	// A program that a signal ends has the status signalBase plus the signal's number.
	signalBase = 128
	maxSignal  = 64
)

// playbookError is the failure of a playbook. Spraycan's exit code for it is [fault.Playbook], as
// Ansible's own codes overlap with spraycan's.
type playbookError struct{ exit *process.ExitError }

func (e playbookError) Error() string { return e.exit.Error() }

func (e playbookError) Unwrap() error { return fault.Playbook }

// asPlaybookError marks Ansible's failure. An interrupted Ansible keeps its own status.
func asPlaybookError(ctx context.Context, err error) error {
	exit, ran := errors.AsType[*process.ExitError](err)
	if !ran {
		return err
	}
	signalled := exit.Status > signalBase && exit.Status <= signalBase+maxSignal
	if ctx.Err() != nil || signalled || exit.Status == ansibleInterrupted {
		return err
	}
	return playbookError{exit}
}

// historyStatus returns the status that the history keeps: Ansible's own if a playbook failed.
func historyStatus(err error) int {
	if failure, ok := errors.AsType[playbookError](err); ok {
		return failure.exit.Status
	}
	return process.ExitCode(err)
}
