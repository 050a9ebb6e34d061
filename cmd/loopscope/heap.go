package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// delayFirstCollection lets the heap reach 64 MiB before it is first collected, where Go
// starts at 4 MiB. A run of a few milliseconds otherwise spends a quarter of its time on that.
func delayFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const percentFor64MiB = 1600
	usual := debug.SetGCPercent(percentFor64MiB)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
