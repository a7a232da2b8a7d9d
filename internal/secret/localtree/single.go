package localtree

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/spraycan/spraycan/internal/secret"
)

// Stream is [Screen.File] for a file that travels alone. It searches as much of it as of a file in a tree.
func (s *Screen) Stream(subject Subject, name string, content io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(content, maxSearched))
	if err != nil {
		return err
	}
	if s.Own().isPassword(data) {
		return s.reportAll(subject.file(name), []secret.Finding{{Kind: secret.VaultPassword}})
	}
	_, err = s.File(subject, name, data)
	return err
}

// WholeFile reports a file, or one in an archive, that is a secret as a whole. It is for what is mostly other
// people's work, whose sample passwords are no secrets.
func (s *Screen) WholeFile(subject Subject, name string, data []byte) error {
	if kind := secret.WholeFileKind(name, data); kind != "" {
		return s.reportAll(subject.file(name), []secret.Finding{{Kind: kind}})
	}
	return nil
}

const rebuild = "build it again without that, and supply it inside the gap: from the inventory, or as a Secret"

// Installed reports the secret files of an image or a package.
func (s *Screen) Installed(subject Subject, found secret.Installed) error {
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(found)) {
		source := subject.file(name)
		source.Fix = rebuild
		failures = append(failures, s.reportAll(source, []secret.Finding{{Kind: found[name]}}))
	}
	return errors.Join(failures...)
}

// Settings reports the secrets in an image's variables and build arguments.
func (s *Screen) Settings(subject Subject, found []secret.Finding) error {
	return s.reportAll(secret.Source{ID: string(subject), Name: string(subject), Fix: rebuild}, found)
}

func (s *Screen) reportAll(source secret.Source, found []secret.Finding) error {
	gaps, err := source.Gaps(found)
	s.report(gaps)
	return err
}
