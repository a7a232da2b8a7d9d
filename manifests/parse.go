package manifests

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

const maxSpecSize = 1 << 20

// LoadSpec reads a spec file. Its error lists every problem, each with its line.
func LoadSpec(path string) (*Spec, error) {
	data, err := text.ReadFile(path, maxSpecSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usage.Errorf("%s does not exist; write one with `spraycan init`, or name yours with -f", path)
	}
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	spec, err := ParseSpec(path, data)
	return spec, fault.Usage.Wrap(err)
}

// ParseSpec reads data as if it were the spec file at path.
func ParseSpec(path string, data []byte) (*Spec, error) {
	p := &parser{yamlfile.StrictParser{File: path, Noun: "spec"}}
	p.Special = p.special
	root, err := p.Parse(data, reflect.TypeFor[Spec]())
	if err != nil {
		return nil, err
	}
	spec := &Spec{File: path, Dir: filepath.Dir(path)}
	if err := root.Decode(spec); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.normalize(spec)
	if err := p.Err(); err != nil {
		return nil, err
	}
	return spec, nil
}

type parser struct{ yamlfile.StrictParser }

// special checks the values that have no fixed shape, and rewrites the short forms that people type.
func (p *parser) special(node *yaml.Node, t reflect.Type, path string) bool {
	switch {
	case t == reflect.TypeFor[Spec]():
		joinRepeated(node, func(key string) bool { return slices.Contains(repeatable, key) })
		return false
	case path == "vars":
		p.checkVars(node)
	case t == reflect.TypeFor[Vars]():
		p.checkValues(node, path)
	case t == reflect.TypeFor[Addon]() && node.Kind == yaml.ScalarNode:
		yamlfile.BecomeValueOf("name", node)
	case t == reflect.TypeFor[Controller]() && node.Kind == yaml.ScalarNode:
		if node.Decode(new(bool)) != nil {
			p.Reportf(path, "controller is either false or a mapping, such as {python: %q}", node.Value)
		}
	case t.Kind() == reflect.Bool:
		if node.Decode(new(bool)) != nil {
			p.Reportf(path, "%s is either true or false, without quotes", path)
		}
	case t == reflect.TypeFor[Images]() && node.Kind == yaml.SequenceNode:
		p.Reportf(path, "images takes settings, such as {platforms: all}; images to carry go under extra.images")
	case t == reflect.TypeFor[File]() && node.Kind == yaml.ScalarNode:
		yamlfile.BecomeValueOf("url", node)
	case t == reflect.TypeFor[Image]() && node.Kind == yaml.ScalarNode:
		ExpandImage(node)
	case t == reflect.TypeFor[Package]() && node.Kind == yaml.ScalarNode:
		ExpandPackage(node)
	case isPolicy(path) && secret.InURL(node.Value):
		p.Reportf(path, "%s has credentials, which must not reach the lock; in exclude, write * for them",
			secret.Redact(node.Value))
	default:
		return false
	}
	return true
}

// isPolicy reports whether a path is below one of the lists that the lock repeats as they are written.
func isPolicy(path string) bool {
	list, _, _ := strings.Cut(path, "[")
	return list == "exclude" || list == "external" || list == "waive"
}

// UnmarshalYAML reads a mapping, or a boolean that switches the controller on or off.
func (c *Controller) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		var enabled bool
		err := node.Decode(&enabled)
		c.Disabled = !enabled
		return err
	}
	type fields Controller
	return node.Decode((*fields)(c))
}
