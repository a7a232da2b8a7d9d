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

func (c *toolCache) roles(ctx context.Context) (string, error) {
	return c.unpackAll(ctx, "roles", func(name string) string { return name })
}

func (c *toolCache) collections(ctx context.Context) (string, error) {
	return c.unpackAll(ctx, "collections", func(name string) string {
		namespace, rest, _ := strings.Cut(name, "-")
		collection, _, _ := strings.Cut(rest, "-") // and the version
		return filepath.Join("ansible_collections", namespace, collection)
	})
}

// unpackAll unpacks each tarball of galaxy/<kind>/ at the place that its name gives.
func (c *toolCache) unpackAll(ctx context.Context, kind string, place func(name string) string) (string, error) {
	tarballs := c.below(layout.GalaxyDir+"/"+kind+"/", ".tar.gz")
	maps.Copy(tarballs, c.below(layout.GalaxyDir+"/"+kind+"/", ".tar"))
	if len(tarballs) == 0 {
		return "", nil
	}
	return c.ensure(ctx, piece{kind: kind, inputs: fmt.Sprint(tarballs), fill: func(dir string) error {
		var problems []error
		for _, name := range slices.Sorted(maps.Keys(tarballs)) {
			if !filepath.IsLocal(place(name)) {
				return fmt.Errorf("%q is not a valid name for Galaxy content", name)
			}
			problems = append(problems, c.extract(name, tarballs[name], filepath.Join(dir, place(name))))
		}
		return cmp.Or(ctx.Err(), errors.Join(problems...))
	}})
}
