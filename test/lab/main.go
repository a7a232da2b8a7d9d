// Command lab deploys a real cluster with real kubespray on a virtual machine that has no way
// out, and checks what an operator relies on. See CONTRIBUTING.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// options are the command's flags.
type options struct {
	kubespray, spraycan, state string
	from, until                string
	hold                       bool
}

func main() {
	if err := start(); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func start() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	var o options
	flag.StringVar(&o.kubespray, "kubespray", "", "an unmodified kubespray v2.30.0 `tree`")
	flag.StringVar(&o.spraycan, "spraycan", "bin/spraycan", "the `binary` to test")
	flag.StringVar(&o.state, "state", filepath.Join(cache, "spraycan-lab"), "the `directory` for all that the lab makes")
	flag.StringVar(&o.from, "from", "", "the `phase` to start at (default: the first that has not passed)")
	flag.StringVar(&o.until, "until", "", "the `phase` to stop after (default: the last)")
	flag.BoolVar(&o.hold, "hold", false, "keep the gap and its machines running at the end, until Ctrl-C")
	flag.Parse()
	if o.kubespray == "" {
		return errors.New("no kubespray tree: pass one with --kubespray")
	}
	if os.Geteuid() != 0 {
		return errors.New("namespaces and chroots need root: run the lab with sudo")
	}
	for _, path := range []*string{&o.kubespray, &o.spraycan, &o.state} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	l := &lab{options: o, log: io.Discard}
	if names := os.Getenv(phasesVariable); names != "" {
		return l.holdAfter(l.runIsolated(names))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return l.runAll(ctx)
}
