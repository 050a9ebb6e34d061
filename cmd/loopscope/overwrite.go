package main

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile/merge"
	"github.com/loopscope/loopscope/internal/profile/perf"
	"github.com/loopscope/loopscope/internal/profile/pprof"
	"github.com/loopscope/loopscope/internal/profile/v8"
	"github.com/loopscope/loopscope/internal/view/stacks"
	"github.com/loopscope/loopscope/structxml"
)

// A fileKind is a kind of file that -o may name by mistake, in the words of a message.
type fileKind string

const (
	binaryFile    fileKind = "a binary"
	perfRecording fileKind = "a recording"
	otherProfile  fileKind = "a profile"
	measuredFile  fileKind = "part of a measurement directory"
	databaseFile  fileKind = "part of a database"
	structureFile fileKind = "a structure file"
	sourceFile    fileKind = "a source file"
)

// writerOf names the one command that may replace a kind of file.
func writerOf(kind fileKind) string {
	return map[fileKind]string{structureFile: "struct", perfRecording: "record"}[kind]
}

// checkOutputFlag runs before every command, and refuses a slip in -o before any work is done.
func checkOutputFlag(cmd *cobra.Command, args []string) error {
	if flag := cmd.Flags().Lookup("output"); flag != nil {
		return checkOutput(cmd, flag.Value.String(), args)
	}
	return nil
}

// checkOutput guards the arguments, and the kinds of file that cannot be made again from this
// command's inputs. Package output guards every other file that the command turns out to read.
func checkOutput(cmd *cobra.Command, path string, args []string) error {
	old, err := os.Stat(path)
	if output.IsStdout(path) || err != nil || !old.Mode().IsRegular() {
		return nil //nolint:nilerr // writing reports any trouble
	}
	for _, arg := range args {
		if in, err := os.Stat(arg); err == nil && os.SameFile(in, old) {
			return fmt.Errorf("%s: the output would replace the input", path)
		}
	}
	if kind := kindOfFile(path); kind != "" && writerOf(kind) != cmd.Name() {
		return fmt.Errorf("%s: the output would replace %s; remove it first if you mean that", path, kind)
	}
	return output.Check(path)
}

// kindOfFile returns "" for anything else, such as an earlier report.
func kindOfFile(path string) fileKind {
	file, err := os.Open(path) // not as an input, which would forbid replacing it
	if err != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // it was only read
	head, _ := io.ReadAll(io.NewSectionReader(file, 0, 16<<10))
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	switch {
	case len(head) == 0:
		return ""
	case bytes.HasPrefix(head, []byte(elf.ELFMAG)), bytes.HasPrefix(head, []byte("!<arch>\n")), symtab.IsMachOOrPE(head):
		return binaryFile
	case perf.Is(head):
		return perfRecording
	case hpcrun.IsMeasurement(head), merge.IsPart(head), v8.Is(firstLine):
		return otherProfile
	case database.IsPart(head):
		return databaseFile
	case structxml.Sniff(head):
		return structureFile
	case pprof.Is(head) && stacks.IsMeasuredPprof(file):
		return otherProfile
	case hpcrun.IsSavedWithProfiles(path):
		return measuredFile
	case source.IsSourceName(path):
		return sourceFile
	}
	return ""
}
