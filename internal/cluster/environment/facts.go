package environment

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/text"
)

// schemaPrefix is what ansible-core puts before a host's name in the cache, from 2.19 on.
const schemaPrefix = "s1_"

func (e *Environment) oldFactsDir() string { return e.FactsDir() + ".old" }

// HasFacts reports whether the cache has a host's addresses, which kubespray asks of every host
// that a --limit leaves out. A run that fails early leaves other facts without them.
func (e *Environment) HasFacts(host string) bool {
	return e.hasAddresses(host) || e.hasAddresses(schemaPrefix+host)
}

func (e *Environment) hasAddresses(file string) bool {
	facts, _ := os.ReadFile(filepath.Join(e.FactsDir(), file)) // There need be none.
	return bytes.Contains(facts, []byte("ansible_default_ipv"))
}

// RenewFacts runs gather without the cached facts of the stale hosts: a machine may have been replaced
// under its old name, and kubespray prefers a cached address. If it fails, the hosts that it has not
// reached get theirs back, so that a --limit can go around one that is down. The caller holds the lock.
func (e *Environment) RenewFacts(stale func(host string) bool, gather func() error) error {
	if err := e.restoreFacts(); err != nil { // An earlier run may have been killed.
		return err
	}
	isStale := func(file string) bool { return stale(strings.TrimPrefix(file, schemaPrefix)) }
	err := moveFiles(e.FactsDir(), e.oldFactsDir(), isStale)
	if err == nil {
		err = gather()
	}
	if err != nil {
		return errors.Join(err, e.restoreFacts())
	}
	return os.RemoveAll(e.oldFactsDir())
}

func (e *Environment) restoreFacts() error {
	notGathered := func(file string) bool { return !e.hasAddresses(file) }
	if err := moveFiles(e.oldFactsDir(), e.FactsDir(), notGathered); err != nil {
		return err
	}
	return os.RemoveAll(e.oldFactsDir())
}

func moveFiles(from, to string, chosen func(name string) bool) error {
	files, _ := os.ReadDir(from) // There need be none.
	failures := []error{os.MkdirAll(to, 0o770)}
	for _, file := range files {
		if chosen(file.Name()) {
			failures = append(failures, os.Rename(filepath.Join(from, file.Name()), filepath.Join(to, file.Name())))
		}
	}
	return errors.Join(failures...)
}

// maxFacts is the size of the largest file that counts as one host's facts.
const maxFacts = 16 << 20

// factName matches what Ansible caches of any host.
var factName = regexp.MustCompile(`^(_?ansible_|discovered_interpreter|__payload__)`)

// isFacts reports whether a file of an environment is one that Ansible's fact cache has written.
func isFacts(dir *os.Root, name string) bool {
	if parent := filepath.Dir(name); parent != "facts" && parent != "facts.old" {
		return false
	}
	file, err := workdir.OpenRegular(dir, name)
	if err != nil {
		return false
	}
	defer file.Close()
	data, err := text.ReadAll(file, maxFacts)
	if err != nil {
		return false
	}
	var facts map[string]json.RawMessage
	if len(data) > 0 && json.Unmarshal(data, &facts) != nil {
		return false
	}
	return len(facts) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(facts)), factName.MatchString)
}
