package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// ErrCtrlC is the cause of a context that SIGINT has ended.
var ErrCtrlC = fmt.Errorf("%w by Ctrl-C", context.Canceled)

var errInterrupted = errors.New("interrupted; run the command again to go on")

// InterruptContext ends at the first signal. A second one ends the process at once.
func InterruptContext() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		first := <-signals
		signal.Stop(signals)
		if first == os.Interrupt {
			cancel(ErrCtrlC)
		} else {
			cancel(nil)
		}
	}()
	return ctx
}

// BlameSignal replaces the error of work that a signal has stopped. A program that failed keeps its own status.
func BlameSignal(ctx context.Context, err error) error {
	_, ranProgram := errors.AsType[*ExitError](err)
	if err == nil || ctx.Err() == nil || ranProgram {
		return err
	}
	return errInterrupted
}

// Await returns what read does, or gives up on it when ctx ends. It is for input that may never come.
func Await[T any](ctx context.Context, read func() (T, error)) (value T, err error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// exiting belongs to the process, as its exit does.
var exiting sync.RWMutex

// Shield runs write to its end, or not at all once [ExitAfterGrace] has been called.
func Shield(write func() error) error {
	if !exiting.TryRLock() {
		return context.Canceled
	}
	defer exiting.RUnlock()
	return write()
}

// grace is how long a command has to clean up after a signal.
const grace = 500 * time.Millisecond

// ExitAfterGrace ends the process, for work that cannot see a signal, as on a blocked pipe. It first
// waits for each [Shield] that has begun, and gives the work a moment to end by itself.
func ExitAfterGrace(report func(error)) {
	exiting.Lock()
	time.Sleep(grace)
	go report(errInterrupted) // Standard error may be that pipe.
	time.Sleep(grace / 4)
	os.Exit(ExitCode(errInterrupted))
}
