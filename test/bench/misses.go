package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spraycan/spraycan/test/flood"
)

const (
	recordedMisses = 1000
	floodMisses    = 29_000
	stallTime      = 5 * time.Second
	floodWriteGoal = 10e6
)

// measureMisses measures what clients with no login can cost the server.
func (b *bench) measureMisses() error {
	defer b.remove("missed")
	c, err := b.publish("missed", b.material.many(100))
	if err != nil {
		return err
	}
	if _, err := b.build(c, "missed/bundle.tar"); err != nil {
		return err
	}
	stalled, stallErr := b.flood("missed/stalled", func(site flood.Site) error {
		if err := site.Misses(recordedMisses, clients); err != nil {
			return err
		}
		hangUp, err := site.Stall("/", crowd)
		defer hangUp()
		time.Sleep(stallTime)
		return err
	})
	flooded, floodErr := b.flood("missed/flooded", func(site flood.Site) error {
		return site.Misses(floodMisses, crowd)
	})
	if err := errors.Join(stallErr, floodErr); err != nil {
		return err
	}
	b.table.memory(fmt.Sprintf("%d long misses and %d clients that never read the status page", recordedMisses, crowd),
		stalled.memory, serverMemoryLimit)
	b.table.add(fmt.Sprintf("written to disk and log, %d long misses from %d clients", floodMisses, crowd),
		fmt.Sprintf("%.1f MB", flooded.written/1e6), "", "",
		"< "+megabytes(floodWriteGoal), flooded.written < floodWriteGoal)
	return nil
}

// flood serves a new site while load runs.
func (b *bench) flood(dir string, load func(flood.Site) error) (sample, error) {
	if _, err := b.install("missed/bundle.tar", dir); err != nil {
		return sample{}, err
	}
	ca, err := os.ReadFile(b.path(dir, "ca.crt"))
	if err != nil {
		return sample{}, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return b.withServer(b.site(dir), func(address string) (sample, error) {
		return sample{}, load(flood.Site{Address: address, TLS: &tls.Config{RootCAs: roots}})
	})
}
