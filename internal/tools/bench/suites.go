package main

import (
	"context"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// A suite is one table.
type suite struct {
	name, title string
	pairs       func(context.Context, *bench) ([]pair, error)
}

func suites() []suite {
	const gsymutil = " against llvm-gsymutil-19 --convert"
	return []suite{
		{"struct", "struct" + gsymutil, onCorpus(structPair, "librados", "libpetsc", "libjvm", "ceph-osd", "vmlinux")},
		{"compressed", "struct on compressed debug info" + gsymutil, onCorpus(structPair, "libjvm.z", "ceph-osd.z")},
		{"small", "struct on a 20 KB binary" + gsymutil, smallPairs},
		{"threads", "struct -j2 against our -j1", onCorpus(threadsPair, "libjvm", "ceph-osd")},
		{"others", "struct on further binaries" + gsymutil, onCorpus(structPair, "libc", "ceph-mon", "librbd", "python", "go", "rust")},
		{"library", "package banal analysing every procedure" + gsymutil, libraryPairs},
		{"loops", "loops --func for one function against our struct on the whole binary", loopsPairs},
		{"report", "report against perf report --stdio --no-inline", reportPairs([]string{"jvm.data", "jvm-long.data", "jvm-dwarf.data"}, "--no-inline")},
		{"srcline", "report against perf report --stdio --sort sym,srcline", reportPairs([]string{"jvm.data"}, "--sort", "sym,srcline")},
		{"addr2line", "addr2line -afiC on 100,000 addresses against llvm-addr2line-19", addressPairs(100_000)},
		{"address", "addr2line -afiC on one address against llvm-addr2line-19", addressPairs(1)},
		{"symbols", "symbols against llvm-nm-19 -nSC", onCorpus(symbolsPair, "libjvm", "ceph-osd", "vmlinux")},
		{"v8", "report against node --prof-process", v8Pairs},
		{"cubins", "struct against nvdisasm -bbcfg", cubinPairs},
	}
}

// onCorpus makes a pair for each of the corpus's binaries that is named.
func onCorpus(pairFor func(b *bench, path string) pair, names ...string) func(context.Context, *bench) ([]pair, error) {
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

func reportPairs(recordings []string, perfFlags ...string) func(context.Context, *bench) ([]pair, error) {
	return func(_ context.Context, b *bench) ([]pair, error) {
		var pairs []pair
		for _, name := range recordings {
			data := filepath.Join(b.corpus, "profiles", name)
			pairs = append(pairs, pair{
				name: name,
				ours: []string{b.loopscope, "report", data},
				peer: append([]string{"perf", "report", "--stdio", "-i", data}, perfFlags...),
			})
		}
		return pairs, nil
	}
}

func addressPairs(count int) func(context.Context, *bench) ([]pair, error) {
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
