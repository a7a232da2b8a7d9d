package main

import "fmt"

// For ten times as much, linear time and flat memory may each be over by a quarter.
const linearFactor, flatFactor = 12.5, 1.25

// tenfoldRounds are the fewest whose median leaves out one that went wrong.
const tenfoldRounds = 3

func (b *bench) measureArtifacts() error {
	few, err := b.buildAndInstall("few", b.material.many(b.artifacts/10), b.rounds)
	if err != nil {
		return err
	}
	many, err := b.buildAndInstall("many", b.material.many(b.artifacts), b.rounds)
	if err == nil {
		b.addGrowth(fmt.Sprintf("%d artifacts", b.artifacts), fmt.Sprintf("%d artifacts", b.artifacts/10), many, few)
	}
	return err
}

func (b *bench) measureTenfold() error {
	once, err := b.buildAndInstall("once", b.material.mixed(b.size), b.rounds)
	if err != nil {
		return err
	}
	tenfold, err := b.buildAndInstall("tenfold", b.material.mixed(10*b.size), min(b.rounds, tenfoldRounds))
	if err == nil {
		b.addGrowth("ten times the corpus", "the corpus", tenfold, once)
	}
	return err
}

// trip has the samples of a build and of its install: spraycan's, and then the floor's.
type trip [2][]sample

func (b *bench) buildAndInstall(name string, all contents, rounds int) (trip, error) {
	defer b.remove(name)
	c, err := b.publish(name, all)
	if err != nil {
		return trip{}, err
	}
	built, err := b.race(rounds, b.builder(c), b.floor(floorBuild, c))
	if err != nil {
		return trip{}, err
	}
	installed, err := b.raceInstall(c, rounds)
	return trip{built, installed}, err
}

func (b *bench) addGrowth(name, smallName string, large, small trip) {
	for i, job := range []string{"build", "install"} {
		ours, base := large[i][0], small[i][0]
		b.table.atMost(job+", "+name, ours.time(), smallName+": "+base.time(), ours.seconds/base.seconds, linearFactor)
		b.table.atMost("its memory", megabytes(ours.memory), smallName+": "+megabytes(base.memory), ours.memory/base.memory, flatFactor)
		floor, baseFloor := large[i][1], small[i][1]
		b.table.compare("its floor", "", floor.time()+" against "+baseFloor.time(), floor.seconds/baseFloor.seconds)
	}
}
