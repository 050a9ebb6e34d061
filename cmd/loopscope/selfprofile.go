package main

import (
	"bytes"
	"errors"
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"
)

// profileFlags let a developer profile any command of loopscope itself.
type profileFlags struct {
	cpuPath, heapPath string
	cpu               bytes.Buffer
}

func addProfileFlags(root *cobra.Command) *profileFlags {
	p, flags := new(profileFlags), root.PersistentFlags()
	flags.StringVar(&p.cpuPath, "cpuprofile", "", "write a CPU profile of loopscope to `FILE`")
	flags.StringVar(&p.heapPath, "memprofile", "", "write an allocation profile of loopscope to `FILE`")
	flags.Lookup("cpuprofile").Hidden, flags.Lookup("memprofile").Hidden = true, true
	return p
}

func (p *profileFlags) start() error {
	if p.cpuPath == "" {
		return nil
	}
	return pprof.StartCPUProfile(&p.cpu)
}

func (p *profileFlags) stop() (err error) {
	if p.cpuPath != "" {
		pprof.StopCPUProfile()
		err = os.WriteFile(p.cpuPath, p.cpu.Bytes(), 0o666)
	}
	if p.heapPath != "" {
		var heap bytes.Buffer
		err = errors.Join(err, pprof.Lookup("allocs").WriteTo(&heap, 0), os.WriteFile(p.heapPath, heap.Bytes(), 0o666))
	}
	return err
}
