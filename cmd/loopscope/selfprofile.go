package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/output"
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
		err = output.Write(context.Background(), p.cpuPath, os.Stdout, func(w io.Writer) error {
			_, err := p.cpu.WriteTo(w)
			return err
		})
	}
	if p.heapPath != "" {
		err = errors.Join(err, output.Write(context.Background(), p.heapPath, os.Stdout, func(w io.Writer) error {
			return pprof.Lookup("allocs").WriteTo(w, 0)
		}))
	}
	return err
}
