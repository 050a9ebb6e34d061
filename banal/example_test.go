package banal_test

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
)

func ExampleBinary_Lookup() {
	binary, err := banal.Open("../testdata/heat/heat", banal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer binary.Close()

	frames, err := binary.Lookup(0x13e0)
	if err != nil {
		log.Fatal(err)
	}
	for _, frame := range frames {
		fmt.Printf("%s at %s:%d\n", frame.Name, frame.File, frame.Line)
	}
	// Output:
	// relax [OpenMP region at line 18] at /demo/heat.c:20
	// relax_row at /demo/heat.c:14
	// average at /demo/heat.c:9
}

func ExampleBinary_Analyze() {
	binary, err := banal.Open("../testdata/heat/heat", banal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer binary.Close()

	energy, _ := binary.ProcAt(0x14e0)
	proc, err := binary.Analyze(energy)
	if err != nil {
		log.Fatal(err)
	}
	stmt, _ := proc.Tree.Find(0x1510)
	for _, node := range proc.Tree.Path(stmt.Node) {
		if loop, ok := proc.Tree.Loop(node); ok {
			fmt.Printf("%s: loop at line %d\n", proc.Name, loop.Line)
		}
	}
	// Output:
	// energy: loop at line 25
	// energy: loop at line 26
}

func ExampleBinary_AnalyzeAll() {
	binary, err := banal.Open("../testdata/heat/heat", banal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer binary.Close()

	var loops atomic.Int64
	err = binary.AnalyzeAll(context.Background(), 0, func(proc *inline.Proc) error {
		loops.Add(int64(proc.Tree.NumLoops()))
		return nil
	})
	fmt.Println(loops.Load(), err)
	// Output: 7 <nil>
}

func ExampleBinary_Graph() {
	binary, err := banal.Open("../testdata/heat/heat", banal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer binary.Close()

	energy, _ := binary.ProcAt(0x14e0)
	graph, err := binary.Graph(energy)
	if err != nil {
		log.Fatal(err)
	}
	for _, block := range graph.Blocks {
		if block.Flow == banal.FlowReturn {
			fmt.Printf("%s returns at %#x\n", energy.Name(), block.Last)
		}
	}
	// Output:
	// energy returns at 0x1535
}
