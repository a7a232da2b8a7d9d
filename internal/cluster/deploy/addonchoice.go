package deploy

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/addon"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

// AddonSetup changes what an environment asks of its addons.
type AddonSetup struct {
	// Names are addons, or the one word "all" or "none".
	Names []string
	// Values each read ADDON=FILE, where the file may be "-" or "none".
	Values []string
}

func (s AddonSetup) isEmpty() bool { return s.Names == nil && len(s.Values) == 0 }

// chooseAddons gives the environment its new choice, unsaved, and returns the files of values that are given.
func chooseAddons(
	ctx context.Context, env *environment.Environment, setup AddonSetup, console Console,
) (given map[string][]byte, err error) {
	if setup.Names != nil {
		env.Addons.Chosen, err = parseChoice(env.Site(), setup.Names)
		if err != nil {
			return nil, err
		}
	}
	given = map[string][]byte{}
	for _, entry := range setup.Values {
		name, path, _ := strings.Cut(entry, "=")
		if _, repeated := given[name]; repeated || path == "" {
			return nil, fault.Usage.Errorf("--addon-values takes ADDON=FILE, once for each addon")
		}
		given[name], err = process.Await(ctx, func() ([]byte, error) { return readValues(env, name, path, console) })
		if err != nil {
			return nil, fmt.Errorf("--addon-values: %w", err)
		}
	}
	return given, nil
}

func parseChoice(s *site.Site, words []string) (names []string, err error) {
	for _, word := range words {
		names = append(names, strings.TrimSpace(word))
	}
	switch strings.Join(names, ",") {
	case "":
		return nil, fault.Usage.Errorf("--addons takes a list of addons, all or none")
	case "all":
		return nil, nil
	case "none":
		return []string{}, nil
	}
	for _, name := range names {
		if err := checkAddonName(s, name); err != nil {
			return nil, fmt.Errorf("--addons: %w", err)
		}
	}
	return sorted.Set(names), nil
}

// checkAddonName takes the addons of every installed bundle, so that one can be chosen ahead of an upgrade.
func checkAddonName(s *site.Site, name string) error {
	bundles, _ := s.Bundles() // One that is damaged has nothing to offer.
	var known []string
	for _, bundle := range bundles {
		known = append(known, addon.ChosenOf(bundle.Lock, nil)...)
	}
	if slices.Contains(known, name) {
		return nil
	}
	return fault.Missing.Errorf("no installed bundle has an addon %q%s", name, text.DidYouMean(name, known))
}

func readValues(env *environment.Environment, name, path string, console Console) ([]byte, error) {
	present, _ := env.AddonValues() // The check reports what cannot be read.
	if _, has := present[name]; !has {
		if err := checkAddonName(env.Site(), name); err != nil {
			return nil, err
		}
	}
	if path == "none" {
		return nil, nil
	}
	file, err := readFileOrInput(path, console.In)
	if err == nil && len(file) == 0 {
		err = fmt.Errorf("%s is empty; to take the values away, give %s=none", path, name)
	}
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	if err := addon.ParseValues(file, console.Vault); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func readFileOrInput(path string, in io.Reader) ([]byte, error) {
	if path == "-" {
		return text.Read(in, environment.MaxValues)
	}
	return text.ReadFile(path, environment.MaxValues)
}

// giveChoice gives a manager the environment's choice and values, and a helm to render them with.
func (w *workspace) giveChoice(m *addon.Manager, source *workspace) (err error) {
	m.Chosen = w.env.Addons.Chosen
	m.FindHelm = func() (string, error) { return w.findProgram(source, "helm") }
	m.Values = addon.Values{Salt: w.env.Addons.Salt, Vault: w.vault}
	m.Values.Files, err = w.env.AddonValues()
	return err
}

// checkAddonValues checks the environment's values against the bundle, with some given in their place.
func (w *workspace) checkAddonValues(ctx context.Context, given map[string][]byte, log *ui.Log) error {
	m := &addon.Manager{Site: w.env.Site(), Bundle: w.bundle, Endpoints: w.endpoints, Log: log}
	if err := w.giveChoice(m, w); err != nil {
		return err
	}
	maps.Copy(m.Values.Files, given)
	version, _ := w.cluster.FirstTarget().KubeVersion() // Without it helm assumes one.
	return m.CheckValues(ctx, version)
}
