//go:build linux

package rehearsal

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// rehearsal is one in progress. Each group of fields is set by the phases, in this order.
type rehearsal struct {
	Options
	verdict *Verdict
	began   time.Time
	scratch string
	gap     *sandbox.Gap

	// phase is the present one, and firstTask its place in the transcript.
	phase      string
	firstTask  int
	transcript *transcript

	blobs     *store.Store
	manifest  *bundle.Manifest
	installer *manifests.Blob
	args      *deploy.Detached

	cluster    *kubespray.Cluster
	inventory  *ansible.Inventory
	selection  *selection
	addresses  map[string]netip.Addr
	adaptation *containers.Adaptation

	// roots has the path for each system.
	roots map[string]string
	key   Key
	site  *sandbox.Machine
	nodes []*sandbox.Machine
	proxy proxy

	masker                        *masker
	createArguments, runArguments []string
	installed, deployed           bool

	census   *census
	unpulled []failedPull
}

// Run rehearses a bundle, and reports the verdict. Its error is a [fault.Missing] if something was missed.
func Run(ctx context.Context, options Options) (err error) {
	if err := errors.Join(checkOptions(options), sandbox.Check()); err != nil {
		return err
	}
	dir := filepath.Join(options.CacheDir, "rehearsals")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	gap, err := sandbox.Open(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gap.Close()) }()
	scratch, remove, err := fileio.Scratch(dir, "bundle-")
	if err != nil {
		return err
	}
	defer remove()
	r := newRehearsal(options, gap, scratch)
	defer r.proxy.close()
	return options.Vault.MaskError(r.run(ctx))
}

func checkOptions(options Options) error {
	if options.Until != "" && options.Until != UntilDownloads {
		return fault.Usage.Errorf("--until takes only %q", UntilDownloads)
	}
	if slices.Contains(options.Bundles, "-") {
		return fault.Usage.Errorf("a rehearsal reads its bundle twice, so name a file instead of -")
	}
	return nil
}

func newRehearsal(options Options, gap *sandbox.Gap, scratch string) *rehearsal {
	r := &rehearsal{
		Options: options, gap: gap, scratch: scratch, began: time.Now(),
		blobs: store.New(scratch), census: newCensus(runtime.GOARCH),
		verdict: &Verdict{
			Until: options.Until, Findings: []Finding{}, Failures: []Failure{},
			Pulled: []string{}, NotShown: []string{},
		},
	}
	r.transcript = &transcript{
		onTask: func(string) {},
		onPlay: func(name string) { r.progress("  " + text.Printable(r.masker.mask(name))) },
	}
	return r
}

func (r *rehearsal) progress(line string) {
	elapsed := time.Since(r.began)
	r.Log.Printf("%3d:%02d %s", int(elapsed.Minutes()), int(elapsed.Seconds())%60, line)
}

func (r *rehearsal) run(ctx context.Context) error {
	err := r.runPhases(ctx)
	if err == nil || errors.Is(err, errFailed) {
		err = r.conclude(ctx)
	}
	if ctx.Err() != nil {
		return finalError{errInterrupted}
	}
	if err != nil {
		return err
	}
	r.progress("done")
	if err := r.Report(r.verdict); err != nil {
		return err
	}
	err = r.verdict.err()
	if r.Keep {
		r.hold(ctx)
	}
	if r.Keep && err != nil {
		return finalError{err}
	}
	return err
}

var errInterrupted = errors.New("interrupted, so there is no verdict; the next rehearsal starts from the beginning")

// finalError keeps its message and its exit status, although Ctrl-C has ended the command.
type finalError struct{ error }

func (e finalError) Unwrap() error { return &process.ExitError{Status: fault.ExitCode(e.error)} }

type step func(context.Context) error

func (r *rehearsal) runPhases(ctx context.Context) error {
	always := func() bool { return true }
	isWhole := func() bool { return r.Until == "" && r.cluster.InstallsCluster() }
	hasAddons := func() bool { return isWhole() && len(r.manifest.Lock.Addons) > 0 }
	for _, phase := range []struct {
		name    string
		applies func() bool
		steps   []step
	}{
		{"check", always, []step{r.readBundles, r.checkBundle, r.readCluster, r.adapt}},
		{"roots", always, []step{r.getRoots}},
		{"boot", always, []step{r.boot}},
		{"install", always, []step{r.install}},
		{"env create", always, []step{r.createEnvironment}},
		{"deploy", always, []step{r.deploy}},
		{"addons", hasAddons, []step{r.applyAddons}},
		{podsPhase, isWhole, []step{r.awaitPods, r.pullImages}},
		{"smoke", isWhole, []step{r.smoke}},
	} {
		if !phase.applies() {
			continue
		}
		if err := r.runPhase(ctx, phase.name, phase.steps); err != nil {
			return err
		}
	}
	return nil
}

func (r *rehearsal) runPhase(ctx context.Context, name string, steps []step) error {
	began := time.Now()
	defer func() {
		seconds := time.Since(began).Round(100 * time.Millisecond).Seconds()
		r.verdict.Phases = append(r.verdict.Phases, Phase{Name: name, Seconds: seconds})
	}()
	r.phase = name
	r.firstTask = r.transcript.begin(name)
	r.progress(name)
	for _, do := range steps {
		if err := do(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// conclude gathers the evidence, and completes the verdict.
func (r *rehearsal) conclude(ctx context.Context) (err error) {
	e := evidence{
		attempts: r.attempts(), transcript: r.transcript, census: r.census,
		unpulled: r.unpulled, lock: r.manifest.Lock,
		places:   containers.ReadPlaces(r.cluster, r.manifest.Lock.Policy),
		machines: map[string]string{siteAddress.String(): siteName},
		systems:  map[string]string{},
		nodes:    r.manifest.Lock.Nodes,
	}
	for _, host := range r.selection.hosts {
		e.systems[host.Name] = host.OS
	}
	for name, address := range r.addresses {
		e.machines[address.String()] = name
	}
	if r.installed {
		e.misses, err = r.misses(ctx)
	}
	if r.deployed {
		objects, _ := r.workloads(ctx) // After a failure there may be no cluster to ask.
		r.census.add(objects)
	}
	e.judge(r.verdict)
	r.noteUnreached()
	r.masker.maskVerdict(r.verdict)
	r.verdict.Passed = r.verdict.err() == nil
	return err
}

func (r *rehearsal) attempts() (all []attempt) {
	for _, a := range slices.Concat(r.gap.Attempts(), r.proxy.list()) {
		noted := attempt{time: a.Time, machine: a.Machine, from: a.From.String(), host: a.Name}
		if a.Name == "" {
			noted.host = a.To.Addr().String()
			noted.port = a.To.Port()
		}
		all = append(all, noted)
	}
	return all
}

func (r *rehearsal) noteUnreached() {
	if r.Until != "" {
		r.verdict.noteNotShown("all after the downloads: the cluster, its addons and their pods")
	} else if len(r.verdict.Failures) > 0 && r.phase != "smoke" {
		r.verdict.noteNotShown("all that comes after the failure")
	}
}
