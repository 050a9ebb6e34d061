package objfile

import (
	"debug/elf"
	"errors"
)

// IntelGPU is the machine of the binaries that Level Zero loads.
const IntelGPU elf.Machine = 205

// ErrPatchTokens is the cause for the format that Intel's drivers used before ELF.
var ErrPatchTokens = errors.New("an Intel GPU binary in the patch-token format, which is not supported")

// IsGPU reports whether the file is for an NVIDIA, AMD or Intel GPU.
func (f *File) IsGPU() bool {
	return f.Machine == elf.EM_CUDA || f.Machine == elf.EM_AMDGPU || f.Machine == IntelGPU
}

func intelGPURelocator() func(fixup) {
	const absolute64, absolute32 = 1, 2 // R_ZE_SYM_ADDR and R_ZE_SYM_ADDR_32
	return wordRelocator(absolute32, 0, absolute64)
}
