package plan

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

var (
	// loadingKey matches where, in a kustomization, a value is something to load.
	loadingKey = regexp.MustCompile(`^(resources|bases|components|crds|configurations|generators|transformers|` +
		`validators|patchesStrategicMerge|patches|(patches|patchesJson6902|replacements|openapi)\.path|` +
		`(configMap|secret)Generator\.(files|envs))$`)
	remoteTarget = regexp.MustCompile(`^\S*://\S+$|^(git::|[\w.-]+@[\w.-]+:|github\.com[/:])\S+$`)
	remoteFile   = regexp.MustCompile(`^https?://[^?]+\.(ya?ml|json)$`)
)

// renderKustomizations turns an addon's kustomizations into manifests, ahead of its others.
func (p *planner) renderKustomizations(ctx context.Context, a *addons.Addon, dir string, c *contents) error {
	if len(a.Kustomize) == 0 {
		return nil
	}
	k := &kustomizer{p: p, contents: c, root: dir + "-kustomize", seen: map[string]bool{}}
	if err := os.CopyFS(k.root, os.DirFS(dir)); err != nil {
		return err
	}
	for i, name := range a.Kustomize {
		rendered, err := k.render(ctx, name)
		if errors.Is(err, mirror.ErrOffline) {
			p.plan.Gaps.Add(notCached("addon/"+a.Name, err))
			return nil
		}
		if err != nil {
			return fmt.Errorf("kustomize %s: %w", name, err)
		}
		file := path.Join(path.Dir(addons.SettledFile), fmt.Sprintf("kustomize-%d.yaml", i+1))
		if err := os.WriteFile(filepath.Join(dir, file), rendered, 0o644); err != nil {
			return err
		}
		a.Manifests = slices.Insert(a.Manifests, i, manifests.File{URL: file})
	}
	return nil
}

// kustomizer renders in a copy of the addon. It fetches remote files itself, as kubectl would go
// past the lock and the spec's upstreams.
type kustomizer struct {
	p        *planner
	contents *contents
	root     string
	seen     map[string]bool
}

func (k *kustomizer) render(ctx context.Context, dir string) ([]byte, error) {
	if strings.HasPrefix(strings.ToLower(path.Base(dir)), "kustomization.") {
		dir = path.Dir(dir)
	}
	if err := k.localize(ctx, dir); err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "kubectl", "kustomize", "./"+dir)
	command.Dir = k.root
	command.Stderr = &stderr
	rendered, err := command.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound) && k.p.Offline:
		return nil, fmt.Errorf("kubectl is not on PATH, and %w", mirror.ErrOffline)
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("rendering it takes kubectl, and none is on PATH; install it")
	case err != nil:
		message := strings.ReplaceAll(stderr.String(), k.root, ".")
		return nil, fault.Usage.Errorf("kubectl: %w: %s", err, strings.TrimSpace(message))
	}
	return rendered, nil
}

// localize makes the kustomization in dir, and those that it builds on, name only files of the copy.
func (k *kustomizer) localize(ctx context.Context, dir string) error {
	if k.seen[dir] {
		return nil
	}
	k.seen[dir] = true
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		file := filepath.Join(k.root, dir, name)
		data, err := text.ReadFile(file, imagescan.MaxSize)
		if err != nil {
			continue // Dir may be a file, and kubectl reports a directory that has none.
		}
		root, err := helm.ParseFile(manifests.Vars(data))
		if err != nil {
			return fault.Usage.Errorf("%s: %w", path.Join(dir, name), err)
		}
		if err := k.walk(ctx, root, dir, ""); err != nil {
			return err
		}
		data, err = yaml.Marshal(root)
		if err != nil {
			return err
		}
		return os.WriteFile(file, data, 0o644)
	}
	return nil
}

// walk follows each value to load below node, whose key is written like "patches.path".
func (k *kustomizer) walk(ctx context.Context, node *yaml.Node, dir, key string) error {
	if node.Kind == yaml.ScalarNode && loadingKey.MatchString(key) && !strings.Contains(node.Value, "\n") {
		return k.follow(ctx, node, dir)
	}
	var problems []error
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode:
			problems = append(problems, k.walk(ctx, child, dir, key))
		case i%2 == 1: // In a mapping, each value follows its key.
			childKey := strings.TrimPrefix(key+"."+node.Content[i-1].Value, ".")
			problems = append(problems, k.walk(ctx, child, dir, childKey))
		case child.Value == "helmCharts" && key == "":
			problems = append(problems,
				fault.Usage.Errorf("helmCharts would be fetched past the lock; list them under the addon's charts"))
		}
	}
	return errors.Join(problems...)
}

// follow localizes a local target. It downloads a remote file into the copy, and points node at it.
func (k *kustomizer) follow(ctx context.Context, node *yaml.Node, dir string) error {
	target := node.Value
	switch {
	case remoteFile.MatchString(target):
	case remoteTarget.MatchString(target):
		return fault.Usage.Errorf("line %d names a remote base, which cannot be pinned; "+
			"copy it in with `kustomize localize`, or name its .yaml files by URL", node.Line)
	case path.IsAbs(target) || !filepath.IsLocal(path.Join(dir, target)):
		return fault.Usage.Errorf("%s is outside the addon's directory, and only that travels; move it there", target)
	default:
		return k.localize(ctx, path.Join(dir, target))
	}
	if err := manifests.CheckURL(target); err != nil {
		return fault.Usage.Wrap(err)
	}
	k.contents.files = append(k.contents.files, manifests.File{URL: target})
	need := manifests.Need{Kind: manifests.KindFile, Ref: target, Origin: k.contents.origin, Why: k.contents.why}
	data, err := k.p.Mirror.Read(ctx, need)
	if err != nil {
		return err
	}
	node.Value = fmt.Sprintf("%.6x-%s", sha256.Sum256([]byte(target)), path.Base(target))
	return os.WriteFile(filepath.Join(k.root, dir, node.Value), data, 0o644)
}
