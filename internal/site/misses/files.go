package misses

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	listFile = "misses.json"
	// journalFile has a line for each miss that has changed since listFile was written.
	journalFile = "journal.jsonl"
	maxFileSize = 16 << 20
)

// IsOwnFile reports whether this package writes a file of this name.
func IsOwnFile(name string) bool { return name == listFile || name == journalFile }

// Read returns the misses that are recorded in dir. Even with an error, it returns those that it can read.
func Read(dir string) (*Table, error) {
	// The journal comes first, as a server removes it once it has written the list.
	journal, journalErr := readIfPresent(filepath.Join(dir, journalFile))
	saved, listErr := readList(filepath.Join(dir, listFile))
	table := newTable()
	for _, miss := range saved {
		table.restore(miss)
	}
	for line := range bytes.Lines(journal) {
		var miss Miss
		if json.Unmarshal(line, &miss) == nil { // The last line may be half written.
			table.replay(miss)
		}
	}
	return table, errors.Join(journalErr, listErr)
}

func readList(path string) (saved []Miss, err error) {
	data, err := readIfPresent(path)
	if data == nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &saved); err != nil {
		return saved, fmt.Errorf("%s is damaged: %w; remove it", path, err)
	}
	return saved, nil
}

// readIfPresent returns nil for a file that does not exist.
func readIfPresent(path string) ([]byte, error) {
	data, err := fileio.ReadRegular(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// RemoveCredentials writes the list again if it has credentials, which v0.1.0 recorded under some names.
func RemoveCredentials(dir string) error {
	table, _ := Read(dir) // The site's status reports a list that cannot be read.
	if !table.redacted {
		return nil
	}
	_, err := table.write(dir)
	return err
}

// write replaces the list, removes the journal, and returns the list's size.
func (t *Table) write(dir string) (size int, err error) {
	err = fileio.WriteAtomic(filepath.Join(dir, listFile), 0o644, func(file io.Writer) error {
		out := bufio.NewWriter(file) // Flush reports its errors.
		_ = out.WriteByte('[')
		for i, miss := range t.order {
			if i > 0 {
				_ = out.WriteByte(',')
			}
			n, _ := out.Write(encodeMiss(*miss))
			size += n
		}
		_ = out.WriteByte(']')
		return out.Flush()
	})
	if err != nil {
		return size, err
	}
	return size, os.RemoveAll(filepath.Join(dir, journalFile))
}

// encodeMiss returns one line of JSON.
func encodeMiss(miss Miss) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(miss) // It fails only for a year past 9999.
	return line.Bytes()
}

// FullError says that the list in dir takes no more misses.
func FullError(dir string) error {
	return fmt.Errorf("the list of misses is full; to start a new one, remove %s", filepath.Join(dir, listFile))
}
