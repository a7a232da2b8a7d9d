package pypi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const uvVersion = "0.11.12"

// pinnedUV returns the release of uv for a triple. The checksums are those in astral-sh/setup-uv.
func pinnedUV(triple string) download {
	sum := map[string]string{
		"aarch64-apple-darwin":       "bb7c6ef869ec00cd1452f4884acf23d00b153c356ba9197ae99a1bc1ceadb7f3",
		"x86_64-apple-darwin":        "32fb217e6181384bf6534b31adcc66cd552eff98643c4bb35832be8552486912",
		"aarch64-unknown-linux-musl": "b70e87f15f12d750d218042c4ed36e41de0757eab249d332ee2e242e4174b5d5",
		"x86_64-unknown-linux-musl":  "591a7557f5ba7e51565f338dd4c50cebc12820ec2ebb8403a4304685f8d53ab9",
	}[triple]
	url := "https://github.com/astral-sh/uv/releases/download/" + uvVersion + "/uv-" + triple + ".tar.gz"
	return download{url, "sha256:" + sum, uvVersion}
}

// builderTriple names this machine. The libc counts on Linux only.
func builderTriple(libc string) string {
	if runtime.GOOS == "darwin" {
		return platform.Machine(runtime.GOARCH) + "-apple-darwin"
	}
	return platform.Machine(runtime.GOARCH) + "-unknown-linux-" + libc
}

// uv is the program, and an interpreter for it. It insists on having one, though none of what it
// learns from it bears on the result.
type uv struct{ program, python string }

// tooOld matches the versions before 0.7, not all of which write pylock.toml.
var tooOld = regexp.MustCompile(`^uv 0\.[0-6]\.`)

func findUV(ctx context.Context, client *fetch.Client, pinned download) (*uv, error) {
	u := &uv{program: "uv"}
	if version, err := u.run(ctx, isolated(), "", "--version"); err != nil || tooOld.MatchString(version) {
		u.program, err = unpack(ctx, client, pinned, "uv-"+builderTriple("musl")+"/uv")
		if err != nil {
			return nil, fmt.Errorf("no uv 0.7 or later is on PATH, and downloading one failed: %w", err)
		}
	}
	var err error
	find := []string{"python", "find", "--no-config", "--no-project", "--no-cache", "--offline", ">=3.8"}
	u.python, err = u.run(ctx, isolated(), "", find...)
	if err == nil {
		return u, nil
	}
	python, err := findStandalone(ctx, client, defaultMinor, builderTriple("gnu"))
	if err == nil {
		u.python, err = unpack(ctx, client, python, "python/bin/python3")
	}
	if err != nil {
		return nil, fmt.Errorf("uv needs any Python 3.8 or later on this machine, and downloading one failed: %w", err)
	}
	return u, nil
}

// unpack keeps a download's content in the cache, and returns the path of a program in it.
func unpack(ctx context.Context, client *fetch.Client, from download, program string) (string, error) {
	dir, err := filepath.Abs(filepath.Join(client.Cache.Dir(), "tools", strings.TrimPrefix(from.checksum, "sha256:")))
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, program), fileio.ExtractTarOnce(dir, func(use func(io.Reader) error) error {
		blob, err := client.File(ctx, from.url, from.checksum)
		if err != nil {
			return err
		}
		return client.Cache.Read(blob, use)
	})
}

// isolated is the environment without what would steer uv, or send it past the relay.
func isolated() []string {
	return append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasPrefix(name, "UV_") || strings.HasSuffix(name, "_PROXY")
	}), "NO_PROXY=*", "UV_HTTP_TIMEOUT=86400") // the relay answers only once it has a whole wheel
}

func (u *uv) run(ctx context.Context, env []string, input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, u.program, args...)
	command.Env = slices.Concat(env, []string{"UV_PYTHON_DOWNLOADS=never", "NO_COLOR=1", "UV_NO_WRAP=1"})
	command.Stdin = strings.NewReader(input)
	command.Stderr = &stderr
	out, err := command.Output()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil && stderr.Len() > 0 {
		err = errors.New(secret.WithoutCredentials(strings.Join(strings.Fields(stderr.String()), " ")))
	}
	return strings.TrimSpace(string(out)), err
}

func (u *uv) compile(ctx context.Context, env []string, input string, args ...string) (string, error) {
	compile := []string{"pip", "compile", "-", "--quiet", "--no-header", "--no-cache", "--python", u.python}
	return u.run(ctx, env, input, append(compile, args...)...)
}

// indexes returns those that uv would search, by its defaults, variables and configuration files.
func (u *uv) indexes(ctx context.Context) ([]string, error) {
	out, err := u.compile(ctx, os.Environ(), "", "--offline", "--emit-index-url")
	var indexes []string
	for _, option := range []string{"--extra-index-url ", "--index-url "} {
		for line := range strings.SplitSeq(out, "\n") {
			if index, ok := strings.CutPrefix(line, option); ok {
				indexes = append(indexes, index)
			}
		}
	}
	if len(indexes) == 0 {
		return nil, errors.Join(errors.New("uv names no index; set controller.index"), err)
	}
	return indexes, nil
}

// resolve returns a pylock.toml for a version of Python on the target's platform.
func (u *uv) resolve(
	ctx context.Context, index string, t target, python string, requirements ...requirement,
) (string, error) {
	var input strings.Builder
	for _, r := range requirements {
		fmt.Fprintln(&input, r.forUV)
	}
	site := fmt.Sprintf("%s-manylinux_2_%d", platform.Machine(t.arch), glibcMinor)
	return u.compile(ctx, isolated(), input.String(),
		"--no-config", "--format", "pylock.toml", "--only-binary", ":all:",
		"--default-index", index, "--python-version", python, "--python-platform", site)
}
