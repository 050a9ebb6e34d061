package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/record"
)

// The exit codes of a shell that cannot run a command.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

type recordCommand struct {
	record.Options
	events []string
	engine string
	quiet  bool
}

func newRecordCommand() *cobra.Command {
	var r recordCommand
	cmd := &cobra.Command{
		Use:   "record [flags] [--] COMMAND...",
		Short: "Run a program, sample it, and show its hot loops",
		Long: `Run a program, sample it, and show its hot loops.

It needs no root, no frame pointers and no other program. Build with -g for lines and loop names.
The program keeps its streams, signals and exit status. When it ends, a summary goes to stderr.
The recording, with copies of the binaries that ran, goes into ./loopscope-run, or the next
free name after it, where loopscope report finds it.`,
		Example: `  loopscope record ./app input.dat
  loopscope record -o before -F 1000 -- ./app && loopscope report --view top-down before
  loopscope record --pid 4711 --duration 10
  mpiexec -n 64 loopscope record -o run -- ./app`,
		RunE: r.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false) // what follows the program's name is the program's
	flags.StringVarP(&r.Dir, "output", "o", "", "record into `DIR` (default: "+record.DefaultDir+", then "+record.DefaultDir+"-2 and so on)")
	flags.BoolVar(&r.Force, "force", false, "replace a recording that is there")
	flags.IntVarP(&r.Frequency, "freq", "F", record.DefaultFrequency, "take `HZ` samples in each second of a thread's CPU time")
	flags.StringSliceVarP(&r.events, "event", "e", []string{record.CPUTime}, "sample these `EVENTS`, by perf's names; add :u to leave out the kernel, or :uk to name its functions")
	flags.IntVarP(&r.PID, "pid", "p", 0, "attach to the running process `PID`, until it ends or you interrupt")
	flags.Var((*secondsValue)(&r.Delay), "delay", "start sampling after `SECONDS`, or a time such as 1m30s")
	flags.Var((*secondsValue)(&r.Duration), "duration", "stop sampling after `SECONDS`; the program goes on")
	addChoiceFlag(cmd, &r.engine, "engine", "how to sample", string(record.Auto), string(record.Perf), string(record.Ptrace))
	flags.BoolVar(&r.Roofs, "roofs", false, "first measure the caches' and memory's bandwidths, for the roofline plot (0.5 s, 512 MiB)")
	flags.BoolVarP(&r.quiet, "quiet", "q", false, "print no summary")
	return cmd
}

func (r *recordCommand) check(cmd *cobra.Command) (err error) {
	const highestFrequency = 100_000
	switch attaches := cmd.Flags().Changed("pid"); {
	case attaches == (r.Command != nil):
		return errors.New("give a command to run, or --pid")
	case attaches && r.PID <= 0:
		return fmt.Errorf("--pid %d is no process", r.PID)
	case r.Frequency < 1 || r.Frequency > highestFrequency:
		return fmt.Errorf("-F %d: want 1 to %d samples a second", r.Frequency, highestFrequency)
	case len(r.events) == 0:
		return errors.New("-e names no event")
	case r.Dir == "-":
		return errors.New("-o names a directory: standard output is the program's")
	}
	r.Events, err = record.ParseEvents(r.events)
	return err
}

func (r *recordCommand) run(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		r.Command = args
	}
	if err := r.check(cmd); err != nil {
		return usageError{err}
	}
	r.Engine, r.Rank = record.Engine(r.engine), record.RankFrom(os.Getenv)
	r.Say = func(message string) { say(cmd.ErrOrStderr(), message) }
	onBug := objfile.OnPanic
	objfile.OnPanic = nil // the program must outlive a bug of ours
	result, err := record.Run(r.Options)
	objfile.OnPanic = onBug
	if _, ok := errors.AsType[*record.StartError](err); ok {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
			return commandEnded{err, exitNotFound << 8}
		}
		return commandEnded{err, exitNotExecutable << 8}
	} else if err != nil {
		return err
	}
	if err = r.summarize(cmd, result); result.Status != 0 {
		return commandEnded{err, result.Status}
	} else if err != nil { // the exit status is the program's
		r.Say(err.Error())
	}
	return nil
}

