package kubespray

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// Shared is the result of one evaluation, with all the hosts that it stands for.
type Shared[T any] struct {
	Value T
	Hosts []string
	Node  manifests.Node

	reads *ansible.Reads
	err   error
}

// maxCandidates limits the earlier results that a host is compared with, for inventories whose hosts all differ.
const maxCandidates = 100

// Each evaluates something for every host, as every machine that it may be. A host shares
// an earlier result when it has the same groups and agrees on all that was read for that,
// so evaluate must depend on nothing but its target. The error lists every distinct failure.
func Each[T any](c *Cluster, evaluate func(*Target) (T, error)) ([]*Shared[T], error) {
	var results []*Shared[T]
	byMachine := map[*machine][]*Shared[T]{}
	for _, host := range c.play.Hosts {
		for _, m := range c.machines[host] {
			recent := byMachine[m][max(0, len(byMachine[m])-maxCandidates):]
			if at := slices.IndexFunc(recent, func(s *Shared[T]) bool { return s.reads.HoldFor(host) }); at >= 0 {
				recent[at].Hosts = append(recent[at].Hosts, host)
				continue
			}
			target := c.target(host, m)
			result := &Shared[T]{Hosts: []string{host}, Node: m.node, reads: target.Reads()}
			result.Value, result.err = evaluate(target)
			byMachine[m] = append(byMachine[m], result)
			results = append(results, result)
		}
	}
	if err := joinFailures(results); err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	return results, nil
}

// joinFailures reports each failure once, with the hosts that it stops.
func joinFailures[T any](results []*Shared[T]) error {
	var failures []error
	hosts := map[string][]string{}
	for _, result := range results {
		if result.err == nil {
			continue
		}
		message := result.err.Error()
		if hosts[message] == nil {
			failures = append(failures, result.err)
		}
		hosts[message] = append(hosts[message], result.Hosts...)
	}
	for i, err := range failures {
		names := sorted.Set(hosts[err.Error()])
		who := "host " + names[0]
		if len(names) > 1 {
			who += fmt.Sprintf(" and %d more", len(names)-1)
		}
		failures[i] = fmt.Errorf("%s: %w", who, err)
	}
	return errors.Join(failures...)
}
