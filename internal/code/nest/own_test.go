package nest

import "testing"

func TestDefaultOwnFiles(t *testing.T) {
	for file, want := range map[string]bool{
		"/home/user/app/include/grid.h":              true,
		"src/solver.f90":                             true,
		"/usr/src/app/main.c":                        true,
		"/usr/src/app/include/grid.h":                true,
		"/opt/app/src/main.c":                        true,
		"/opt/app/include/grid.h":                    false,
		"/home/user/forge/include/a.h":               true,
		"":                                           false,
		"/usr/include/eigen3/Eigen/src/Core/Redux.h": false,
		"/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/map": false,
		"/usr/local/cuda-12.4/include/cuda_fp16.hpp":                             false,
		"/usr/aarch64-linux-gnu/include/stdlib.h":                                false,
		"/scratch/spack/opt/spack/linux-zen3/kokkos-4.2/include/Kokkos_Core.hpp": false,
		"/home/user/app/build/_deps/raja-src/include/RAJA/RAJA.hpp":              false,
		"/home/user/miniforge3/envs/hpc/include/mkl.h":                           false,
		"/apps/software/Eigen/3.4.0-GCC-12/include/Eigen/Core":                   false,
		"/rustc/90b35a62/library/core/src/iter/range.rs":                         false,
		"/build/<built-in>": false,
	} {
		if got := new(Own).File(file); got != want {
			t.Errorf("%q: got %v", file, got)
		}
	}
}

func TestGlobs(t *testing.T) {
	const file = "/home/user/app/src/physics/flux.cpp"
	for pattern, want := range map[string]bool{
		"flux.cpp": true, "*.cpp": true, "*.{c,cpp}": true, "physics": true, "src/": true, "./src/*": true, "../src/**/*.cpp": true,
		"*/app/*": true, "/home/user/app": true, "/home/*/app/**": true, "/": true, "*": true,
		"lux.cpp": false, "/src": false, "/home/user/ap": false, "*.h": false, "physics/src": false,
	} {
		own, err := NewOwn([]string{pattern})
		if err != nil || own.File(file) != want {
			t.Errorf("%q: want %v; error %v", pattern, want, err)
		}
	}
	for _, pattern := range []string{"", "[a", "."} {
		if _, err := NewGlobs([]string{pattern}); err == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}
