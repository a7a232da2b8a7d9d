package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
)

func (w *workshop) roles(ctx context.Context) (string, error) {
	return w.unpackAll(ctx, "roles", func(name string) string { return name })
}

func (w *workshop) collections(ctx context.Context) (string, error) {
	return w.unpackAll(ctx, "collections", func(name string) string {
		namespace, rest, _ := strings.Cut(name, "-")
		collection, _, _ := strings.Cut(rest, "-") // and the version
		return filepath.Join("ansible_collections", namespace, collection)
	})
}

// unpackAll unpacks each tarball of galaxy/<kind>/ at the place that its name gives.
func (w *workshop) unpackAll(ctx context.Context, kind string, place func(name string) string) (string, error) {
	tarballs := w.below(layout.GalaxyDir+"/"+kind+"/", ".tar.gz")
	maps.Copy(tarballs, w.below(layout.GalaxyDir+"/"+kind+"/", ".tar"))
	if len(tarballs) == 0 {
		return "", nil
	}
	return w.ensure(ctx, piece{kind: kind, from: fmt.Sprint(tarballs), fill: func(dir string) error {
		var problems []error
		for _, name := range slices.Sorted(maps.Keys(tarballs)) {
			if !filepath.IsLocal(place(name)) {
				return fmt.Errorf("%q is not a name for one of them", name)
			}
			problems = append(problems, w.extract(name, tarballs[name], filepath.Join(dir, place(name))))
		}
		return cmp.Or(ctx.Err(), errors.Join(problems...))
	}})
}
