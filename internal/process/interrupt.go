package process

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// ErrCtrlC is the cause of a context that SIGINT has ended.
var ErrCtrlC = fmt.Errorf("%w by Ctrl-C", context.Canceled)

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

// Shield runs write to its end, or not at all once [PrepareExit] has been called.
func Shield(write func() error) error {
	if !exiting.TryRLock() {
		return context.Canceled
	}
	defer exiting.RUnlock()
	return write()
}

// PrepareExit waits for each [Shield] that has begun, and lets no other begin. Call it once.
func PrepareExit() { exiting.Lock() }
