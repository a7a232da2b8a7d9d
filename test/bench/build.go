package main

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/spraycan/spraycan/manifests"
)

const (
	floorFactor = 1.25
	memoryLimit = 150e6
)

func (b *bench) measureBuild() error {
	dense, err := b.race(b.rounds, b.builder(b.dense), b.floor(floorSyncAll, b.dense), b.floor(floorBuild, b.dense))
	if err != nil {
		return err
	}
	ours, name := dense[0], "build, content that does not compress"
	b.table.atMost(name, ours.time(), "the floor: "+dense[1].time(), ours.seconds/dense[1].seconds, floorFactor)
	b.table.atMost(name, ours.time(), "the floor, syncing only its tarball: "+dense[2].time(), ours.seconds/dense[2].seconds, floorFactor)

	mixed, err := b.race(b.rounds, b.builder(b.mixed),
		contestant{"build mixed: crane + curl + tar", func() (sample, error) { return b.buildByHand(b.mixed, "work/all.tar") }})
	if err != nil {
		return err
	}
	ours, theirs := mixed[0], mixed[1]
	b.table.less("build, mixed corpus", ours.time(), "crane + curl + tar: "+theirs.time(), ours.seconds/theirs.seconds)
	b.table.less("its tarball", megabytes(ours.bytes), "crane + curl + tar: "+megabytes(theirs.bytes), ours.bytes/theirs.bytes)
	b.table.memory("build", max(ours.memory, dense[0].memory), memoryLimit)
	return nil
}

func (b *bench) builder(c *corpus) contestant {
	return contestant{"build " + c.name + ": spraycan", func() (sample, error) { return b.build(c, "work/bundle.tar") }}
}

// build starts with no lock and no cache.
func (b *bench) build(c *corpus, output string) (sample, error) {
	defer b.remove("work/cache", filepath.Join(c.name, "spraycan.lock"))
	s, err := b.run(b.spraycan, "build", "-f", filepath.Join(c.name, manifests.SpecFile), "--cache", "work/cache", "--key", "spraycan.key", "-o", output)
	if err == nil {
		s.bytes, err = b.fileSize(output)
	}
	return s, err
}

func (b *bench) floor(job string, c *corpus) contestant {
	return contestant{job + " " + c.name + ": the floor", func() (sample, error) { return b.runFloor(job, c, "work") }}
}

func (b *bench) runFloor(job string, c *corpus, out string) (sample, error) {
	self, err := os.Executable()
	if err != nil {
		return sample{}, err
	}
	return b.run(self, "floor", job, c.name, out)
}

// buildByHand is a well-made script: one crane for all images, one curl for all files, and large blocks.
func (b *bench) buildByHand(c *corpus, output string) (sample, error) {
	defer b.remove("work/hand")
	crane := []string{"crane", "pull", "--format=oci"}
	for i := range c.images {
		crane = append(crane, b.upstream.address()+"/"+c.image(i))
	}
	curl := []string{"curl", "--fail", "--silent", "--show-error", "--parallel", "--parallel-max", strconv.Itoa(downloadsAtOnce),
		"--create-dirs", "--output-dir", "work/hand/files", "--remote-name-all"}
	for i := range c.files {
		curl = append(curl, b.upstream.URL+"/"+c.filePath(i))
	}
	s, err := b.runAll(append(crane, "work/hand/images"), curl,
		[]string{"tar", "--blocking-factor=512", "-cf", output, "-C", "work/hand", "."}, []string{"sync", output})
	if err == nil {
		s.bytes, err = b.fileSize(output)
	}
	return s, err
}
