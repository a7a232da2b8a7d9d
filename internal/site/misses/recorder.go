package misses

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	// maxLineSize leaves room for a ref and a path of maxRef bytes, as JSON.
	maxLineSize = 2560
	// Lines that add no miss to the table may take this much of a journal, by client and in all.
	clientJournalBudget = 64 << 10
	journalBudget       = 1 << 20
	// writeRate is the average in bytes a second that saving the list keeps to.
	writeRate = 4 << 10
)

// Recorder keeps a server's misses, in bounded memory and with bounded disk writes. A miss that
// the table has room for is appended to the journal at once. So are repeats and replacements, within
// a budget; the rest reach the disk with the whole list, which is saved the less often the larger it is.
type Recorder struct {
	dir string

	mutex     sync.Mutex
	table     *Table
	satisfied Satisfied
	revision  int
	// files describes the two files as the recorder left them, to notice another writer.
	files string
	// spent is what each client has used of its budget, and spentInAll their sum.
	spent      map[string]int
	spentInAll int
	unsaved    bool
	nextSave   time.Time
}

// NewRecorder continues the list in dir. One that is damaged starts again.
func NewRecorder(dir string) *Recorder {
	return &Recorder{dir: dir, satisfied: func(Miss) bool { return false }, spent: map[string]int{}}
}

// Forget drops the misses that are satisfied, now and from now on.
func (r *Recorder) Forget(satisfied Satisfied) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.satisfied = satisfied
	r.revision++
	r.refresh()
	if r.table.dropSatisfied(satisfied) {
		r.unsaved = true
	}
}

// Record counts one request, made at its Last.
func (r *Recorder) Record(request Miss) error {
	request = request.Redacted()
	if len(request.Ref) > maxRef || len(request.Path) > maxRef || len(encodeMiss(request)) > maxLineSize {
		return fmt.Errorf("it is longer than %d bytes", maxRef)
	}
	// A part of a request would keep all of that request in memory.
	request.Ref = strings.Clone(request.Ref)
	request.Path = strings.Clone(request.Path)
	request.Of = strings.Clone(request.Of)

	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.satisfied(request) {
		return nil
	}
	r.refresh()
	miss, result := r.table.count(request)
	if result == refused {
		return FullError(r.dir)
	}
	r.unsaved = true
	r.revision++
	line := encodeMiss(miss)
	if result == updated && !r.spend(miss.Client, len(line)) {
		return nil
	}
	err := r.appendToJournal(line)
	r.files = r.describeFiles()
	return err
}

// Revision changes whenever the result of List may.
func (r *Recorder) Revision() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.refresh()
	return r.revision
}

// List returns the misses, the latest last.
func (r *Recorder) List() []Miss {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.refresh()
	misses := make([]Miss, len(r.table.order))
	for i, miss := range r.table.order {
		misses[i] = *miss
	}
	return misses
}

// SaveIfDue saves the list if it has changed, and the last save is long enough ago.
func (r *Recorder) SaveIfDue() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if time.Now().Before(r.nextSave) {
		return nil
	}
	return r.save()
}

// Save saves the list if it has changed.
func (r *Recorder) Save() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.save()
}

func (r *Recorder) save() error {
	if !r.unsaved {
		return nil
	}
	r.refresh()
	size, err := r.table.write(r.dir)
	r.files = r.describeFiles()
	r.nextSave = time.Now().Add(time.Duration(size+r.spentInAll) * time.Second / writeRate)
	if err != nil {
		return err
	}
	r.unsaved = false
	r.spentInAll = 0
	clear(r.spent)
	return nil
}

func (r *Recorder) spend(client string, size int) bool {
	if r.spent[client]+size > clientJournalBudget || r.spentInAll+size > journalBudget {
		return false
	}
	r.spent[client] += size
	r.spentInAll += size
	return true
}

// refresh reads the files if someone else has changed or removed them.
func (r *Recorder) refresh() {
	files := r.describeFiles()
	if r.table != nil && files == r.files {
		return
	}
	var err error
	r.files = files
	r.revision++
	r.table, err = Read(r.dir)
	r.table.dropSatisfied(r.satisfied)
	// A journal that was left behind may end in half a line, or belong to another user.
	_, journalErr := os.Lstat(filepath.Join(r.dir, journalFile))
	if err != nil || r.table.redacted || journalErr == nil {
		r.unsaved = true
	}
}

func (r *Recorder) describeFiles() (description string) {
	for _, name := range []string{listFile, journalFile} {
		if info, err := os.Lstat(filepath.Join(r.dir, name)); err == nil {
			description += fmt.Sprintln(name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return description
}

func (r *Recorder) appendToJournal(line []byte) error {
	path := filepath.Join(r.dir, journalFile)
	file, err := fileio.OpenRegular(path, os.O_WRONLY|os.O_APPEND)
	if errors.Is(err, fs.ErrNotExist) {
		return fileio.WriteFileAtomic(path, line, 0o644)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}
