// Replicate makes a large measurement directory out of a small one:
//
//	go run ./internal/hpctoolkit/hpcrun/hpcruntest/replicate -n 10000 testdata/heat/heat.m big.m /demo/heat=$PWD/testdata/heat/heat
package main

import (
	"flag"
	"log"
	"strings"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
)

func main() {
	log.SetFlags(0)
	count := flag.Int("n", 10000, "number of profiles")
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("usage: replicate [-n COUNT] FROM TO [MODULE=NEW-NAME]...")
	}
	rename := map[string]string{}
	for _, pair := range flag.Args()[2:] {
		old, name, _ := strings.Cut(pair, "=")
		rename[old] = name
	}
	if err := hpcruntest.Replicate(flag.Arg(1), flag.Arg(0), *count, rename); err != nil {
		log.Fatal(err)
	}
}
