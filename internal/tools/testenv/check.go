package testenv

import (
	"flag"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// rapid takes its seed only from its flag, whose default is RAPID_SEED.
var fixSeed = sync.OnceValue(func() error {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		return seed.Set("1")
	}
	return nil
})

// Check tests a property on the same cases in every run. For other cases, give
// a seed other than 0 in -rapid.seed or RAPID_SEED.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := fixSeed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}
