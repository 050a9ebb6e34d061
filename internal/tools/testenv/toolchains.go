package testenv

// A Toolchain is one release of a family of compilers. Each field is a command
// for Need or Run. internal/tools/check/compilers installs those under /opt.
type Toolchain struct {
	Name            string
	C, CXX, Fortran string
}

// The toolchains that CI provides.
var (
	GCC12  = Toolchain{"gcc12", "gcc", "g++", "gfortran"}
	GCC14  = Toolchain{"gcc14", "/opt/gcc14/bin/gcc", "/opt/gcc14/bin/g++", "/opt/gcc14/bin/gfortran"}
	GCC16  = Toolchain{"gcc16", "/opt/gcc16/bin/gcc", "/opt/gcc16/bin/g++", "/opt/gcc16/bin/gfortran"}
	LLVM19 = Toolchain{"llvm19", "clang-19", "clang++-19", "flang-new-19"}
	// NewestLLVM's flang has no runtime library, so it can make objects but not link a program.
	NewestLLVM = Toolchain{"llvm23", "/opt/clang23/bin/clang", "/opt/clang23/bin/clang++", "/opt/flang22/bin/flang"}
)

// NewestLLVMTool returns the path of one of LLVM's tools, such as llvm-objdump, which come with flang.
func NewestLLVMTool(name string) string { return "/opt/flang22/bin/" + name }
