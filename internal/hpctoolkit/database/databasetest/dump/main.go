// Dump prints the values of a database, one in a line, as the tests' fixtures have them:
//
//	go run ./internal/hpctoolkit/database/databasetest/dump DATABASE
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/loopscope/loopscope/internal/hpctoolkit/database/databasetest"
)

type fatal struct{ *log.Logger }

func (fatal) Helper() {}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: dump DATABASE")
	}
	fmt.Print(databasetest.Read(fatal{log.Default()}, os.Args[1]))
}
