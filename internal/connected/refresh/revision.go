package refresh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/connected/plan"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// revision is a spec with changes that are not written yet.
type revision struct {
	*manifests.Spec
	// read is the file as it was, and edited as it will be.
	read, edited []byte
}

// with returns the revision with one more value, which is YAML.
func (r revision) with(section, key, value string) (revision, error) {
	var err error
	if r.edited, err = yamlfile.Set(r.edited, section, key, value); err != nil {
		return r, fault.Usage.Errorf("%s: %w", r.File, err)
	}
	clean, err := text.Read(bytes.NewReader(r.edited), 2*int64(len(r.edited)))
	if err == nil {
		r.Spec, err = manifests.ParseSpec(r.File, clean)
	}
	return r, fault.Usage.Wrap(err)
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// revise makes the changes to the builder's spec, in memory.
func (b refresher) revise(ctx context.Context, changes Changes) (r revision, err error) {
	r.Spec = b.Spec
	if r.read, err = os.ReadFile(r.File); err != nil {
		return r, err
	}
	r.edited = r.read
	for _, setting := range changes.Vars {
		name, typed, ok := strings.Cut(setting, "=")
		if !ok || !variableName.MatchString(name) {
			return r, fault.Usage.Errorf("--set takes a variable and its value, such as kube_version=1.34.3, and not %q", name)
		}
		value, err := yamlfile.TypedValue(typed)
		if err != nil {
			return r, fault.Usage.Errorf("--set %s: %w", name, err)
		}
		if r, err = r.with("vars", name, value); err != nil {
			return r, err
		}
	}
	switch release := changes.Kubespray; {
	case isSource(release):
		r, err = b.withSource(ctx, r, release)
	case release != "":
		r, err = b.withVersion(ctx, r, release)
	}
	if err != nil || r.Kubespray == nil || len(changes.Vars) == 0 {
		return r, err
	}
	return r, b.warnOfSlips(ctx, r.Spec, changes.Vars)
}

// warnOfSlips names a variable that is nearly one of kubespray's. Others may well be read without a default.
func (b refresher) warnOfSlips(ctx context.Context, spec *manifests.Spec, settings []string) error {
	tree, err := b.treeOf(ctx, spec)
	if err != nil {
		return err
	}
	known, _ := tree.VariableNames() // They only serve the hint.
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		if hint := text.DidYouMean(name, known); hint != "" && !slices.Contains(known, name) {
			b.Log.Warnf("kubespray defines no %s%s", name, hint)
		}
	}
	return nil
}

// treeOf opens the kubespray of another spec.
func (b refresher) treeOf(ctx context.Context, spec *manifests.Spec) (tree *kubespray.Tree, err error) {
	probe, err := b.WithSpec(spec, b.Earlier, false)
	if err != nil {
		return nil, err
	}
	err = b.RetryOnCacheDamage(func() error {
		source, err := plan.Source(ctx, probe)
		if err != nil {
			return err
		}
		tree, err = kubespray.Open(source)
		return fault.Usage.Wrap(err)
	})
	return tree, err
}

// isSource tells a URL or a path from a tag or a branch, which may have slashes too.
func isSource(release string) bool {
	_, err := os.Stat(release)
	return strings.Contains(release, ":") || strings.IndexAny(release, "./") == 0 || err == nil && !isVersion(release)
}

func isVersion(version string) bool {
	_, known := versions.Distance(version, version)
	return known
}

// withSource also brings a version beside the source into line with it.
func (b refresher) withSource(ctx context.Context, r revision, source string) (revision, error) {
	if !strings.Contains(source, ":") {
		source = project.PathFromSpec(r.File, source)
	}
	r, err := r.with("kubespray", "source", yamlfile.QuoteText(source))
	if err != nil || r.Kubespray.Version == "" {
		return r, err
	}
	_, stated, err := b.fixedSource(ctx, r.Spec)
	if err != nil || stated == "" {
		return r, err
	}
	return r.with("kubespray", "version", yamlfile.QuoteText(stated))
}

// withVersion refuses to put a new number on a directory or tarball that still has the old release.
func (b refresher) withVersion(ctx context.Context, r revision, version string) (revision, error) {
	r, err := r.with("kubespray", "version", yamlfile.QuoteText(version))
	if err != nil {
		return r, err
	}
	source, stated, err := b.fixedSource(ctx, r.Spec)
	if version = r.Kubespray.Version; err != nil || source == nil || stated == version || b.Earlier == nil && stated == "" {
		return r, err
	}
	distance, _ := versions.Distance(stated, version)
	unmoved := b.Earlier != nil && b.Earlier.Kubespray != version && len(b.Earlier.Find(manifests.KindSource)) > 0 &&
		b.Earlier.Find(manifests.KindSource)[0].Blob == source.Blob
	if distance == 0 && !unmoved {
		return r, nil
	}
	holds := "has not changed"
	if stated != "" {
		holds = "holds " + stated
	}
	return r, fault.Usage.Errorf("kubespray.source does not follow the version, and %s; put %s there, or name its directory or tarball with --kubespray", holds, version)
}

// fixedSource pins a source that is the same whatever the version, and returns the version that it
// states. For any other it returns nil.
func (b refresher) fixedSource(ctx context.Context, spec *manifests.Spec) (*manifests.Artifact, string, error) {
	probe, err := b.WithSpec(spec, nil, true)
	if err != nil || probe.Mirror.FollowsVersion() {
		return nil, "", err
	}
	source, tree, err := probe.Mirror.Source(ctx)
	if err != nil {
		return nil, "", err
	}
	return &source, plan.StatedVersion(tree), nil
}

// commit writes the spec and its lock, or neither.
func (b refresher) commit(r revision, lock *manifests.Lock) error {
	return process.Shield(func() error { return b.writeBoth(r, lock) })
}

func (b refresher) writeBoth(r revision, lock *manifests.Lock) error {
	path, err := filepath.EvalSymlinks(r.File)
	if err != nil {
		return err
	}
	info, statErr := os.Stat(path)
	now, readErr := os.ReadFile(path)
	present, lockErr := b.LoadLock()
	if err := errors.Join(statErr, readErr, lockErr); err != nil {
		return err
	}
	if !bytes.Equal(now, r.read) || present != nil && (b.Earlier == nil || present.Sequence != b.Earlier.Sequence) {
		return fmt.Errorf("%s or its lock was changed meanwhile; run the command again", r.File)
	}
	if bytes.Equal(r.edited, r.read) {
		return b.SaveLock(lock)
	}
	if err := fileio.WriteFileAtomic(path, r.edited, info.Mode().Perm()); err != nil {
		return err
	}
	if err := b.SaveLock(lock); err != nil {
		return errors.Join(err, fileio.WriteFileAtomic(path, r.read, info.Mode().Perm()))
	}
	return nil
}
