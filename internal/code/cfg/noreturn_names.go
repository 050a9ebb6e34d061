package cfg

import (
	"slices"
	"strings"
)

// verdictByName judges a callee by its link name alone.
func verdictByName(callee Callee) verdict {
	name, _, _ := strings.Cut(callee.Name, "@")
	name = strings.TrimPrefix(name, "__GI_") // glibc's internal aliases
	switch {
	case name == "error", name == "error_at_line":
		return exitsOnStatus
	case isExit(name), isStandardThrow(name), isGoPanic(name), isRustPanic(name):
		return neverReturns
	case callee.Local: // a program may use the remaining names for anything; its code tells
	case isLibraryExit(name):
		return neverReturns
	case containsAny(name, "assert_fail", "fatal", "Fatal", "panic", "throw_exception", "6Kokkos4Impl10host_abort", "throw_runtime_exception"):
		return likelyNeverReturns
	}
	return undecided
}

func isExit(name string) bool {
	switch name {
	case // C and POSIX
		"abort", "exit", "_exit", "_Exit", "quick_exit", "thrd_exit", "pthread_exit", "__pthread_unwind_next",
		"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "__libc_longjmp", "__libc_siglongjmp", "__longjmp",
		"__assert", "__assert_fail", "__assert_perror_fail", "__assert_func", "__assert_rtn",
		"__stack_chk_fail", "__stack_chk_fail_local", "__chk_fail", "__fortify_fail", "__libc_fatal", "__libc_start_main",
		// C++ and unwinding
		"__cxa_throw", "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_call_unexpected", "__cxa_call_terminate",
		"__cxa_pure_virtual", "__cxa_deleted_virtual", "__cxa_throw_bad_array_new_length", "__clang_call_terminate",
		"_Unwind_Resume", "_ZSt9terminatev", "_ZSt10unexpectedv",
		// gfortran and flang
		"_gfortran_abort", "_gfortran_exit_i4", "_gfortran_exit_i8", "_gfortran_os_error", "_gfortran_os_error_at",
		"_gfortran_runtime_error", "_gfortran_runtime_error_at", "_gfortran_internal_error",
		"_gfortran_stop_string", "_gfortran_stop_numeric", "_gfortran_error_stop_string", "_gfortran_error_stop_numeric",
		"_FortranAStopStatement", "_FortranAStopStatementText", "_FortranAFailImageStatement", "_FortranAExit",
		"_FortranAAbort", "_FortranAReportFatalUserError",
		// sanitizers
		"__ubsan_handle_builtin_unreachable", "__ubsan_handle_missing_return":
		return true
	}
	return strings.HasPrefix(name, "__asan_report_") && !strings.HasSuffix(name, "_noabort") ||
		strings.HasPrefix(name, "__ubsan_handle_") && strings.HasSuffix(name, "_abort")
}

// isLibraryExit knows BSD's error functions, and those that Linux exports to its modules.
func isLibraryExit(name string) bool {
	switch name {
	case "err", "errx", "errc", "verr", "verrx", "verrc",
		"do_exit", "do_group_exit", "do_task_dead", "make_task_dead", "kthread_exit", "kthread_complete_and_exit",
		"__module_put_and_kthread_exit", "usercopy_abort":
		return true
	}
	return false
}

// isStandardThrow knows the helpers of libstdc++ and libc++, such as std::__throw_length_error.
func isStandardThrow(name string) bool {
	return (strings.HasPrefix(name, "_ZSt") || strings.HasPrefix(name, "_ZNSt3__1") || strings.HasPrefix(name, "_ZNKSt3__1")) &&
		containsAny(name, "__throw_", "17rethrow_exception", "__glibcxx_assert_fail", "__libcpp_verbose_abort")
}

func isGoPanic(name string) bool {
	name, inRuntime := strings.CutPrefix(strings.TrimSuffix(name, ".abi0"), "runtime.")
	switch name {
	case "gopanic", "throw", "fatal", "Goexit", "block", "panicdivide", "panicshift", "panicoverflow", "panicmem", "panicwrap":
		return inRuntime
	}
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return inRuntime && slices.ContainsFunc([]string{
		"goPanic", "panicIndex", "panicSlice", "panicBounds", "panicExtend", "panicdottype", "panicnildottype",
		"panicmakeslice", "panicunsafe", "panicrangestate",
	}, hasPrefix)
}

// isRustPanic matters when the standard library is another module; both manglings spell these paths alike.
func isRustPanic(name string) bool {
	return (strings.HasPrefix(name, "_ZN") || strings.HasPrefix(name, "_R")) && containsAny(name,
		"4core9panicking", "13unwrap_failed", "13expect_failed", "18handle_alloc_error", "17capacity_overflow",
		"7raw_vec12handle_error", "_index_len_fail", "slice_index_order_fail", "slice_index_fail", "16slice_error_fail",
		"3std7process4exit", "3std7process5abort")
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
