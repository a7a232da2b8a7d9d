// Package manual tests the Markdown pages.
package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	namedPage   = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
)

var repository = os.DirFS("../..")

func TestEveryLinkResolves(t *testing.T) {
	require.Greater(t, len(pages(t, repository)), 15)
	assert.Empty(t, brokenLinks(t, repository))
}

func TestABrokenLinkIsFound(t *testing.T) {
	tree := fstest.MapFS{
		"README.md": {Data: []byte("[a](docs/a.md#whats-in-addonyaml) [b](docs/b.md) `[c](c)` [d](https://example.org)\n")},
		"docs/a.md": {Data: []byte("# What's in `addon.yaml`\n```\n# comment\n```\n[e](#comment) [f](../README.md)\n")},
	}
	assert.Equal(t, []string{"README.md: docs/b.md", "docs/a.md: #comment"}, brokenLinks(t, tree))
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		for _, target := range namedPage.FindAllString(read(t, repository, name), -1) {
			assert.True(t, resolves(t, repository, "README.md", target), "%s names %s", name, target)
		}
		return nil
	})
	require.NoError(t, err)
}

func pages(t *testing.T, tree fs.FS) []string {
	var names []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		found, err := fs.Glob(tree, pattern)
		require.NoError(t, err)
		names = append(names, found...)
	}
	return names
}

func read(t *testing.T, tree fs.FS, name string) string {
	content, err := fs.ReadFile(tree, name)
	require.NoError(t, err)
	return string(content)
}

// brokenLinks returns each relative link whose file or heading does not exist, after the name of its page.
func brokenLinks(t *testing.T, tree fs.FS) []string {
	var broken []string
	for _, page := range pages(t, tree) {
		prose := codeBlock.ReplaceAllString(read(t, tree, page), "")
		prose = codeSpan.ReplaceAllString(prose, "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			target := match[1]
			if !strings.Contains(target, "://") && !resolves(t, tree, page, target) {
				broken = append(broken, fmt.Sprintf("%s: %s", page, target))
			}
		}
	}
	return broken
}

func resolves(t *testing.T, tree fs.FS, page, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if file != "" {
		page = path.Join(path.Dir(page), file)
	}
	if _, err := fs.Stat(tree, page); err != nil {
		return false
	}
	return !hasAnchor || slices.Contains(anchors(read(t, tree, page)), anchor)
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		name := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}
