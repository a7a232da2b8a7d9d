package main

import (
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/versions"
)

// nfpm is run, and not imported, to keep its dependencies out of the module.
const nfpm = "github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2"

// releaseDate is the one date that appears in what is released.
func releaseDate() time.Time {
	seconds, _ := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64) // without it, 1970
	return time.Unix(max(seconds, 1), 0).UTC()
}

func release(share, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var binaries []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "spraycan-") {
			binaries = append(binaries, filepath.Join(dir, entry.Name()))
		}
	}
	for _, binary := range binaries {
		if err := releaseTarget(binary, binaries, share, dir); err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(binary), err)
		}
	}
	return writeChecksums(dir)
}

func releaseTarget(binary string, binaries []string, share, dir string) error {
	platform := strings.TrimPrefix(filepath.Base(binary), "spraycan-")
	scratch, err := os.MkdirTemp("", "spraycan-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	name := "spraycan-" + versions.Spraycan + "-" + platform
	tree := filepath.Join(scratch, name)
	if err := stage(tree, binary, binaries, share); err != nil {
		return err
	}
	if err := writeArchive(filepath.Join(dir, name+".tar.gz"), scratch); err != nil {
		return err
	}
	if arch, isLinux := strings.CutPrefix(platform, "linux-"); isLinux {
		return writePackages(dir, tree, arch)
	}
	return nil
}

// stage lays out bin and share. The other Linux binaries go beside spraycan, where a build looks
// for the one that a site of another platform needs.
func stage(tree, binary string, binaries []string, share string) error {
	for _, path := range binaries {
		name := filepath.Base(path)
		if path == binary {
			name = "spraycan"
		} else if !strings.HasPrefix(name, "spraycan-linux-") {
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(tree, "bin", name), content, 0o755); err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(tree, "share"), os.DirFS(share))
}

func writeArchive(path, dir string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(file)
	return errors.Join(fileio.PackTar(compressed, os.DirFS(dir), nil), compressed.Close(), file.Close())
}

func writePackages(dir, tree, arch string) error {
	config, err := filepath.Abs("tools/dist/nfpm.yaml")
	if err != nil {
		return err
	}
	for _, format := range []string{"deb", "rpm"} {
		command := exec.Command("go", "run", nfpm, "package", "--config", config, "--packager", format, "--target", dir)
		command.Dir = tree
		command.Env = append(os.Environ(), "ARCH="+arch, "VERSION="+versions.Spraycan, fmt.Sprint("SOURCE_DATE_EPOCH=", releaseDate().Unix()))
		if out, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("packing the .%s: %w\n%s", format, err, out)
		}
	}
	return nil
}

func writeChecksums(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name())
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o644)
}
