package main

import (
	"context"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// A suite is one table.
type suite struct {
	name, title string
	pairs       pairMaker
	target      target // zero for none
}

type pairMaker func(context.Context, *bench) ([]pair, error)

func suites() []suite {
	const gsymutil = " against llvm-gsymutil-19 --convert"
	large, further := []string{"librados", "libpetsc", "libjvm", "ceph-osd", "vmlinux"}, []string{"ceph-mon", "librbd", "python"}
	return []suite{
		{"struct-0.1", "struct on large binaries against 0.1.0", againstBaseline(onCorpus(structPair, large...)), target{speed: 2, memory: 1}},
		{"others-0.1", "struct on further binaries against 0.1.0", againstBaseline(onCorpus(structPair, further...)), target{speed: 2, memory: 1}},
		{"hpcstruct", "struct against hpcstruct", hpcstructPairs, target{speed: 100}},
		{"compressed-0.1", "struct on compressed debug info against 0.1.0", againstBaseline(onCorpus(structPair, "libjvm.z")), target{speed: 1.5}},
		{"reading-0.1", "loops on a structure file against 0.1.0", againstBaseline(readingPairs), target{speed: 3}},
		{"start-0.1", "addr2line on one address of a 20 KB binary against 0.1.0", againstBaseline(startPairs), target{speed: 3}},
		{"small-0.1", "struct on a 20 KB binary against 0.1.0", againstBaseline(smallPairs), target{speed: 3}},
		{"struct", "struct" + gsymutil, onCorpus(structPair, large...), target{}},
		{"compressed", "struct on compressed debug info" + gsymutil, onCorpus(structPair, "libjvm.z", "ceph-osd.z"), target{}},
		{"small", "struct on a 20 KB binary" + gsymutil, smallPairs, target{}},
		{"threads", "struct -j2 against our -j1", onCorpus(threadsPair, "libjvm", "ceph-osd"), target{}},
		{"others", "struct on further binaries" + gsymutil, onCorpus(structPair, "libc", "ceph-mon", "librbd", "python", "go", "rust"), target{}},
		{"library", "package banal analysing every procedure" + gsymutil, libraryPairs, target{}},
		{"loops", "loops --func for one function against our struct on the whole binary", loopsPairs, target{}},
		{"report", "report with frame pointers against perf report --stdio --no-inline", reportPairs([]string{"jvm.data", "openmp.data"}, "--no-inline"), target{speed: 5, memory: 1}},
		{"report-dwarf", "report with stack dumps against the same", reportPairs([]string{"jvm-dwarf.data", "openmp-dwarf.data"}, "--no-inline"), target{speed: 4, memory: 1}},
		{"report-long", "report on a recording ten times as long against the same", reportPairs([]string{"jvm-long.data"}, "--no-inline"), target{}},
		{"record", "what record costs, beside perf record", recordOverheads, target{}},
		{"diagnosis", "report's summary and JSON, which diagnose loops, against its list of loops and CSV, which do not", diagnosisPairs, target{}},
		{"srcline", "report against perf report --stdio --sort sym,srcline", reportPairs([]string{"jvm.data"}, "--sort", "sym,srcline"), target{}},
		{"prof-jvm", "prof on the JVM against hpcstruct and hpcprof", profPairs((*bench).measuredJVM), target{speed: 200}},
		{"prof-small", "prof on a small OpenMP program against hpcstruct and hpcprof", profPairs((*bench).measuredHeat), target{speed: 100}},
		{"prof-many", "prof on 10,000 profiles against hpcprof", manyProfilesPairs, target{speed: 3, memory: 1}},
		{"prof-more", "prof on 100,000 profiles against prof on 10,000", moreProfilesPairs, target{speed: 0.1}},
		{"addr2line", "addr2line -afiC on 100,000 addresses against llvm-addr2line-19", addressPairs(100_000), target{speed: 12}},
		{"address", "addr2line -afiC on one address against llvm-addr2line-19", addressPairs(1), target{}},
		{"page-0.1", "writing the explorer against 0.1.0", againstBaseline(pagePairs), target{}},
		{"symbols", "symbols against llvm-nm-19 -nSC", onCorpus(symbolsPair, "libjvm", "ceph-osd", "vmlinux"), target{}},
		{"v8", "report against node --prof-process", v8Pairs, target{}},
		{"cubins", "struct against nvdisasm -bbcfg", cubinPairs, target{}},
	}
}

// onCorpus makes a pair for each of the corpus's binaries that is named.
func onCorpus(pairFor func(b *bench, path string) pair, names ...string) pairMaker {
	return func(_ context.Context, b *bench) ([]pair, error) {
		var pairs []pair
		for _, name := range names {
			p := pairFor(b, filepath.Join(b.corpus, "real", name))
			p.name = name
			pairs = append(pairs, p)
		}
		return pairs, nil
	}
}

// againstBaseline gives each pair, for its peer, release 0.1.0 with our own arguments.
func againstBaseline(makePairs pairMaker) pairMaker {
	return func(ctx context.Context, b *bench) ([]pair, error) {
		if err := b.needBaseline(ctx); err != nil {
			return nil, err
		}
		pairs, err := makePairs(ctx, b)
		for i, p := range pairs {
			pairs[i].peer = append([]string{b.baseline}, p.ours[1:]...)
		}
		return pairs, err
	}
}

// hpcstructPairs leaves out libpetsc, on which hpcstruct aborts, and vmlinux, which takes it too long.
func hpcstructPairs(ctx context.Context, b *bench) ([]pair, error) {
	if b.hpcstruct == "" {
		return nil, nil
	}
	return onCorpus(func(b *bench, path string) pair {
		return pair{ours: b.structCommand("2", path), peer: []string{b.hpcstruct, "--nocache", "-j", "2", "-o", b.output(), path}}
	}, "libc", "librados", "libjvm", "ceph-osd")(ctx, b)
}

func (b *bench) structCommand(jobs, path string) []string {
	return []string{b.loopscope, "struct", "-j", jobs, "-o", b.output(), path}
}

func structPair(b *bench, path string) pair {
	return pair{
		name: filepath.Base(path),
		ours: b.structCommand("2", path),
		peer: []string{"llvm-gsymutil-19", "--convert", path, "--num-threads=2", "--quiet", "-o", b.output()},
	}
}

func smallPairs(_ context.Context, b *bench) ([]pair, error) {
	return []pair{structPair(b, "testdata/heat/heat")}, nil
}

func startPairs(_ context.Context, b *bench) ([]pair, error) {
	return []pair{{name: "heat", ours: []string{b.loopscope, "addr2line", "-afiC", "-e", "testdata/heat/heat", "0x1400"}}}, nil
}

func readingPairs(ctx context.Context, b *bench) ([]pair, error) {
	file := filepath.Join(b.scratch, "libjvm.hpcstruct")
	if _, err := b.measure(ctx, []string{b.loopscope, "struct", "-o", file, filepath.Join(b.corpus, "real", "libjvm")}, ""); err != nil {
		return nil, err
	}
	return []pair{{name: filepath.Base(file), ours: []string{b.loopscope, "loops", file}}}, nil
}

func threadsPair(b *bench, path string) pair {
	return pair{ours: b.structCommand("2", path), peer: b.structCommand("1", path)}
}

func libraryPairs(ctx context.Context, b *bench) ([]pair, error) {
	client, err := b.build(ctx, "./internal/tools/bench/client")
	if err != nil {
		return nil, err
	}
	return onCorpus(func(b *bench, path string) pair {
		return pair{ours: []string{client, path}, peer: structPair(b, path).peer}
	}, "librados", "libjvm", "ceph-osd")(ctx, b)
}

func loopsPairs(ctx context.Context, b *bench) ([]pair, error) {
	return onCorpus(func(b *bench, path string) pair {
		return pair{ours: []string{b.loopscope, "loops", "--func", "OSD::init", path}, peer: b.structCommand("2", path)}
	}, "ceph-osd")(ctx, b)
}

func reportPairs(recordings []string, perfFlags ...string) pairMaker {
	return func(_ context.Context, b *bench) ([]pair, error) {
		var pairs []pair
		for _, name := range recordings {
			data := filepath.Join(b.corpus, "profiles", name)
			if _, err := os.Stat(data); err != nil && strings.HasPrefix(name, "openmp") { // of an application that the user supplies
				continue
			}
			pairs = append(pairs, pair{
				name: name,
				ours: []string{b.loopscope, "report", data},
				peer: append([]string{"perf", "report", "--stdio", "-i", data}, perfFlags...),
			})
		}
		return pairs, nil
	}
}

func addressPairs(count int) pairMaker {
	return func(_ context.Context, b *bench) ([]pair, error) {
		var pairs []pair
		for _, name := range []string{"libjvm", "ceph-osd", "vmlinux"} {
			path, list := filepath.Join(b.corpus, "real", name), filepath.Join(b.scratch, name+".addresses")
			if err := writeAddresses(list, path, count); err != nil {
				return nil, err
			}
			pairs = append(pairs, pair{
				name:  name,
				ours:  []string{b.loopscope, "addr2line", "-afiC", "-e", path},
				peer:  []string{"llvm-addr2line-19", "-afiC", "-e", path},
				stdin: list,
			})
		}
		return pairs, nil
	}
}

// writeAddresses lists seeded random addresses of a binary's .text.
func writeAddresses(list, binary string, count int) error {
	f, err := elf.Open(binary)
	if err != nil {
		return err
	}
	defer f.Close()
	text := f.Section(".text")
	if text == nil || text.Size == 0 {
		return fmt.Errorf("%s has no .text", binary)
	}
	random := rand.New(rand.NewPCG(1, 1))
	var lines []byte
	for range count {
		lines = fmt.Appendf(lines, "%#x\n", text.Addr+random.Uint64N(text.Size))
	}
	return os.WriteFile(list, lines, 0o600)
}

func symbolsPair(b *bench, path string) pair {
	return pair{ours: []string{b.loopscope, "symbols", path}, peer: []string{"llvm-nm-19", "-nSC", "--defined-only", path}}
}

func v8Pairs(_ context.Context, b *bench) ([]pair, error) {
	log := filepath.Join(b.corpus, "inputs", "v8.log")
	return []pair{{name: "v8.log", ours: []string{b.loopscope, "report", log}, peer: []string{"node", "--prof-process", log}}}, nil
}

func cubinPairs(_ context.Context, b *bench) ([]pair, error) {
	cubin := filepath.Join(b.corpus, "inputs", "many.cubin")
	return []pair{{name: "many.cubin", ours: b.structCommand("2", cubin), peer: []string{"nvdisasm", "-bbcfg", cubin}}}, nil
}

func diagnosisPairs(_ context.Context, b *bench) (pairs []pair, err error) {
	for _, name := range []string{"jvm.data", "openmp.data"} {
		data := filepath.Join(b.corpus, "profiles", name)
		if _, err := os.Stat(data); err != nil && name != "jvm.data" { // of an application that the user supplies
			continue
		}
		report := func(flag string) []string { return []string{b.loopscope, "report", flag, data} }
		pairs = append(pairs, pair{name: name + ", text", ours: report("--view=summary"), peer: report("--view=loops")},
			pair{name: name + ", JSON", ours: report("--format=json"), peer: report("--format=csv")})
	}
	return pairs, nil
}
