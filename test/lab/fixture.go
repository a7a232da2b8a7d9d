package main

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
)

// fixture lets the lab use helpers that are written for tests. It has the methods that they call.
type fixture struct {
	testing.TB
	failure  error
	cleanups []func()
}

func (f *fixture) Name() string           { return "lab" }
func (f *fixture) Helper()                {}
func (f *fixture) Cleanup(cleanup func()) { f.cleanups = append(f.cleanups, cleanup) }
func (f *fixture) FailNow()               { runtime.Goexit() }
func (f *fixture) Fatal(args ...any)      { f.Fatalf("%s", fmt.Sprint(args...)) }

func (f *fixture) Errorf(format string, args ...any) {
	f.failure = errors.Join(f.failure, fmt.Errorf(format, args...))
}

func (f *fixture) Fatalf(format string, args ...any) {
	f.Errorf(format, args...)
	f.FailNow()
}

func (f *fixture) Skipf(format string, args ...any) { f.Fatalf(format, args...) }

// run returns the failures that helpers report.
func (f *fixture) run(helpers func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		helpers()
	}()
	<-done
	return f.failure
}

func (f *fixture) close() {
	for _, cleanup := range f.cleanups {
		cleanup()
	}
}
