//go:build linux && (amd64 || arm64)

package record

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// A forbiddenError names what keeps this user from perf events.
type forbiddenError struct{ obstacle string }

func (e *forbiddenError) Error() string { return "perf events are not allowed: " + e.obstacle }

// explain says why an event cannot be opened. The one for news comes first, and asks for the least.
func (e *perfEvents) explain(err error, event int) error {
	paranoid, _ := readNumber("/proc/sys/kernel/perf_event_paranoid")
	refused := errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)
	switch {
	case errors.Is(err, unix.EMFILE):
		return errors.New("perf events need a file for each CPU, event and attached thread: raise ulimit -n")
	case event < 0 && paranoid > 2 && errors.Is(err, unix.EACCES): // a seccomp filter gives EPERM
		return &forbiddenError{fmt.Sprintf("kernel.perf_event_paranoid is %d, and must be 2 or less", paranoid)}
	case event < 0 && refused && e.attached != nil && unix.Access(procPath(int32(e.PID), "exe"), unix.F_OK) != nil:
		return fmt.Errorf("process %d is another user's, or may not be examined", e.PID)
	case event < 0:
		return &forbiddenError{fmt.Sprintf("perf_event_open gives %q%s", err, filterHint())}
	case refused && e.Events[event].kernel:
		return fmt.Errorf("%s is counted in the kernel, which needs kernel.perf_event_paranoid to be 1 or less; it is %d", e.Events[event], paranoid)
	case slices.ContainsFunc([]error{unix.ENOENT, unix.EOPNOTSUPP, unix.ENODEV, unix.EINVAL}, func(e error) bool { return errors.Is(err, e) }):
		return fmt.Errorf("this machine cannot sample %s; virtual machines often have no hardware counters, and the default, %s, needs none", e.Events[event].name, CPUTime)
	}
	return fmt.Errorf("cannot sample %s: %w", e.Events[event], err)
}

// filterHint names the usual cause of a refused system call.
func filterHint() string {
	if mode := fieldOf(readText("/proc/self/status"), "Seccomp"); mode != "" && mode != "0" {
		return " under this process's seccomp filter, as a container sets one"
	}
	return ", by the kernel's configuration or a security module"
}

// explain says why a process cannot be traced.
func (t *tracer) explain(err error) error {
	obstacle := fmt.Sprintf("it gives %q%s", err, filterHint())
	traced := "/proc/self/status"
	if t.target.attached() {
		traced = procPath(int32(t.target.pid), "status")
	}
	if scope, _ := readNumber("/proc/sys/kernel/yama/ptrace_scope"); scope > 1 || scope == 1 && t.target.attached() {
		obstacle = fmt.Sprintf("kernel.yama.ptrace_scope is %d", scope)
	} else if other := fieldOf(readText(traced), "TracerPid"); other != "0" && other != "" {
		obstacle = "process " + other + " is tracing already"
	} else if t.target.attached() && unix.Access(procPath(int32(t.target.pid), "exe"), unix.F_OK) != nil {
		obstacle = "the process is another user's, or may not be examined"
	}
	if err = errors.New("ptrace is not allowed: " + obstacle); t.forbidden != nil {
		return errors.Join(t.forbidden, err)
	}
	return err
}
