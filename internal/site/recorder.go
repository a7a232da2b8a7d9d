package site

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	// maxMissSize leaves room for a ref and a path of maxMissRef bytes, as JSON.
	maxMissSize = 2560
	// Lines that add no miss to the table may take this much of a journal, by client and in all.
	clientJournalBudget = 64 << 10
	journalBudget       = 1 << 20
	// missWriteRate is the average in bytes a second that saving the list keeps to.
	missWriteRate = 4 << 10
)

// MissRecorder keeps a server's misses, in bounded memory and with bounded disk writes. A miss that
// the table has room for is appended to the journal at once. So are repeats and replacements, within
// a budget; the rest reach the disk with the whole list, which is saved the less often the larger it is.
type MissRecorder struct {
	site *Site

	mutex    sync.Mutex
	table    *missTable
	bundles  Bundles
	revision int
	// files describes the two files as the recorder left them, to notice another writer.
	files string
	// spent is what each client has used of its budget, and spentInAll their sum.
	spent      map[string]int
	spentInAll int
	unsaved    bool
	nextSave   time.Time
}

// NewMissRecorder continues the site's list. One that is damaged starts again.
func (s *Site) NewMissRecorder() *MissRecorder {
	return &MissRecorder{site: s, spent: map[string]int{}}
}

// SetBundles forgets the misses that these bundles have, now and from now on.
func (r *MissRecorder) SetBundles(bundles Bundles) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.bundles = bundles
	r.revision++
	r.refresh()
	if r.table.dropSatisfied(bundles) {
		r.unsaved = true
	}
}

// Record counts one request, made at its Last.
func (r *MissRecorder) Record(request Miss) error {
	request = request.Redacted()
	if len(request.Ref) > maxMissRef || len(request.Path) > maxMissRef || len(encodeMiss(request)) > maxMissSize {
		return fmt.Errorf("it is longer than %d bytes", maxMissRef)
	}
	// A part of a request would keep all of that request in memory.
	request.Ref = strings.Clone(request.Ref)
	request.Path = strings.Clone(request.Path)
	request.Of = strings.Clone(request.Of)

	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.bundles.satisfy(request) {
		return nil
	}
	r.refresh()
	miss, result := r.table.count(request)
	if result == refused {
		return r.site.errMissesFull()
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
func (r *MissRecorder) Revision() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.refresh()
	return r.revision
}

// List returns the misses, the latest last.
func (r *MissRecorder) List() []Miss {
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
func (r *MissRecorder) SaveIfDue() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if time.Now().Before(r.nextSave) {
		return nil
	}
	return r.save()
}

// Save saves the list if it has changed.
func (r *MissRecorder) Save() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.save()
}

func (r *MissRecorder) save() error {
	if !r.unsaved {
		return nil
	}
	r.refresh()
	size, err := r.site.writeMisses(r.table)
	r.files = r.describeFiles()
	r.nextSave = time.Now().Add(time.Duration(size+r.spentInAll) * time.Second / missWriteRate)
	if err != nil {
		return err
	}
	r.unsaved = false
	r.spentInAll = 0
	clear(r.spent)
	return nil
}

func (r *MissRecorder) spend(client string, size int) bool {
	if r.spent[client]+size > clientJournalBudget || r.spentInAll+size > journalBudget {
		return false
	}
	r.spent[client] += size
	r.spentInAll += size
	return true
}

// refresh reads the files if someone else has changed or removed them.
func (r *MissRecorder) refresh() {
	files := r.describeFiles()
	if r.table != nil && files == r.files {
		return
	}
	var err error
	r.files = files
	r.revision++
	r.table, err = r.site.readMisses()
	r.table.dropSatisfied(r.bundles)
	// A journal that was left behind may end in half a line, or belong to another user.
	_, journalErr := os.Lstat(r.site.path(journalFile))
	if err != nil || r.table.redacted || journalErr == nil {
		r.unsaved = true
	}
}

func (r *MissRecorder) describeFiles() (description string) {
	for _, name := range []string{missesFile, journalFile} {
		if info, err := os.Lstat(r.site.path(name)); err == nil {
			description += fmt.Sprintln(name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return description
}

func (r *MissRecorder) appendToJournal(line []byte) error {
	path := r.site.path(journalFile)
	file, err := openRegular(path, os.O_WRONLY|os.O_APPEND)
	if errors.Is(err, fs.ErrNotExist) {
		return fileio.WriteFileAtomic(path, line, 0o644)
	} else if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}

// writeMisses replaces the list, removes the journal, and returns the list's size.
func (s *Site) writeMisses(table *missTable) (size int, err error) {
	err = fileio.WriteAtomic(s.path(missesFile), 0o644, func(file io.Writer) error {
		out := bufio.NewWriter(file) // Flush reports its errors.
		_ = out.WriteByte('[')
		for i, miss := range table.order {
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
	return size, os.RemoveAll(s.path(journalFile))
}

// encodeMiss returns one line of JSON.
func encodeMiss(miss Miss) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(miss) // It fails only for a year past 9999.
	return line.Bytes()
}

func (s *Site) errMissesFull() error {
	return fmt.Errorf("the list of misses is full; to start a new one, remove %s", s.path(missesFile))
}
