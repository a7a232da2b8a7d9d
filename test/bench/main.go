// Bench measures spraycan beside a floor and beside other tools. See docs/reference/performance.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

type options struct {
	spraycan, dir, rows string
	kept, levels        string
	size                int64
	rounds, artifacts   int
	load                time.Duration
}

// bench is one run, in a directory of its own.
type bench struct {
	options
	ctx      context.Context
	upstream *upstream
	// link, if set, limits upstream during the timed runs.
	link     *link
	material *material
	// dense does not compress. A quarter of mixed is programs.
	dense, mixed *corpus
	table        table
}

type group struct {
	name    string
	measure func(*bench) error
	needs   []string
}

var groups = []group{
	{"build", (*bench).measureBuild, []string{"crane", "curl", "tar"}},
	{"three-builds", (*bench).measureThreeBuilds, nil},
	{"link", (*bench).measureLink, []string{"crane", "curl", "tar"}},
	{"mixed-install", (*bench).measureMixedInstall, []string{"crane"}},
	{"install", (*bench).measureInstall, []string{"crane", "curl", "tar", "du", "docker-registry"}},
	{"serve", (*bench).measureServing, []string{"crane", "wrk", "nginx", "docker-registry"}},
	{"misses", (*bench).measureMisses, nil},
	{"artifacts", (*bench).measureArtifacts, []string{"crane"}},
	{"tenfold", (*bench).measureTenfold, []string{"crane"}},
	{"patch-release", (*bench).measurePatchRelease, []string{"micromamba"}},
	{"minor-release", (*bench).measureMinorRelease, []string{"micromamba"}},
	{"producers", (*bench).measureProducers, []string{"micromamba", "gzip", "pigz", "python3"}},
	{"large-layer", (*bench).measureLargeLayer, []string{"micromamba"}},
}

func main() {
	log.SetFlags(log.Ltime)
	o := options{size: 1 << 30}
	flag.StringVar(&o.spraycan, "spraycan", "bin/spraycan", "the `binary` to measure")
	flag.StringVar(&o.dir, "dir", "/var/tmp", "a `directory` on the disk to measure, with room for 30 times the corpus")
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	flag.StringVar(&o.rows, "rows", strings.Join(names, ","), "the `groups` of rows to measure")
	flag.StringVar(&o.levels, "levels", "1,6,9", "the `levels` of gzip for the group producers")
	flag.StringVar(&o.kept, "keep", "", "a `directory` that keeps Kubernetes' programs and layers for the next run")
	flag.IntVar(&o.rounds, "rounds", 5, "how often each contestant is timed")
	flag.IntVar(&o.artifacts, "artifacts", 10000, "the `number` of artifacts, which is compared with a tenth of it")
	flag.DurationVar(&o.load, "load", 3*time.Second, "how long each server is loaded in a round, in whole seconds")
	flag.Func("size", "the `size` of the corpus (default 1GiB)", func(value string) error {
		size, err := humanize.ParseBytes(value)
		o.size = int64(size)
		return err
	})
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if flag.Arg(0) == "floor" {
		err = floor(flag.Arg(1), flag.Arg(2), flag.Arg(3))
	} else {
		err = run(ctx, o)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options) (err error) {
	chosen, err := o.choose()
	if err != nil {
		return err
	}
	b := &bench{options: o, ctx: ctx}
	if b.spraycan, err = filepath.Abs(o.spraycan); err != nil {
		return err
	}
	if b.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp(b.dir, "spraycan-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.kept, err = filepath.Abs(cmp.Or(o.kept, b.path("kept"))); err != nil {
		return err
	}
	if err := b.prepare(); err != nil {
		return err
	}
	defer b.upstream.Close()

	// A group that fails costs only its own rows.
	for _, g := range chosen {
		if failure := g.measure(b); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", g.name, failure))
		}
	}
	fmt.Printf("A corpus of %s on %d cores of %s/%s; medians of %d rounds.\n\n%s",
		humanize.IBytes(uint64(o.size)), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, o.rounds, &b.table)
	return cmp.Or(ctx.Err(), err)
}

// choose returns the groups to measure, once it has found all the programs that they need.
func (o options) choose() (chosen []group, err error) {
	if o.size < 16<<20 || o.rounds < 1 || o.artifacts < 100 || o.load < time.Second {
		return nil, errors.New("the least is -size 16MiB -rounds 1 -artifacts 100 -load 1s")
	}
	needs := []string{"time", "go"}
	for name := range strings.SplitSeq(o.rows, ",") {
		i := slices.IndexFunc(groups, func(g group) bool { return g.name == name })
		if i < 0 {
			return nil, fmt.Errorf("-rows: there is no group %q; see -help", name)
		}
		chosen, needs = append(chosen, groups[i]), append(needs, groups[i].needs...)
	}
	slices.Sort(needs)
	for _, program := range slices.Compact(needs) {
		if _, missing := exec.LookPath(program); missing != nil {
			err = errors.Join(err, fmt.Errorf("%s is not in PATH; CONTRIBUTING.md says where to get it", program))
		}
	}
	return chosen, err
}

func (b *bench) prepare() (err error) {
	if _, err := b.run(b.spraycan, "keygen"); err != nil {
		return err
	}
	if b.material, err = newMaterial(b.path("noise")); err != nil {
		return err
	}
	b.upstream = startUpstream()
	if b.dense, err = b.publish("dense", b.material.dense(b.size)); err != nil {
		return err
	}
	b.mixed, err = b.publish("mixed", b.material.mixed(b.size))
	return err
}

func (b *bench) path(name ...string) string { return filepath.Join(b.dir, filepath.Join(name...)) }

// remove deletes from the run's directory, which goes as a whole in the end.
func (b *bench) remove(names ...string) {
	for _, name := range names {
		_ = os.RemoveAll(b.path(name))
	}
}
