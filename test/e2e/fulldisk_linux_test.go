package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/stepper"
)

// smallDisk is a tmpfs in a mount namespace of its own, reached through the process that holds it.
type smallDisk struct {
	t    *testing.T
	root string
}

func (k *upkeep) smallDisk() *smallDisk {
	point := k.t.TempDir()
	pid := holdNamespaces(k.User, `mount -t tmpfs -o size=4m,nr_inodes=160 small "$0"`, point)
	return &smallDisk{k.t, "/proc/" + pid + "/root" + point}
}

// fill takes every block, and if inodes is set every inode too.
func (d *smallDisk) fill(inodes bool) {
	require.NoError(d.t, os.MkdirAll(filepath.Join(d.root, "filler"), 0o755))
	file, err := os.OpenFile(filepath.Join(d.root, "filler", "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	require.NoError(d.t, err)
	defer file.Close()
	_, err = file.Write(make([]byte, 4<<20))
	require.ErrorIs(d.t, err, syscall.ENOSPC)
	for inodes {
		_, err := os.MkdirTemp(filepath.Join(d.root, "filler"), "")
		inodes = err == nil
	}
}

func (d *smallDisk) empty() { require.NoError(d.t, os.RemoveAll(filepath.Join(d.root, "filler"))) }

func TestADiskThatFillsDuringAnInstall(t *testing.T) {
	t.Parallel()
	k := newUpkeep(t)
	disk := k.smallDisk()
	start, dir := k.makeSite(t.TempDir(), k.old), filepath.Join(disk.root, "site")

	k.copySite(start, dir)
	disk.fill(false)
	before := shapeOf(t, dir)
	refused := k.Exec(k.on(dir, installing(k.next)...))
	assert.Equal(t, 1, refused.Code)
	assert.Regexp(t, `prod/2 needs .* which has 0 B free`, refused.Stderr)
	assert.Equal(t, before, shapeOf(t, dir))
	disk.empty()

	for _, b := range []*bundletest.Bundle{k.next, k.delta} {
		k.copySite(start, dir)
		steps, failed := stepper.Run(t, k.on(dir, installing(b)...), never).Steps, 0
		after := shapeOf(t, dir)
		for _, at := range spread(steps, 12) {
			k.copySite(start, dir)
			running := k.watch(dir)
			result := stepper.Run(t, k.on(dir, installing(b)...), func(step int) bool {
				if step == at {
					disk.fill(at%2 == 0)
				}
				return false
			})
			if served := running.requireWhole(); result.Code != 0 {
				failed++
				assert.Equal(t, 1, result.Code, result.Output)
				assert.Regexp(t, "no space left|has 0 B free", result.Output)
				assert.Equal(t, []string{"prod/1"}, served)
				// What the install has left must not stop a prune, however full the disk.
				disk.fill(false)
				k.succeed(dir, "prune")
				running.requireServes(k.old.Manifest)
			}
			disk.empty()
			k.succeed(dir, installing(b)...)
			assert.Equal(t, []string{"prod/1", "prod/2"}, running.requireWhole())
			require.Equal(t, after, shapeOf(t, dir), "step %d", at)
		}
		t.Logf("%d steps; %d installs ran out of space", steps, failed)
		assert.Positive(t, failed)
	}
}

func TestPruneWorksOnAFullDisk(t *testing.T) {
	t.Parallel()
	k := newUpkeep(t)
	disk := k.smallDisk()
	start, dir := k.makeSite(t.TempDir(), k.old, k.next), filepath.Join(disk.root, "site")
	own := blobIn(dir, k.old.Manifest.Files["example.org/only-1"].Digest)
	// prune meets another program that takes each block and inode as soon as it is free.
	prune := func(killAt int) stepper.Result {
		return stepper.Run(t, k.on(dir, "prune"), func(step int) bool {
			disk.fill(true)
			return step == killAt
		})
	}
	k.copySite(start, dir)
	running, whole := k.watch(dir), prune(-1)
	require.Zero(t, whole.Code, whole.Output)
	assert.Equal(t, []string{"prod/2"}, running.requireWhole())
	assert.NoFileExists(t, own)

	for _, at := range spread(whole.Steps, 12) {
		disk.empty()
		k.copySite(start, dir)
		running = k.watch(dir)
		require.Equal(t, -1, prune(at).Code)
		assert.Contains(t, running.requireWhole(), "prod/2")
		disk.fill(true)
		k.succeed(dir, "prune")
		assert.Equal(t, []string{"prod/2"}, running.requireWhole(), "step %d", at)
		assert.NoFileExists(t, own)
	}

	disk.empty()
	k.copySite(start, dir)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "reserve")))
	running = k.watch(dir)
	assert.Contains(t, prune(-1).Output, "reserve is used up; free 1 MiB")
	assert.Equal(t, []string{"prod/1", "prod/2"}, running.requireWhole())
}
