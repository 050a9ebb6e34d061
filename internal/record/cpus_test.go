//go:build linux && (amd64 || arm64)

package record

import "testing"

func TestBoundRanksLockLittleMemory(t *testing.T) {
	const cpus, most = 128, 24 << 20
	if locked := ringSize(1, DefaultFrequency) + (cpus-1)*spareRingSize(cpus-1); locked > most {
		t.Errorf("each of %d ranks locks %d MiB", cpus, locked>>20)
	}
	if dump := dumpSize(ringSize(cpus, 1)); dump != largestDump {
		t.Errorf("%d CPUs leave room for %d bytes of stack", cpus, dump)
	}
}
