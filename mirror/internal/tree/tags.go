package tree

import (
	"context"

	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Tags returns a line for each tag of a repository: its commit, a tab and "refs/tags/<name>".
func Tags(ctx context.Context, client *fetch.Client, url string) ([]byte, error) {
	lines, err := git(ctx, "", "ls-remote", "--tags", "--refs", "--", client.Locate(url))
	return []byte(lines), err
}
