package mirror

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/license"
)

// ReadLicenses sets the licenses that some cached artifacts of a lock state.
func (m *Mirror) ReadLicenses(ctx context.Context, lock *manifests.Lock, artifacts []*manifests.Artifact) error {
	artifacts = slices.DeleteFunc(artifacts, func(a *manifests.Artifact) bool { return !license.IsStatedIn(a.Kind) })
	statements := make([]license.Statement, len(artifacts))
	err := fetch.Each(ctx, artifacts, func(i int, artifact *manifests.Artifact) (err error) {
		statements[i], err = m.readLicense(ctx, *artifact)
		return err
	})
	for i, artifact := range artifacts {
		artifact.Licenses = statements[i].Licenses
	}
	for i, artifact := range artifacts {
		if statements[i].SameAs == "" {
			continue
		}
		for other := range lock.All(artifact.Kind) {
			if other.Name == statements[i].SameAs && other.Set == artifact.Set {
				artifact.Licenses = other.Licenses
			}
		}
	}
	return err
}

// readLicense keeps each statement in the cache, as a package must be unpacked for it.
func (m *Mirror) readLicense(ctx context.Context, artifact manifests.Artifact) (license.Statement, error) {
	cache := m.client.Cache
	key := "license " + artifact.Digest
	var statement license.Statement
	if note, known := cache.Recall(key); known {
		data, err := cache.ReadAll(note)
		if err != nil {
			return statement, err
		}
		err = json.Unmarshal(data, &statement)
		return statement, err
	}
	file, err := cache.Open(artifact.Digest)
	if err != nil {
		return statement, err
	}
	defer file.Close()
	statement = license.Read(ctx, artifact, io.NewSectionReader(file, 0, artifact.Size))
	// Neither an interruption nor a damaged copy may pass for an artifact that states none.
	if ctx.Err() != nil {
		return statement, ctx.Err()
	}
	if err := cache.Read(artifact.Blob, func(io.Reader) error { return nil }); err != nil {
		return statement, err
	}
	data, _ := json.Marshal(statement) // strings always encode
	note, err := cache.PutBytes(data)
	if err != nil {
		return statement, err
	}
	return statement, cache.Remember(key, note)
}
