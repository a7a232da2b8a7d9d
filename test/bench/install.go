package main

import (
	"errors"
	"path/filepath"
)

const (
	installFactor = 1.25
	// decodingFactor is for a mixed install, which also decodes, beside the floor on every core.
	decodingFactor = 1.4
	diskFactor     = 1.05
	mixedInstall   = "install and first pull, mixed corpus"
)

func (b *bench) measureInstall() error {
	dense, err := b.raceInstall(b.dense, b.rounds, b.floor(floorSpread, b.dense))
	if err != nil {
		return err
	}
	defer b.remove("hand.tar")
	if _, err := b.buildByHand(b.mixed, "hand.tar"); err != nil {
		return err
	}
	mixed, err := b.raceInstall(b.mixed, b.rounds,
		contestant{"install mixed: tar + crane + docker-registry", func() (sample, error) { return b.installByHand(b.mixed, "hand.tar") }})
	if err != nil {
		return err
	}
	b.besideFloors("install and first pull, content that does not compress", dense, installFactor)
	ours := mixed[0]
	theirs := mixed[2]
	content := float64(b.mixed.size)
	b.table.compare(mixedInstall, ours.time(), "tar + crane + docker-registry: "+theirs.time(), ours.seconds/theirs.seconds)
	b.table.atMost("the site on disk", megabytes(ours.bytes), "the content: "+megabytes(content), ours.bytes/content, diskFactor)
	b.table.memory("install", max(ours.memory, dense[0].memory), memoryLimit)
	return nil
}

func (b *bench) measureMixedInstall() error {
	samples, err := b.raceInstall(b.mixed, b.rounds, b.floor(floorSpread, b.mixed))
	if err == nil {
		b.besideFloors(mixedInstall, samples, decodingFactor)
	}
	return err
}

// besideFloors adds rows for the samples of spraycan, of the floor, and of the floor on every core.
func (b *bench) besideFloors(name string, samples []sample, spreadFactor float64) {
	ours := samples[0]
	floor := samples[1]
	spread := samples[2]
	b.table.atMost(name, ours.time(), "the floor: "+floor.time(), ours.seconds/floor.seconds, installFactor)
	b.table.atMost(name, ours.time(), "the floor, on every core: "+spread.time(), ours.seconds/spread.seconds, spreadFactor)
}

// raceInstall returns the samples of spraycan, of the floor, and of the others.
func (b *bench) raceInstall(c *corpus, rounds int, others ...contestant) ([]sample, error) {
	bundle, plain := filepath.Join(c.name, "bundle.tar"), filepath.Join(c.name, "plain")
	defer b.remove(bundle, plain)
	_, buildErr := b.build(c, bundle)
	_, fetchErr := b.runFloor(floorFetch, c, plain)
	if err := errors.Join(buildErr, fetchErr); err != nil {
		return nil, err
	}
	return b.race(rounds, append([]contestant{b.installer(c, bundle), b.floor(floorInstall, c)}, others...)...)
}

// installer makes a new site with its CA, starts its server, and has crane pull the first image.
func (b *bench) installer(c *corpus, bundle string) contestant {
	return contestant{"install " + c.name + ": spraycan", func() (sample, error) {
		installing, err := b.install(bundle, "work/site")
		if err != nil {
			return sample{}, err
		}
		serving, err := b.withServer(b.site("work/site"), func(address string) (sample, error) {
			return b.run("env", "SSL_CERT_FILE=work/site/ca.crt", "crane", "pull", "--format=oci", address+"/"+host+"/"+c.image(0), "work/pulled")
		})
		if err == nil {
			installing.bytes, err = b.diskUse("work/site")
		}
		return installing.then(serving), err
	}}
}

func (b *bench) install(bundle, site string, flags ...string) (sample, error) {
	return b.run(append([]string{b.spraycan, "install", bundle, "--site", site, "--pub", "spraycan.pub", "--address", "127.0.0.1:8443", "--no-start"}, flags...)...)
}

// installByHand unpacks what buildByHand made, and pushes its images, all at once, into a new registry.
func (b *bench) installByHand(c *corpus, tarball string) (sample, error) {
	return b.withServer(b.registry("work/registry", ""), func(address string) (sample, error) {
		all := address + "/" + c.name + ":1"
		first, _ := describeImage(c.images[0])
		return b.runAll(
			[]string{"tar", "--blocking-factor=512", "-xf", tarball, "-C", "work"},
			[]string{"crane", "push", "--index", "work/images", all},
			[]string{"rm", "-r", "work/images"},
			[]string{"sync", "--file-system", "work"},
			[]string{"crane", "pull", "--format=oci", all + "@" + first.Digest, "work/pulled"},
		)
	})
}
