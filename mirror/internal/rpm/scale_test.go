package rpm

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/rpmrepo"
)

// distributionSized has 5 versions of each of 8,000 names, with 20 provides, 20 requires and 60 files each.
func distributionSized(b *testing.B) *rpmrepo.Repo {
	random := rand.New(rand.NewPCG(1, 2))
	var all packages
	for n := range 8000 {
		p := rpmrepo.Package{Name: fmt.Sprint("package", n), Source: fmt.Sprint("source", n/4), Requires: list{"/usr/share/package0/file0"}}
		for i := range 60 {
			p.Files = append(p.Files, fmt.Sprintf("/usr/share/%s/file%d", p.Name, i))
		}
		for i := range 18 {
			p.Provides = append(p.Provides, fmt.Sprintf("lib%d.so.1(VERSION_%d)(64bit)", n, i))
			p.Requires = append(p.Requires, fmt.Sprintf("lib%d.so.1(VERSION_%d)(64bit)", random.IntN(n/4+1), i))
		}
		for release := range 5 {
			q := p
			q.Version = fmt.Sprintf("1.%d-%d.el9", n/4, release)
			q.Provides = append(list{p.Name + "(x86-64) = " + q.Version}, p.Provides...)
			q.Requires = append(list{fmt.Sprintf("package%d(x86-64) = %s", n/4*4, q.Version)}, p.Requires...)
			all = append(all, q)
		}
	}
	return rpmrepo.Sketch(b, all)
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkLock(b *testing.B) {
	builder := builderOf(b, distributionSized(b))
	var wanted list
	for n := range 40 {
		wanted = append(wanted, fmt.Sprint("package", n*200))
	}
	var carried int
	before := cpuTime(b)
	for b.Loop() {
		carried = len(builder.lock(wanted...))
	}
	b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(carried), "packages")
	b.ReportMetric(float64(memory.Sys>>20), "peak-MiB")
	require.Less(b, memory.Sys, uint64(500e6))
}
