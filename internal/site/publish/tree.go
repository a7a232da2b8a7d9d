package publish

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/manifests"
)

// tree is a blobTarget whose places are the paths of URLs.
type tree interface {
	blobTarget
	// placeFor returns where the file at a path goes. query is set only if it alone tells this
	// file from another, and isParent if other files lie below the path.
	placeFor(name, query string, isParent bool) (string, error)
	// checkReplaceable returns errOccupied unless the other content at an item's place is known to
	// come from publish, and may change. ours has the digests of all that is being published.
	checkReplaceable(ctx context.Context, it item, ours map[string]bool) error
}

// fileTable has the site's URLs: by path and then by query, the blob that is served.
type fileTable map[string]map[string]manifests.Blob

func (l fileTable) add(name, query string, blob manifests.Blob) {
	name = strings.TrimSuffix(name, "/")
	if l[name] == nil {
		l[name] = map[string]manifests.Blob{}
	}
	l[name][query] = blob
}

func fileTableOf(bundles site.Bundles) fileTable {
	l := fileTable{}
	for _, b := range bundles {
		own := strings.TrimPrefix(layout.BundlePath(b.ID()), "/") + "/"
		queries := queriesOf(b.Lock)
		for name, blob := range b.Paths {
			l.add(own+name, "", blob)
		}
		for key, blob := range b.Files {
			name := layout.FilesDir + "/" + key
			query := queries[key]
			if query != "" {
				name = strings.TrimSuffix(name, "?"+query)
			}
			l.add(name, query, blob)
			l.add(own+name, query, blob)
		}
	}
	return l
}

// queriesOf has the query of each key of a bundle's files. The key alone cannot tell, as its
// path is decoded and may hold a "?" of its own.
func queriesOf(lock *manifests.Lock) map[string]string {
	queries := map[string]string{}
	for _, file := range lock.Find(manifests.KindFile) {
		key, keyErr := layout.FilePath(file.Ref)
		u, err := url.Parse(file.Ref)
		if err == nil && keyErr == nil {
			queries[key] = u.RawQuery
		}
	}
	return queries
}

// items places every file in t, and tells fail of those that have no place.
func (l fileTable) items(t tree, fail func(name string, err error)) (items []item) {
	parents := map[string]bool{}
	for name := range l {
		for dir := path.Dir(name); dir != path.Dir(dir); dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	taken := map[string]manifests.Blob{}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		byQuery := l[name]
		// A static server ignores the query, which does no harm while all queries give one content.
		blobs := slices.Compact(slices.Collect(maps.Values(byQuery)))
		if len(blobs) == 1 {
			byQuery = map[string]manifests.Blob{"": blobs[0]}
		}
		for query, blob := range byQuery {
			var place string
			err := errors.New("its path has an empty, . or .. part, or is not UTF-8")
			if fs.ValidPath(name) {
				place, err = t.placeFor(name, query, parents[name])
			}
			if other, ok := taken[place]; ok && other != blob && err == nil {
				err = errors.New("another URL with other content has the same place; serve one of them from the site")
			}
			if err != nil {
				fail(strings.TrimSuffix(name+"?"+query, "?"), err)
				continue
			}
			taken[place] = blob
		}
	}
	for place, blob := range taken {
		items = append(items, item{place, blob})
	}
	return items
}

// The stages in which files are written, so that a client never reads of one that is not there yet.
const (
	contentStage = iota
	indexStage
	rootStage
)

// repositoryOf returns "bundles/prod/1/apt" for all below that, and "" for what is in no repository.
func repositoryOf(place string) string {
	_, inBundle, _ := layout.CutBundlePath("/" + place)
	repository, inRepository, found := strings.Cut(inBundle, "/")
	if !found || repository == layout.FilesDir {
		return ""
	}
	return strings.TrimSuffix(place, "/"+inRepository)
}

// The names of the files that clients read first, and of the indexes that those lead to.
var (
	rootNames  = []string{"InRelease", "Release", "Release.gpg", "repomd.xml", "repomd.xml.asc"}
	indexNames = []string{
		layout.DirectoryPage, path.Base(layout.ChartIndex), path.Base(layout.GalaxyRequirements), "Packages",
	}
)

func stageOf(place string) int {
	dir, base := path.Split(place)
	isIndex := slices.Contains(indexNames, base) || strings.HasPrefix(base, "Packages.")
	inIndexDir := strings.HasSuffix(dir, "/repodata/") || strings.Contains(dir, "/by-hash/")
	switch {
	case repositoryOf(place) == "":
		return contentStage
	case slices.Contains(rootNames, base):
		return rootStage
	case isIndex || inIndexDir:
		return indexStage
	}
	return contentStage
}

// fillTree publishes every file, and holds back the indexes of a repository that is not whole.
func (j *job) fillTree(ctx context.Context, t tree) {
	broken := map[string]bool{}
	var stages [rootStage + 1][]item
	all := fileTableOf(j.bundles).items(t, func(name string, err error) {
		j.fail(name, err)
		broken[repositoryOf(name)] = true
	})
	mayWrite := j.checkAll(ctx, t, all)
	if !mayWrite {
		return
	}
	for _, it := range all {
		stages[stageOf(it.place)] = append(stages[stageOf(it.place)], it)
	}
	for stage, items := range stages {
		items = slices.DeleteFunc(items, func(it item) bool {
			held := stage > contentStage && broken[repositoryOf(it.place)]
			if held {
				j.fail("the index of "+repositoryOf(it.place), errHeldBack)
			}
			return held
		})
		for it := range j.uploadAll(ctx, t, items) {
			broken[repositoryOf(it.place)] = true
		}
	}
}
