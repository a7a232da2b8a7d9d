// Package etcd takes snapshots of a cluster's etcd, and restores them. A snapshot is the file that
// `etcdctl snapshot save` writes. It holds every Secret, so only its owner can ever read it.
package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spraycan/spraycan/internal/fault"
)

// The objects that say which cluster a snapshot is of.
const (
	namespaceKey = "/registry/namespaces/kube-system"
	caKey        = "/registry/configmaps/kube-system/kube-root-ca.crt"
	versionKey   = "/registry/configmaps/kube-system/kubeadm-config"
)

// Kubernetes stores an object as protobuf or JSON, and either has these as plain text.
var (
	uidPattern     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	versionPattern = regexp.MustCompile(`kubernetesVersion: (v\d+\.\d+\.\d+)`)
)

// Snapshot is a file whose checksum holds.
type Snapshot struct {
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Revision int64  `json:"revision"`
	// Cluster is the UID of the namespace kube-system, which never changes.
	Cluster    string `json:"cluster,omitempty"`
	Kubernetes string `json:"kubernetes,omitempty"`

	// ca is the ConfigMap with the cluster's CA, which may be encrypted.
	ca []byte
}

// Open checks a snapshot, and reads what it is of. A damaged one gives a [fault.Mismatch].
func Open(ctx context.Context, path string) (*Snapshot, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	if !info.Mode().IsRegular() {
		return nil, fault.Usage.Errorf("%s is not a file; name a snapshot of `spraycan etcd backup`", path)
	}
	s := &Snapshot{Path: path, Size: info.Size()}
	if err := s.verify(ctx); err != nil {
		return nil, err
	}
	if err := s.readDatabase(ctx); err != nil {
		return nil, errors.Join(ctx.Err(), fault.Mismatch.Errorf("%s is no snapshot of etcd: %w", path, err))
	}
	return s, nil
}

// verify checks the SHA-256 that etcd appends to its database, whose size is a multiple of a sector.
func (s *Snapshot) verify(ctx context.Context) error {
	const sector, chunk = 512, 64 << 20
	file, err := os.Open(s.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if s.Size < sector || s.Size%sector != sha256.Size {
		return fault.Mismatch.Errorf("%s does not end in a snapshot's checksum: it is cut, compressed, "+
			"or not from `spraycan etcd backup` or `etcdctl snapshot save`", s.Path)
	}
	hash := sha256.New()
	for left := s.Size - sha256.Size; left > 0; left -= chunk {
		_, err := io.CopyN(hash, file, min(left, chunk))
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	stated := make([]byte, sha256.Size)
	if _, err := io.ReadFull(file, stated); err != nil {
		return err
	}
	if !bytes.Equal(stated, hash.Sum(nil)) {
		return fault.Mismatch.Errorf("%s is damaged: its content does not match its checksum", s.Path)
	}
	return nil
}

func (s *Snapshot) readDatabase(ctx context.Context) (err error) {
	// etcd may have saved a database that was damaged already, and bbolt trusts the pages that it maps.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its database is damaged: %v", cause)
		}
	}()
	db, err := bbolt.Open(s.Path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer db.Close()
	latest := map[string][]byte{namespaceKey: nil, caKey: nil, versionKey: nil}
	err = db.View(func(tx *bbolt.Tx) error {
		changes := tx.Bucket([]byte("key"))
		if changes == nil {
			return errors.New("its database has no keys")
		}
		// Each change lies under its revision, so the last one of a key is its value.
		return changes.ForEach(func(revision, change []byte) error {
			s.Revision = int64(binary.BigEndian.Uint64(revision))
			key, value := keyAndValue(change)
			if _, wanted := latest[string(key)]; wanted {
				latest[string(key)] = bytes.Clone(value)
			}
			return ctx.Err()
		})
	})
	s.Cluster = string(uidPattern.Find(latest[namespaceKey]))
	s.ca = latest[caKey]
	if match := versionPattern.FindSubmatch(latest[versionKey]); match != nil {
		s.Kubernetes = string(match[1])
	}
	return err
}

// keyAndValue reads etcd's message KeyValue. That of a deletion has no value.
func keyAndValue(message []byte) (key, value []byte) {
	const keyField, valueField = 1, 5
	for len(message) > 0 {
		number, _, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil, nil
		}
		content := message[protowire.SizeTag(number):length]
		switch number {
		case keyField:
			key, _ = protowire.ConsumeBytes(content)
		case valueField:
			value, _ = protowire.ConsumeBytes(content)
		}
		message = message[length:]
	}
	return key, value
}