// A commandEnded makes us end as the recorded command did. Its cause may be nil.
type commandEnded struct {
	cause  error
	status syscall.WaitStatus
}

func (e commandEnded) Error() string { return fmt.Sprint(e.cause) }

func (e commandEnded) exit() {
	if e.cause != nil {
		say(os.Stderr, e.Error())
	}
	record.ExitAs(e.status)
}

func (r *recordCommand) summarize(cmd *cobra.Command, result record.Result) error {
	const worthTelling = 0.1
	if r.quiet || !r.Rank.Alone() || result.Samples == 0 { // otherwise the report warns of these
		r.sayLosses(result)
	}
	dir := filepath.Dir(result.File)
	switch {
	case r.quiet || r.Rank.Index > 0 || result.File == "":
		return nil
	case !r.Rank.Alone():
		r.Say("when all ranks have ended, see their hot loops with: loopscope report " + shellWord(dir))
		return nil
	case result.Samples == 0:
		r.Say("no samples were taken: the program used too little CPU time. Run it longer, or raise -F")
		return nil
	}
	report := newReportCommand()
	report.SetArgs([]string{"--", result.File})
	report.SetOut(cmd.ErrOrStderr())
	report.SilenceErrors, report.SilenceUsage = true, true
	err := report.ExecuteContext(cmd.Context())
	if result.InKernel >= worthTelling {
		r.Say(fmt.Sprintf("%.0f%% of the CPU time was in the kernel, and is not in this profile: sampling that needs kernel.perf_event_paranoid to be 1 or less, or --engine ptrace", 100*result.InKernel))
	}
	r.Say(fmt.Sprintf("recorded in %s; for more, try: loopscope report --view top-down %s", dir, shellWord(dir)))
	return err
}

func (r *recordCommand) sayLosses(result record.Result) {
	if result.Lost > 0 {
		r.Say(fmt.Sprintf("%s: the kernel lost %s: record with a lower -F, or raise ulimit -l", result.File, text.Count(int(result.Lost), "record")))
	}
	if result.Throttled > 0 {
		r.Say(fmt.Sprintf("%s: the kernel throttled sampling %s: record with a lower -F", result.File, text.Count(int(result.Throttled), "time")))
	}
}

// shellWord spells a path so that a shell takes it as one argument, and no command as a flag.
func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if strings.ContainsFunc(path, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("+-./_", c)
	}) {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}

// defaultProfile returns the newer of ./perf.data and the last recording in a default directory.
func defaultProfile(cmd *cobra.Command) (string, error) {
	const perfData = "perf.data"
	dir, recorded := record.Latest()
	byPerf, err := os.Stat(perfData)
	hasPerf := !errors.Is(err, fs.ErrNotExist)
	switch {
	case dir == "" && !hasPerf:
		return "", errors.New("there is no ./perf.data and no ./" + record.DefaultDir + ": name a profile, or make one with loopscope record PROGRAM")
	case dir == "":
		return perfData, nil
	case err == nil && byPerf.ModTime().After(recorded.ModTime()):
		dir = perfData
	}
	if dir != record.DefaultDir || hasPerf {
		say(cmd.ErrOrStderr(), "reading "+dir+", the newest recording here")
	}
	return dir, nil
}

// A secondsValue is a flag of seconds, or of a time with its unit.
type secondsValue time.Duration

func (v *secondsValue) Type() string { return "string" }

func (v *secondsValue) String() string {
	if *v == 0 {
		return ""
	}
	return time.Duration(*v).String()
}

func (v *secondsValue) Set(spelled string) error {
	if _, err := strconv.ParseFloat(spelled, 64); err == nil {
		spelled += "s"
	}
	d, err := time.ParseDuration(spelled)
	if err != nil || d < 0 {
		return errors.New("want seconds, such as 2.5, or a time such as 1m30s")
	}
	*v = secondsValue(d)
	return nil
}
