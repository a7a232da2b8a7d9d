package main

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
)

const (
	listFile = "downloads.json"
	// downloadsAtOnce and syncsAtOnce are spraycan's own numbers.
	downloadsAtOnce, syncsAtOnce = 8, 16
)

// A floor does the least that its job takes, with spraycan's hash, buffers and early flushing.
const (
	floorFetch   = "fetch"     // download, hash and write
	floorBuild   = "build"     // then tar, and sync the tarball
	floorSyncAll = "build-all" // and sync the downloads as well
	floorInstall = "install"   // copy what floorFetch left in the corpus's directory, hash and sync
	floorSpread  = "spread"    // the same on every core, which a stream cannot be read on
)

// floor runs as a process of its own, so that its time is counted as any contestant's.
func floor(job, corpusDir, out string) error {
	data, err := os.ReadFile(filepath.Join(corpusDir, listFile))
	var list []download
	if err := errors.Join(err, json.Unmarshal(data, &list), os.MkdirAll(out, 0o755)); err != nil {
		return err
	}
	if atOnce := map[string]int{floorInstall: 1, floorSpread: runtime.NumCPU()}[job]; atOnce > 0 {
		return errors.Join(copyAll(list, atOnce, filepath.Join(corpusDir, "plain"), out), syncAll(list, out))
	}
	if err := fetchAll(list, out, job == floorSyncAll); err != nil || job == floorFetch {
		return err
	}
	if err := writeTar(list, out); err != nil || job == floorBuild {
		return err
	}
	return syncAll(list, out)
}

func each(list []download, atOnce int, do func(download) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, d := range list {
		group.Go(func() error { return do(d) })
	}
	return group.Wait()
}

func fetchAll(list []download, out string, flush bool) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: downloadsAtOnce}}
	return each(list, downloadsAtOnce, func(d download) error {
		response, err := client.Get(d.URL)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return save(d, response.Body, out, flush)
	})
}

func copyAll(list []download, atOnce int, from, out string) error {
	return each(list, atOnce, func(d download) error {
		file, err := os.Open(filepath.Join(from, d.Digest))
		if err != nil {
			return err
		}
		defer file.Close()
		return save(d, file, out, true)
	})
}

func save(d download, content io.Reader, out string, flush bool) error {
	file, err := os.Create(filepath.Join(out, d.Digest))
	if err != nil {
		return err
	}
	defer file.Close()
	if !flush {
		return store.Copy(file, store.Verify(content, d.Blob))
	}
	defer fileio.StartFlush(file)
	return store.Copy(fileio.Flushing(file), store.Verify(content, d.Blob))
}

// writeTar copies inside the kernel, with copy_file_range.
func writeTar(list []download, dir string) error {
	out, err := os.Create(filepath.Join(dir, "all.tar"))
	if err != nil {
		return err
	}
	defer out.Close()
	for _, d := range list {
		file, err := os.Open(filepath.Join(dir, d.Digest))
		if err != nil {
			return err
		}
		headerErr := tar.NewWriter(out).WriteHeader(&tar.Header{Name: d.Digest, Size: d.Size, Mode: 0o644})
		_, copyErr := io.Copy(out, file)
		_, paddingErr := out.Write(make([]byte, -d.Size&511))
		if err := errors.Join(headerErr, copyErr, paddingErr, file.Close()); err != nil {
			return err
		}
		fileio.StartFlush(out)
	}
	return errors.Join(tar.NewWriter(out).Close(), out.Sync(), fileio.SyncDir(dir))
}

func syncAll(list []download, dir string) error {
	return errors.Join(each(list, syncsAtOnce, func(d download) error {
		file, err := os.Open(filepath.Join(dir, d.Digest))
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	}), fileio.SyncDir(dir))
}
