package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/imagearchive"
)

// savedImage is all that archives have under one name, such as one image for each architecture.
type savedImage struct {
	name    layout.Image
	paths   []string
	entries []*imagearchive.Image
}

// AddArchive takes the images of an archive in place of those of a registry, and returns their names.
// A name other than "" is that of its only image, or picks one of several.
func (m *Mirror) AddArchive(ctx context.Context, path, name string) ([]string, error) {
	images, err := imagearchive.Open(ctx, path, name, m.options.Cache)
	if err != nil {
		return nil, aboutLocal(path, err)
	}
	names := slices.Sorted(maps.Keys(images))
	for _, name := range names {
		parsed, err := layout.ParseImage(name)
		if err != nil {
			return nil, aboutLocal(path, fmt.Errorf("%w; give the image a `name`", err))
		}
		saved := m.saved[parsed]
		if saved == nil {
			saved = &savedImage{name: parsed}
			m.saved[parsed] = saved
		}
		saved.paths = sorted.Set(append(saved.paths, path))
		saved.entries = append(saved.entries, images[name]...)
		if err := m.addImage(saved); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (m *Mirror) addImage(saved *savedImage) error {
	item := &localItem{path: strings.Join(saved.paths, " and ")}
	image, err := imagearchive.Join(saved.entries)
	if err != nil {
		return aboutLocal(item.path, fmt.Errorf("%s: %w", saved.name, err))
	}
	item.check = func(ctx context.Context, need manifests.Need) error { return m.checkImage(ctx, image, need) }
	item.store = func(ctx context.Context, need manifests.Need) (manifests.Artifact, error) {
		chosen, err := image.For(need)
		if err != nil {
			return manifests.Artifact{}, err
		}
		artifact, err := chosen.Store(ctx, m.client.Cache)
		asked, _ := layout.ParseImage(need.Ref) // It was found by its reference.
		if err == nil && asked.Digest != "" && asked.Digest != artifact.Digest {
			err = fmt.Errorf("%s cannot keep that digest, as the archive lacks a part of it; "+
				"save it with `skopeo copy --all --preserve-digests`, or name it by its tag", need.Ref)
		}
		return artifact, err
	}
	m.local.add(manifests.Need{Kind: manifests.KindImage, Ref: saved.name.String()}, item)
	if image.Digest() != "" { // A chart may name it by its digest.
		m.local.add(manifests.Need{Kind: manifests.KindImage, Ref: saved.name.Name() + "@" + image.Digest()}, item)
	}
	return nil
}

func (m *Mirror) checkImage(ctx context.Context, image *imagearchive.Image, need manifests.Need) error {
	chosen, err := image.For(need)
	if err != nil {
		return fmt.Errorf("%s: %w", need.Ref, err)
	}
	inLayers, inConfig, err := chosen.Secrets(ctx, m.client.Cache)
	if err != nil {
		return err
	}
	subject := localtree.Subject("image/" + need.Reference().Name)
	return errors.Join(m.screen.Installed(subject, inLayers), m.screen.Settings(subject, inConfig))
}

// hintAtArchives adds to the failure to pull an image that an archive has it under another tag.
func (m *Mirror) hintAtArchives(need manifests.Need, err error) error {
	if err == nil || need.Kind != manifests.KindImage {
		return err
	}
	var held []string
	for name, saved := range m.saved {
		if name.Name() == need.Reference().Name {
			held = append(held, fmt.Sprintf("%s has it as %s", saved.paths[0], name))
		}
	}
	if held == nil {
		return err
	}
	return fmt.Errorf("%w\n  %s; if that is meant, use one tag in both (%s)",
		err, strings.Join(sorted.Set(held), ", "), need.Why)
}
