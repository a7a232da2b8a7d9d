package refresh

import (
	"bytes"
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/connected/plan"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// revision is a spec with changes that are not written yet.
type revision struct {
	*manifests.Spec
	// original is the file as it was read, and edited as it will be written.
	original, edited []byte
}

// with returns the revision with one more value, which is YAML.
func (rev revision) with(section, key, value string) (revision, error) {
	var err error
	rev.edited, err = yamlfile.Set(rev.edited, section, key, value)
	if err != nil {
		return rev, fault.Usage.Errorf("%s: %w", rev.File, err)
	}
	clean, err := text.Read(bytes.NewReader(rev.edited), 2*int64(len(rev.edited)))
	if err == nil {
		rev.Spec, err = manifests.ParseSpec(rev.File, clean)
	}
	return rev, fault.Usage.Wrap(err)
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// revise makes the changes to the project's spec, in memory.
func (r refresher) revise(ctx context.Context, changes Changes) (revision, error) {
	original, err := os.ReadFile(r.Spec.File)
	if err != nil {
		return revision{}, err
	}
	rev := revision{Spec: r.Spec, original: original, edited: original}
	for _, setting := range changes.Vars {
		rev, err = rev.withVar(setting)
		if err != nil {
			return rev, err
		}
	}
	switch {
	case project.IsSource(changes.Kubespray):
		rev, err = r.withSource(ctx, rev, changes.Kubespray)
	case changes.Kubespray != "":
		rev, err = r.withVersion(ctx, rev, changes.Kubespray)
	}
	if err != nil || rev.Kubespray == nil || len(changes.Vars) == 0 {
		return rev, err
	}
	return rev, r.warnOfTypos(ctx, rev.Spec, changes.Vars)
}

// withVar returns the revision with a variable that is given as "NAME=VALUE".
func (rev revision) withVar(setting string) (revision, error) {
	name, typed, ok := strings.Cut(setting, "=")
	if !ok || !variableName.MatchString(name) {
		return rev, fault.Usage.Errorf("--set takes a variable and its value, such as kube_version=1.34.3, and not %q",
			name)
	}
	value, err := yamlfile.TypedValue(typed)
	if err != nil {
		return rev, fault.Usage.Errorf("--set %s: %w", name, err)
	}
	return rev.with("vars", name, value)
}

// warnOfTypos warns of a variable whose name is nearly one of kubespray's.
// Other unknown names pass, as kubespray reads many variables that have no default.
func (r refresher) warnOfTypos(ctx context.Context, spec *manifests.Spec, settings []string) error {
	tree, err := r.treeOf(ctx, spec)
	if err != nil {
		return err
	}
	known, _ := tree.VariableNames() // They only serve the hint.
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		if hint := text.DidYouMean(name, known); hint != "" && !slices.Contains(known, name) {
			r.Log.Warnf("kubespray defines no %s%s", name, hint)
		}
	}
	return nil
}

// treeOf opens the kubespray of another spec.
func (r refresher) treeOf(ctx context.Context, spec *manifests.Spec) (tree *kubespray.Tree, err error) {
	probe, err := r.WithSpec(spec, r.Earlier, false)
	if err != nil {
		return nil, err
	}
	err = r.RetryOnCacheDamage(func() error {
		source, err := plan.Source(ctx, probe)
		if err != nil {
			return err
		}
		tree, err = kubespray.Open(source)
		return fault.Usage.Wrap(err)
	})
	return tree, err
}

// withSource sets kubespray's source. If the spec has a version too, that becomes the source's own.
func (r refresher) withSource(ctx context.Context, rev revision, source string) (revision, error) {
	rev, err := rev.with("kubespray", "source", yamlfile.QuoteText(project.SourceFromSpec(rev.File, source)))
	if err != nil || rev.Kubespray.Version == "" {
		return rev, err
	}
	_, stated, err := r.fixedSource(ctx, rev.Spec)
	if err != nil || stated == "" {
		return rev, err
	}
	return rev.with("kubespray", "version", yamlfile.QuoteText(stated))
}

// withVersion sets kubespray's version. It refuses a new version for a directory or tarball
// that still holds the old release.
func (r refresher) withVersion(ctx context.Context, rev revision, version string) (revision, error) {
	rev, err := rev.with("kubespray", "version", yamlfile.QuoteText(version))
	if err != nil {
		return rev, err
	}
	version = rev.Kubespray.Version // as the spec spells it
	source, stated, err := r.fixedSource(ctx, rev.Spec)
	if err != nil || source == nil || stated == version {
		return rev, err
	}
	distance, _ := versions.Distance(stated, version)
	if distance == 0 && !r.lockedAsOtherVersion(source.Blob, version) {
		return rev, nil
	}
	holds := "has not changed"
	if stated != "" {
		holds = "holds " + stated
	}
	return rev, fault.Usage.Errorf("kubespray.source does not follow the version, and %s; "+
		"put %s there, or name its directory or tarball with --kubespray", holds, version)
}

// lockedAsOtherVersion reports whether the present lock has the same source under another version.
func (r refresher) lockedAsOtherVersion(source manifests.Blob, version string) bool {
	if r.Earlier == nil || r.Earlier.Kubespray == version {
		return false
	}
	locked := r.Earlier.Find(manifests.KindSource)
	return len(locked) > 0 && locked[0].Blob == source
}

// fixedSource pins a source that is the same whatever the version, and returns the version that it
// states. For any other it returns nil.
func (r refresher) fixedSource(ctx context.Context, spec *manifests.Spec) (*manifests.Artifact, string, error) {
	probe, err := r.WithSpec(spec, nil, true)
	if err != nil || probe.Mirror.FollowsVersion() {
		return nil, "", err
	}
	source, tree, err := probe.Mirror.Source(ctx)
	if err != nil {
		return nil, "", err
	}
	return &source, kubespray.StatedVersion(tree), nil
}
