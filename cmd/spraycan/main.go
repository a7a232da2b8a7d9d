// Spraycan takes kubespray across an air gap. Run `spraycan --help` for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/progress"
)

// grace is how long a command that is safe to kill has to clean up after a signal.
const grace = 500 * time.Millisecond

// safeToKill are the commands that leave all as it was wherever they end. The others wait for
// Ansible, a cluster or their clients.
var safeToKill = []string{"plan", "lock", "build", "inspect", "verify", "diff", "check", "install"}

// frugal are the commands whose heap is mostly buffers, which cost the collector next to nothing.
var frugal = []string{"build", "install"}

// frugalGC is by how many percent their heap may outgrow what it holds.
const frugalGC = 30

var errInterrupted = errors.New("interrupted; run the command again to go on")

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := &app{in: os.Stdin, out: os.Stdout, log: progress.New(os.Stderr)}
	command, _, _ := a.rootCommand().Find(args) // execute reports wrong usage
	if _, chosen := os.LookupEnv("GOGC"); !chosen && slices.Contains(frugal, command.Name()) {
		debug.SetGCPercent(frugalGC)
	}

	// The first signal asks for a clean stop, and a second one ends the process at once.
	defer context.AfterFunc(ctx, func() {
		stop()
		if command.Parent() == command.Root() && slices.Contains(safeToKill, command.Name()) {
			exitAfterGrace()
		}
	})()

	err := a.execute(ctx, args)
	// A program that was interrupted has its own status.
	if _, ran := errors.AsType[*process.ExitError](err); err != nil && ctx.Err() != nil && !ran {
		err = errInterrupted
	}
	if err != nil {
		printError(err)
	}
	return process.ExitCode(err)
}

// exitAfterGrace ends a command that cannot see the signal, as on a blocked pipe.
func exitAfterGrace() {
	time.Sleep(grace)
	go printError(errInterrupted) // Standard error may be that pipe.
	time.Sleep(grace / 4)
	os.Exit(process.ExitCode(errInterrupted))
}

func printError(err error) {
	fmt.Fprintln(os.Stderr, "spraycan:", strings.ReplaceAll(err.Error(), "\n", "\n  "))
}
