package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/processor"
	"github.com/loopscope/loopscope/internal/code/remarks"
)

// diagnosisFlags are the flags of the commands that say why loops are slow.
type diagnosisFlags struct {
	cpu     string
	remarks []string
	model   *processor.Model
}

func (d *diagnosisFlags) register(cmd *cobra.Command, defaultCPU string) {
	cmd.Flags().StringVar(&d.cpu, "cpu", "", "diagnose loops for the processor `NAME`, such as zen5, sapphirerapids or neoverse-v2 (default: "+defaultCPU+")")
	cmd.Flags().StringArrayVar(&d.remarks, "remarks", nil, "add the compiler's remarks from the optimization records at `PATH`, a file or a directory; repeatable")
}

func (d *diagnosisFlags) check() (err error) {
	if d.cpu == "" {
		return nil
	}
	if d.model, err = processor.Named(d.cpu); err != nil {
		return fmt.Errorf("--cpu: %w", err)
	}
	return nil
}

// diagnoser reads the remarks.
func (d *diagnosisFlags) diagnoser() (_ *findings.Diagnoser, err error) {
	diagnoser := &findings.Diagnoser{Processor: d.model}
	if len(d.remarks) > 0 {
		diagnoser.Remarks, err = remarks.Read(d.remarks)
	}
	return diagnoser, err
}
