package localtree

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// testData matches the files that a collection or a role is tested with. Their passwords are samples.
var testData = regexp.MustCompile(`(^|/)(tests|molecule)/`)

// Pin compares a selection with the tree that a lock pins. v0.1.0 took more files than travel now.
type Pin struct {
	// Differs is set if the pinned tree has other files than the selection.
	Differs bool
	// Leaks is set if the pinned tree has a secret that the spec does not waive. The pin cannot stay then.
	Leaks bool
	// Waived are the other secrets in it.
	Waived gap.List
	// Note tells the user what differs. It is empty if nothing does.
	Note string
}

// ComparePin searches the files that a lock pins, which are those that a filter accepts.
func (s *Selection) ComparePin(pinned fileio.TarFilter, subject Subject, policy manifests.Policy) (Pin, error) {
	var pin Pin
	var names, further []string
	leak := ""
	err := eachFile(s.files, pinned, func(name string, entry fs.DirEntry) error {
		names = append(names, name)
		if _, isCarried := s.carried[name]; !isCarried {
			further = append(further, name)
		}
		found, err := s.searchPinned(name, entry)
		gaps, signingKey := subject.file(name).Gaps(found)
		unwaived := policy.Unwaived(gaps)
		switch {
		case signingKey == nil && len(unwaived) == 0:
			pin.Waived.Add(gaps...)
		case leak == "":
			leak = leakNote(subject.file(name), unwaived)
		}
		return err
	})
	slices.Sort(names)
	pin.Differs = !slices.Equal(names, s.names())
	pin.Leaks = leak != ""
	switch {
	case pin.Differs && pin.Leaks:
		pin.Note = leak
	case len(further) > 0:
		pin.Note = fmt.Sprintf("%s: these files still travel, as the lock pins them, until `spraycan refresh`: %s",
			subject, listOf(further))
	}
	return pin, err
}

func leakNote(file secret.Source, unwaived gap.List) string {
	note := "the lock pins " + text.Printable(file.Name) + ", which holds a secret; `spraycan lock` leaves it out. " +
		"If a bundle was built from this lock, change that secret"
	if len(unwaived) > 0 {
		note += "\n  if it is no secret, keep the lock, and add under waive in the spec:"
	}
	for _, g := range unwaived {
		note += "\n    " + g.WaiverLine()
	}
	return note
}

// searchPinned returns the secrets of a pinned file, but for the samples that tests and manuals have.
func (s *Selection) searchPinned(name string, entry fs.DirEntry) ([]secret.Finding, error) {
	found, isCarried := s.carried[name]
	if isCarried || !entry.Type().IsRegular() {
		return found, nil
	}
	data, err := readHead(s.files, name, maxSearched)
	isTest := !s.rules.Scripted && testData.MatchString(name)
	isSample := func(f secret.Finding) bool {
		// The spec's own inventories were never packed.
		return f.Kind == secret.Inventory || isTest && f.Kind != secret.SigningKey && f.Kind != secret.VaultPassword
	}
	return slices.DeleteFunc(s.search(name, data), isSample), err
}

// PinnedCommit reports as gaps the secrets in what a lock pins of a local git repository, unpacked in dir.
func (s *Screen) PinnedCommit(subject Subject, dir string) error {
	selection := &Selection{files: os.DirFS(dir), rules: Rules{Own: s.Own()}}
	return eachFile(selection.files, everything, func(name string, entry fs.DirEntry) error {
		found, err := selection.searchPinned(name, entry)
		if err != nil {
			return err
		}
		file := subject.file(name)
		file.Fix = "take it out of the repository, and run `spraycan refresh`"
		gaps, err := file.Gaps(found)
		s.report(gaps)
		return err
	})
}

// eachFile visits the files and links that [fileio.PackTar] would take with a filter.
func eachFile(files fs.FS, keep fileio.TarFilter, visit func(name string, entry fs.DirEntry) error) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.Name() == ".git" || !keep(files, name, entry):
			return skip(entry)
		case entry.IsDir():
			return nil
		}
		return visit(name, entry)
	})
}
