// Command loopscope recovers source structure from optimized binaries:
// procedures, inlined calls, loop nests and statement ranges.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/base/version"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitGate    = 3   // only for --fail-if
	exitBug     = 70  // EX_SOFTWARE of sysexits.h
	exitSignal  = 128 // plus the signal's number, as shells report it
)

// commandByProgram gives the command that runs when a link of that name starts us.
var commandByProgram = map[string]string{"hpcstruct": "struct", "hpcprof": "prof", "hpcprof-mpi": "prof", "addr2line": "addr2line"}

func main() {
	args := os.Args[1:]
	if command, ok := commandByProgram[filepath.Base(os.Args[0])]; ok {
		args = append([]string{command}, args...)
	}
	objfile.OnPanic = exitOnBug
	os.Exit(run(untilSignal(), args))
}

// exitOnBug ends the run, since a result that went on past a bug could be wrong in any way.
func exitOnBug(bug *objfile.PanicError) {
	output.Abandon()
	say(os.Stderr, bug.Error())
	say(os.Stderr, "this is a bug in loopscope "+version.String()+", not in the input; please report it with this stack:")
	_, _ = os.Stderr.Write(bug.Stack) // there is nowhere else to report to
	os.Exit(exitBug)
}

var commands = map[string]func() *cobra.Command{
	"addr2line": newAddr2lineCommand,
	"loops":     newLoopsCommand,
	"prof":      newProfCommand,
	"record":    newRecordCommand,
	"report":    newReportCommand,
	"struct":    newStructCommand,
	"symbolize": newSymbolizeCommand,
	"symbols":   newSymbolsCommand,
}

// newRootCommand makes one command if only names it, and else all. Their flags would take a twentieth of a short run.
func newRootCommand(only string) *cobra.Command {
	root := &cobra.Command{
		Use:   "loopscope",
		Short: "Find a program's hot loops, and say why they are slow",
		Example: `  loopscope record ./app              # runs it, and says which loops the time went to
  loopscope report --view diagnosis   # says why they are slow, and what to try
  loopscope prof MEASUREMENTS         # writes HPCToolkit's database
  loopscope loops ./app               # prints its loop nests, with no run`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().BoolP("version", "V", false, "print the version") // cobra would take -v, which is --verbose
	for name, newCommand := range commands {
		if name == only || commands[only] == nil {
			cmd := newCommand()
			cmd.SetUsageFunc(printUsage)
			root.AddCommand(cmd)
		}
	}
	if commands[only] == nil {
		root.AddCommand(releaseCommands()...)
	}
	return root
}

func run(ctx context.Context, args []string) int {
	var first string
	if len(args) > 0 {
		first = args[0]
	}
	root := newRootCommand(first)
	if first == "addr2line" {
		var err error
		if args, err = expandOptionFiles(args); err != nil {
			say(root.ErrOrStderr(), err.Error())
			return exitFailure
		}
	}
	root.SetArgs(args)
	parsed := false
	profiles := addProfileFlags(root)
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		parsed = true
		return errors.Join(checkOutputFlag(cmd, args), profiles.start())
	}
	command, err := root.ExecuteContextC(ctx)
	err = errors.Join(err, profiles.stop())
	if err == nil {
		return 0
	}
	if ended, ok := errors.AsType[commandEnded](err); ok {
		ended.exit()
	}
	if stop, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		return exitSignal + int(stop.signal)
	}
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			say(root.ErrOrStderr(), line)
		}
	}
	if errors.Is(err, errGateFailed) {
		return exitGate
	}
	if _, ok := errors.AsType[usageError](err); ok || !parsed {
		say(root.ErrOrStderr(), fmt.Sprintf("see '%s --help'", command.CommandPath()))
		return exitUsage
	}
	return exitFailure
}

// A usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

// say prints one message. It may quote names from a binary, so it is made printable.
func say(stderr io.Writer, message string) {
	_, _ = fmt.Fprintf(stderr, "loopscope: %s\n", text.Printable(message)) // there is nowhere else to report to
}

func sayAll(cmd *cobra.Command, messages []string) {
	for _, message := range messages {
		say(cmd.ErrOrStderr(), message)
	}
}

type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return i.signal.String() }

// graceTime lets work notice a signal; a command that is blocked on a read never would.
const graceTime = 500 * time.Millisecond

// untilSignal returns a context that ends when the user or the batch system stops the run.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(signals, sig)
		}
	}
	go func() {
		stop := interruption{(<-signals).(syscall.Signal)}
		cancel(stop)
		time.Sleep(graceTime)
		output.Abandon()
		os.Exit(exitSignal + int(stop.signal))
	}()
	return ctx
}
