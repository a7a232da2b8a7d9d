package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spraycan/spraycan/manifests"
)

const (
	buildFactor = 1.15
	memoryLimit = 150e6
	denseBuild  = "build, content that does not compress"
	strictFloor = "the floor, syncing only its tarball: "
)

func (b *bench) measureBuild() error {
	dense, err := b.race(b.rounds, b.builder(b.dense), b.floor(floorSyncAll, b.dense))
	if err != nil {
		return err
	}
	ours, floor := dense[0], dense[1]
	b.table.atMost(denseBuild, ours.time(), "the floor: "+floor.time(), ours.seconds/floor.seconds, buildFactor)

	mixed, err := b.raceScript("build, mixed corpus")
	if err != nil {
		return err
	}
	ours, theirs := mixed[0], mixed[1]
	b.table.less("its tarball", megabytes(ours.bytes), "crane + curl + tar: "+megabytes(theirs.bytes), ours.bytes/theirs.bytes)
	b.table.memory("build", max(ours.memory, dense[0].memory), memoryLimit)
	return nil
}

// measureThreeBuilds makes one comparison three times, as the target must not depend on a lucky run.
func (b *bench) measureThreeBuilds() error {
	for run := 1; run <= 3; run++ {
		samples, err := b.race(b.rounds, b.builder(b.dense), b.floor(floorSyncAll, b.dense), b.floor(floorBuild, b.dense))
		if err != nil {
			return err
		}
		ours := samples[0]
		floor := samples[1]
		strict := samples[2]
		name := fmt.Sprintf("%s, run %d", denseBuild, run)
		b.table.atMost(name, ours.time(), "the floor: "+floor.time(), ours.seconds/floor.seconds, buildFactor)
		b.table.atMost(name, ours.time(), strictFloor+strict.time(), ours.seconds/strict.seconds, buildFactor)
	}
	return nil
}

func (b *bench) measureLink() error {
	b.link = &link{bitsPerSecond: gigabit}
	defer func() { b.link = nil }()
	samples, err := b.raceScript("build, mixed corpus, at 1 Gbit/s")
	if err != nil {
		return err
	}
	ours := samples[0]
	transfer := float64(b.mixed.size) * 8 / gigabit
	b.table.compare("the same", ours.time(), fmt.Sprintf("the link alone: %.2f s", transfer), ours.seconds/transfer)
	return nil
}

// raceScript adds a row for a mixed build, and returns the samples of spraycan and of the script.
func (b *bench) raceScript(name string) ([]sample, error) {
	byHand := func() (sample, error) { return b.buildByHand(b.mixed, "work/all.tar") }
	samples, err := b.race(b.rounds, b.builder(b.mixed), contestant{"build mixed: crane + curl + tar", byHand})
	if err != nil {
		return nil, err
	}
	ours := samples[0]
	theirs := samples[1]
	b.table.less(name, ours.time(), "crane + curl + tar: "+theirs.time(), ours.seconds/theirs.seconds)
	return samples, nil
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
