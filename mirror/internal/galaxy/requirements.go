package galaxy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

const (
	maxYAMLSize = 1 << 20
	maxIncludes = 100
)

// requirements is a requirements file, with those that it includes.
type requirements struct {
	roles, collections []requirement
	dir                string
	includes           int
}

// locate finds a path that the user wrote: beside the requirements file, or else from the working
// directory, as ansible-galaxy has it.
func (f *requirements) locate(path string) string {
	beside := filepath.Join(f.dir, path)
	if filepath.IsAbs(path) || !exists(beside) && exists(path) {
		return path
	}
	return beside
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func loadRequirements(path string) (*requirements, error) {
	f := &requirements{dir: filepath.Dir(path)}
	if err := f.read(path); err != nil {
		return nil, fault.Usage.Errorf("galaxy: %w", err)
	}
	return f, nil
}

func (f *requirements) read(path string) error {
	content, err := text.ReadFile(path, maxYAMLSize)
	if err != nil {
		return err
	}
	lists, err := parseLists(content)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var problems []error
	add := func(list *[]requirement, item yaml.Node, parse entryParser) {
		e, err := decodeEntry(item, true)
		var r requirement
		if err == nil && e.Include != "" {
			err = f.include(e.Include)
		} else if err == nil {
			r, err = parse(e, f.locate)
			r.why = fmt.Sprintf("a %s in %s", r.kind, filepath.Base(path))
			if !slices.Contains(*list, r) {
				*list = append(*list, r)
			}
		}
		if err != nil {
			cause := secret.WithoutCredentials(err.Error())
			problems = append(problems, fmt.Errorf("%s:%d: %s", path, item.Line, cause))
		}
	}
	for _, item := range lists.Roles {
		add(&f.roles, item, parseRole)
	}
	for _, item := range lists.Collections {
		add(&f.collections, item, parseCollection)
	}
	return errors.Join(problems...)
}

func (f *requirements) include(path string) error {
	f.includes++
	if f.includes > maxIncludes {
		return fmt.Errorf("more than %d includes; does a file include itself?", maxIncludes)
	}
	err := f.read(f.locate(path))
	if f.includes > maxIncludes {
		return f.include(path) // the cause alone, without every file on the way to it
	}
	return err
}

// lists is the top of a requirements file.
type lists struct {
	Roles       []yaml.Node `yaml:"roles"`
	Collections []yaml.Node `yaml:"collections"`
}

func parseLists(content []byte) (l lists, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil || len(document.Content) == 0 {
		return l, yamlfile.Explain(content, err)
	}
	top := document.Content[0]
	if top.Kind == yaml.SequenceNode {
		err = top.Decode(&l.Roles)
		return l, err
	}
	if err := checkKeys(top, "roles", "collections"); err != nil {
		return l, err
	}
	if top.Decode(&l) != nil {
		return l, errors.New("expected a list of roles, or one list each under `roles` and `collections`")
	}
	return l, nil
}

func checkKeys(node *yaml.Node, known ...string) error {
	var problems []error
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key := node.Content[i].Value; key != "<<" && !slices.Contains(known, key) {
			problems = append(problems, fmt.Errorf("unknown key %q%s", key, text.DidYouMean(key, known)))
		}
	}
	return errors.Join(problems...)
}
