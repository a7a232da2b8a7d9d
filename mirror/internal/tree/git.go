package tree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Chooser returns what to pack of a directory. A nil filter accepts all.
type Chooser func(dir string) (fileio.TarFilter, error)

// Commit is a packed commit of a repository.
type Commit struct {
	ID   string
	Blob manifests.Blob
}

// FromGit packs a tag, branch or commit, or the default branch for "".
// It runs the user's git, which brings their SSH keys and credential helpers.
func FromGit(ctx context.Context, client *fetch.Client, url, revision string, choose Chooser) (Commit, error) {
	revision = cmp.Or(revision, "HEAD")
	if strings.HasPrefix(revision, "-") {
		return Commit{}, fault.Usage.Errorf("%q is not a git revision", revision)
	}
	dir, err := scratch(client.Cache)
	if err != nil {
		return Commit{}, err
	}
	defer os.RemoveAll(dir)
	name := secret.WithoutCredentials(url) + " at " + revision
	client.Log.Printf("cloning %s", name)
	id, err := checkout(ctx, dir, client.Locate(url), revision)
	if err != nil {
		return Commit{}, fmt.Errorf("%s: %w", name, err)
	}
	keep, err := choose(dir)
	if err != nil {
		return Commit{}, err
	}
	blob, err := FromDir(client.Cache, dir, keep)
	return Commit{ID: id, Blob: blob}, err
}

func checkout(ctx context.Context, dir, remote, revision string) (commit string, err error) {
	if _, err := git(ctx, dir, "init", "--quiet"); err != nil {
		return "", err
	}
	target, err := fetchRevision(ctx, dir, remote, revision)
	if err != nil {
		return "", err
	}
	commit, err = git(ctx, dir, "rev-parse", "--verify", "--quiet", target+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("no such tag, branch or commit: %w", fetch.ErrNotFound)
	}
	_, err = git(ctx, dir, "-c", "core.autocrlf=false", "checkout", "--quiet", "--force", commit)
	return commit, err
}

// fetchRevision fetches as little as the server allows, and returns the revision's name in dir.
func fetchRevision(ctx context.Context, dir, remote, revision string) (string, error) {
	// A plain file server has no shallow fetches.
	for _, command := range [][]string{{"fetch", "--depth=1"}, {"fetch"}} {
		if _, err := git(ctx, dir, append(command, "--quiet", "--", remote, revision)...); err == nil {
			return "FETCH_HEAD", nil
		}
	}
	// No server takes an abbreviated commit.
	_, err := git(ctx, dir, "fetch", "--quiet", "--update-head-ok", "--", remote,
		"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
	return revision, err
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir = dir
	// Inside a git hook these would point at the user's own repository.
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	command.Env = append(command.Env, "GIT_TERMINAL_PROMPT=0")
	if ca := os.Getenv("SSL_CERT_FILE"); ca != "" {
		command.Env = append(command.Env, "GIT_SSL_CAINFO="+ca)
	}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git: %w: %s", err, secret.WithoutCredentials(strings.TrimSpace(stderr.String())))
	}
	return strings.TrimSpace(string(out)), nil
}
