// Spraycan takes kubespray across an air gap. Run `spraycan --help` for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/progress"
)

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean stop, and a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	a := &app{in: os.Stdin, out: os.Stdout, log: progress.New(os.Stderr)}
	err := a.execute(ctx, args)
	// A program that was interrupted has its own status.
	if _, ran := errors.AsType[*process.ExitError](err); err != nil && ctx.Err() != nil && !ran {
		err = errors.New("interrupted; run the command again to go on")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "spraycan:", strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}
	return process.ExitCode(err)
}
