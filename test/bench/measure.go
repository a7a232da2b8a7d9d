package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// sample is what one run of a contestant took.
type sample struct {
	seconds, cpu float64
	// memory is the peak resident set, and bytes what was written or sent.
	memory, bytes float64
	// written is what a server wrote to its disk and its log.
	written float64
}

// then adds a step that followed.
func (s sample) then(next sample) sample {
	return sample{
		seconds: s.seconds + next.seconds, cpu: s.cpu + next.cpu, memory: max(s.memory, next.memory),
		bytes: s.bytes + next.bytes, written: s.written + next.written,
	}
}

// contestant writes below "work", which is empty when it starts.
type contestant struct {
	name string
	run  func() (sample, error)
}

// race runs the contestants in turn, with another one first in each round. It returns the median
// of each figure, but the highest memory.
func (b *bench) race(rounds int, contestants ...contestant) ([]sample, error) {
	samples := make([][]sample, len(contestants))
	for round := range rounds {
		for turn := range contestants {
			i := (round + turn) % len(contestants)
			s, err := b.runWarm(contestants[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contestants[i].name, err)
			}
			log.Printf("%-44s %6.2f s, CPU %6.2f s, %4.0f MB resident, %6.0f MB", contestants[i].name, s.seconds, s.cpu, s.memory/1e6, s.bytes/1e6)
			samples[i] = append(samples[i], s)
		}
	}
	results := make([]sample, len(contestants))
	for i, all := range samples {
		var seconds, cpu, memory, bytes []float64
		for _, s := range all {
			seconds, cpu, memory, bytes = append(seconds, s.seconds), append(cpu, s.cpu), append(memory, s.memory), append(bytes, s.bytes)
		}
		results[i] = sample{seconds: median(seconds), cpu: median(cpu), memory: slices.Max(memory), bytes: median(bytes)}
	}
	return results, nil
}

// runWarm times the second of two runs. So every contestant finds its input in the page cache, and
// the machine's memory as it left it itself, whoever went before.
func (b *bench) runWarm(c contestant) (sample, error) {
	warmUp, err := b.runAfresh(c)
	if err != nil {
		return sample{}, err
	}
	b.upstream.link.Store(b.link)
	defer b.upstream.link.Store(nil)
	s, err := b.runAfresh(c)
	s.memory = max(s.memory, warmUp.memory)
	return s, err
}

func (b *bench) runAfresh(c contestant) (sample, error) {
	if err := os.MkdirAll(b.path("work"), 0o755); err != nil {
		return sample{}, err
	}
	defer b.remove("work")
	syscall.Sync() // No run pays for the writes or deletions of the one before.
	return c.run()
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// command runs in the run's directory. Its proxy is a closed port, so it reaches only loopback.
func (b *bench) command(argv ...string) *exec.Cmd {
	command := exec.CommandContext(b.ctx, argv[0], argv[1:]...)
	command.Dir = b.dir
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir,
		"http_proxy=http://127.0.0.1:1", "https_proxy=http://127.0.0.1:1", "no_proxy=127.0.0.1",
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

func (b *bench) output(argv ...string) (string, error) {
	out, err := b.command(argv...).CombinedOutput()
	if err != nil {
		return "", failure(argv, err, out)
	}
	return string(out), nil
}

func failure(argv []string, err error, out []byte) error {
	return fmt.Errorf("%.200s: %w\n%s", strings.Join(argv, " "), err, out[max(0, len(out)-2000):])
}

// run measures a program. GNU time asks the kernel for its memory, as that of a direct child
// would start from this process's own.
func (b *bench) run(argv ...string) (sample, error) {
	log, err := os.Create(b.path("output"))
	if err != nil {
		return sample{}, err
	}
	defer log.Close()
	command := b.command(append([]string{"time", "--format=%M", "--output=memory"}, argv...)...)
	command.Stdout, command.Stderr = log, log
	start := time.Now()
	if err := command.Run(); err != nil {
		out, _ := os.ReadFile(log.Name())
		return sample{}, failure(argv, err, out)
	}
	s := sample{seconds: time.Since(start).Seconds(), cpu: cpuOf(command)}
	kibibytes, err := os.ReadFile(b.path("memory"))
	if err == nil {
		s.memory, err = strconv.ParseFloat(strings.TrimSpace(string(kibibytes)), 64)
	}
	s.memory *= 1024
	return s, err
}

// runAll measures programs, one after another.
func (b *bench) runAll(steps ...[]string) (total sample, err error) {
	for _, argv := range steps {
		s, err := b.run(argv...)
		if err != nil {
			return total, err
		}
		total = total.then(s)
	}
	return total, nil
}

func cpuOf(ended *exec.Cmd) float64 {
	return (ended.ProcessState.UserTime() + ended.ProcessState.SystemTime()).Seconds()
}

func (b *bench) fileSize(name string) (float64, error) {
	info, err := os.Stat(b.path(name))
	if err != nil {
		return 0, err
	}
	return float64(info.Size()), nil
}

func (b *bench) diskUse(name string) (bytes float64, err error) {
	out, err := b.output("du", "--summarize", "--block-size=1", name)
	if err == nil {
		_, err = fmt.Sscan(out, &bytes)
	}
	return bytes, err
}
