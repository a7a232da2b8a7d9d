// Command lab deploys real clusters with unmodified kubespray, in containers that have no way out,
// and checks what an operator relies on. See CONTRIBUTING.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

// options are the command's flags.
type options struct {
	kubespray, binary, state, bundleDir, nerdctl string
	ciliumChart                                  string
	list, keep, reuse                            bool
}

func main() {
	if err := start(); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func start() error {
	o, err := parseFlags()
	if err != nil {
		return err
	}
	if o.list {
		return list()
	}
	groups, err := choose(scenarios(), flag.Args())
	if err != nil {
		return err
	}
	if err := checkHost(o); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if o.bundleDir == "" {
		return runGroups(ctx, o, groups)
	}
	if len(groups) != 1 {
		return errors.New("--bundle builds one cluster's bundle: name one scenario")
	}
	return exportBundle(ctx, o, groups[0][0].cluster)
}

func parseFlags() (options, error) {
	var o options
	cache, err := os.UserCacheDir()
	if err != nil {
		return o, err
	}
	flag.StringVar(&o.kubespray, "kubespray", "", "the `directory` of unmodified releases, each named by its tag")
	flag.StringVar(&o.binary, "spraycan", "bin/spraycan", "the `binary` to test")
	flag.StringVar(&o.state, "state", filepath.Join(cache, "spraycan-lab"), "the `directory` for what the lab makes")
	flag.StringVar(&o.bundleDir, "bundle", "", "only build the bundle and inventory, in this new `directory`")
	flag.StringVar(&o.nerdctl, "nerdctl", "", "another nerdctl `binary` for the nodes")
	flag.StringVar(&o.ciliumChart, "cilium-chart", "", "the `archive` of Cilium's chart, for the scenario rehearse")
	flag.BoolVar(&o.list, "list", false, "list the scenarios")
	flag.BoolVar(&o.keep, "keep", false, "keep each cluster running after its scenarios, until Ctrl-C")
	flag.BoolVar(&o.reuse, "reuse", false, "save each cluster once it is deployed, and boot that copy in later runs")
	flag.Parse()
	for _, path := range []*string{&o.kubespray, &o.binary, &o.state, &o.bundleDir, &o.nerdctl, &o.ciliumChart} {
		if *path == "" {
			continue
		}
		*path, err = filepath.Abs(*path)
		if err != nil {
			return o, err
		}
	}
	return o, nil
}

func list() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tCLUSTER\tSHOWS")
	for _, s := range scenarios() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.name, s.cluster.name, s.shows)
	}
	return table.Flush()
}

func checkHost(o options) error {
	if o.kubespray == "" {
		return errors.New("no kubespray: pass the directory of its releases with --kubespray")
	}
	programs := strings.Fields("apt-get debootstrap docker-registry go micromamba openssl ssh-keygen tar")
	problems := []error{sandbox.Check()}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			problems = append(problems, fmt.Errorf("%s is not on PATH: install it", program))
		}
	}
	return errors.Join(problems...)
}
