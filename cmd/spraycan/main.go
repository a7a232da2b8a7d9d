// Spraycan takes kubespray across an air gap. Run `spraycan --help` for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/ui"
)

// frugalGC is by how many percent the heap of a [frugal] command may outgrow what it holds.
const frugalGC = 30

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx := process.InterruptContext()
	a := &app{in: os.Stdin, out: os.Stdout, log: ui.NewLog(os.Stderr)}
	command, _, _ := a.rootCommand().Find(args) // execute reports wrong usage.
	if _, chosen := os.LookupEnv("GOGC"); !chosen && frugal.of(command) {
		debug.SetGCPercent(frugalGC)
	}
	stopWatching := context.AfterFunc(ctx, func() {
		isCtrlC := errors.Is(context.Cause(ctx), process.ErrCtrlC)
		if safeToKill.of(command) || endsAtCtrlC.of(command) && isCtrlC {
			process.ExitAfterGrace(printError)
		}
	})
	defer stopWatching()

	err := process.BlameSignal(ctx, a.execute(ctx, args))
	if err != nil {
		printError(err)
	}
	return process.ExitCode(err)
}

func printError(err error) {
	fmt.Fprintln(os.Stderr, "spraycan:", strings.ReplaceAll(secret.Redact(err.Error()), "\n", "\n  "))
}
