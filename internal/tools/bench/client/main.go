// Command client counts a binary's loops through the public library alone, as another module would.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync/atomic"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: client BINARY")
	}
	binary, err := banal.Open(os.Args[1], banal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var loops atomic.Int64
	err = binary.AnalyzeAll(context.Background(), 0, func(p *inline.Proc) error {
		loops.Add(int64(p.Tree.NumLoops()))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(binary.Procs()), "procedures,", loops.Load(), "loops")
}
