//go:build linux && (amd64 || arm64)

package record

import (
	"bufio"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// describeMachine appends the features that perf has in its header, and returns the processor's name.
func describeMachine(b *perfdata.Buffer, o Options) (processor string) {
	var names unix.Utsname
	_ = unix.Uname(&names) // it cannot fail
	b.Text(perfdata.FeatureHostname, unix.ByteSliceToString(names.Nodename[:]))
	b.Text(perfdata.FeatureOSRelease, unix.ByteSliceToString(names.Release[:]))
	b.Text(perfdata.FeatureArch, archName)
	b.Clock(unix.CLOCK_MONOTONIC, time.Now(), now())
	command := o.Command
	if command == nil {
		command = strings.Split(strings.TrimRight(readText(procPath(int32(o.PID), "cmdline")), "\x00"), "\x00")
	}
	b.Command(append([]string{"loopscope", "record", "--"}, command...))

	var first []byte // of many processors, each slow to describe
	if f, err := os.Open("/proc/cpuinfo"); err == nil {
		first, _ = io.ReadAll(io.LimitReader(f, 512))
		_ = f.Close() // it was only read
	}
	field := func(name string) string { return fieldOf(string(first), name) }
	if runtime.GOARCH == "amd64" {
		b.Text(perfdata.FeatureCPUID, strings.Join([]string{field("vendor_id"), field("cpu family"), field("model"), field("stepping")}, ","))
	} else {
		b.Text(perfdata.FeatureCPUID, readText("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"))
	}
	return field("model name")
}

// describeClock appends the processor's name with the fastest clock that was seen so far.
func describeClock(b *perfdata.Buffer, p *profile.Processor) {
	const tries, rounds, cyclesPerRound = 4, 25_000, 8
	best := time.Hour
	for range tries {
		start := time.Now()
		runtime.KeepAlive(dependentSteps(rounds, 3, 5))
		best = max(min(best, time.Since(start)), 1)
	}
	p.Hertz = max(p.Hertz, rounds*cyclesPerRound/best.Seconds())
	b.Processor(*p)
}

// dependentSteps takes a cycle for each operation on any processor, since each needs the one before.
//
//go:noinline
func dependentSteps(rounds int, x, y uint64) uint64 {
	for range rounds {
		x = ((((x + y) ^ y + y) ^ y + y) ^ y + y) ^ y
	}
	return x
}

// describeKernel appends where the kernel is, by which a reader finds its symbols, unless that is hidden.
func describeKernel(b *perfdata.Buffer) {
	const anchor, size = "_stext", 256 << 20 // listing all symbols to find the end would take long
	f, err := os.Open("/proc/kallsyms")
	if err != nil {
		return
	}
	defer func() { _ = f.Close() }()
	for lines := bufio.NewScanner(f); lines.Scan(); {
		if words := strings.Fields(lines.Text()); len(words) == 3 && words[2] == anchor {
			start, _ := text.ParseHex(words[0])
			b.Change(&perfdata.Change{
				Kind: perfdata.RecordMmap, Misc: uint16(perfdata.ModeKernel), PID: -1,
				Start: start, End: start + size, Offset: start, Name: profile.KernelPath + anchor,
			})
			return
		}
	}
}
