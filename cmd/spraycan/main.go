// Spraycan takes kubespray across an air gap. Run `spraycan --help` for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/ui"
)

// grace is how long a command that is safe to kill has to clean up after a signal.
const grace = 500 * time.Millisecond

// safeToKill are the commands that lose nothing wherever they end. The others wait for
// Ansible, Terraform or a cluster, or are done in an instant.
var safeToKill = []string{
	"plan", "lock", "build", "refresh", "inspect", "verify", "diff", "check",
	"install", "access add", "overrides", "status", "prune", "publish", "uninstall",
}

// frugal are the commands whose heap is mostly buffers, which cost the collector next to nothing.
var frugal = []string{"build", "install"}

// frugalGC is by how many percent their heap may outgrow what it holds.
const frugalGC = 30

var errInterrupted = errors.New("interrupted; run the command again to go on")

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx := process.InterruptContext()
	a := &app{in: os.Stdin, out: os.Stdout, log: ui.NewLog(os.Stderr)}
	command, _, _ := a.rootCommand().Find(args) // execute reports wrong usage
	if _, chosen := os.LookupEnv("GOGC"); !chosen && slices.Contains(frugal, command.Name()) {
		debug.SetGCPercent(frugalGC)
	}

	defer context.AfterFunc(ctx, func() {
		name := strings.TrimPrefix(command.CommandPath(), command.Root().Name()+" ")
		// After SIGTERM the server waits for its clients.
		if slices.Contains(safeToKill, name) || name == "serve" && errors.Is(context.Cause(ctx), process.ErrCtrlC) {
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
	process.PrepareExit()
	time.Sleep(grace)
	go printError(errInterrupted) // Standard error may be that pipe.
	time.Sleep(grace / 4)
	os.Exit(process.ExitCode(errInterrupted))
}

func printError(err error) {
	fmt.Fprintln(os.Stderr, "spraycan:", strings.ReplaceAll(secret.Redact(err.Error()), "\n", "\n  "))
}
