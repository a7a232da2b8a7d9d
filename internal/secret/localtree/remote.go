package localtree

import (
	"io/fs"
	"os"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret"
)

// WithoutSigningKey returns what to pack of a clone of a remote repository: all but the files that are
// a signing key. Other secrets are not looked for, as they did not come from this machine.
func (s *Screen) WithoutSigningKey(subject Subject, dir string) (fileio.TarFilter, error) {
	keep := func(files fs.FS, name string, entry fs.DirEntry) bool {
		if !entry.Type().IsRegular() || KindOf(files, name) != secret.SigningKey {
			return true
		}
		s.note(leftOutNote(string(subject), omission{name, secret.SigningKey}))
		return false
	}
	return keep, RefuseSigningKey(subject, dir, keep)
}

// RefuseSigningKey fails if a file that keep accepts holds a signing key. Keep may be nil.
func RefuseSigningKey(subject Subject, dir string, keep fileio.TarFilter) error {
	if keep == nil {
		keep = everything
	}
	files := os.DirFS(dir)
	return eachFile(files, keep, func(name string, entry fs.DirEntry) error {
		if !entry.Type().IsRegular() {
			return nil
		}
		data, err := readHead(files, name, maxSearched)
		if err == nil && secret.HasSigningKey(data) {
			_, err = subject.file(name).Gaps([]secret.Finding{{Kind: secret.SigningKey}})
		}
		return err
	})
}
