package modules

import (
	"testing"
	"time"

	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/profile"
)

// The run is from second 1000 to second 1010. The nanosecond shows that the file system keeps fractions.
func at(seconds float64) time.Time { return time.Unix(1e9, int64(seconds*1e9)+1) }

// linked is a file as a linker leaves it.
func linked(seconds float64, inode, generation uint64) filestat.Info {
	return filestat.Info{Device: 1, Inode: inode, Generation: generation, Links: 1, Size: 1e4, Born: at(seconds - 0.1), Modified: at(seconds), Changed: at(seconds)}
}

func copied(seconds float64, device uint64) filestat.Info {
	return filestat.Info{Device: device, Inode: 99, Generation: 9, Links: 1, Size: 1e4, Born: at(seconds), Modified: at(seconds), Changed: at(seconds)}
}

func dated(file filestat.Info, seconds float64) filestat.Info {
	file.Modified = at(seconds)
	return file
}

func touched(file filestat.Info, seconds float64, links int) filestat.Info {
	file.Changed, file.Links = at(seconds), links
	return file
}

func madeAt(t time.Time) filestat.Info { return filestat.Info{Born: t, Modified: t, Changed: t} }

func inWholeSeconds(file filestat.Info) filestat.Info {
	file.Modified = file.Modified.Truncate(time.Second)
	return file
}

// perf returns the evidence of a recording in such a file.
func perf(file filestat.Info, host string) profile.Evidence {
	e := profile.EvidenceOf(file, 10*time.Second)
	e.Mapped -= int64(10 * time.Second)
	e.Host, e.Device, e.Inode, e.Generation = host, 1, 7, 1
	return e
}

func TestWhatShowsAChange(t *testing.T) {
	original, ran := filestat.Info{Born: at(1000), Modified: at(1010), Changed: at(1010)}, linked(900, 7, 1)
	here, there := hostname(), "not "+hostname()
	onlyTimes := profile.EvidenceOf(original, 0)
	for name, c := range map[string]struct {
		evidence profile.Evidence
		path     string
		file     filestat.Info
		changed  bool
	}{
		"untouched":                         {perf(original, here), "/a", ran, false},
		"linked into perf's cache":          {perf(original, here), "/a", touched(ran, 2000, 2), false},
		"seen from another node":            {perf(original, there), "/a", ran, false},
		"rebuilt":                           {perf(original, here), "/a", linked(1011, 8, 2), true},
		"rebuilt into the same inode":       {perf(original, here), "/a", dated(linked(1011, 7, 2), 800), true},
		"rebuilt on another node":           {perf(original, there), "/a", linked(1011, 8, 0), true},
		"written over":                      {perf(original, here), "/a", touched(dated(ran, 1011), 1011, 1), true},
		"written over by an older file":     {perf(original, here), "/a", touched(dated(ran, 950), 1011, 1), true},
		"rebuilt after cp -p":               {perf(dated(copied(1020, 1), 1010), here), "/a", linked(1020.2, 8, 2), true},
		"rebuilt after cp":                  {perf(copied(1020, 1), here), "/a", linked(1020.2, 8, 2), true},
		"restored by cp":                    {perf(copied(5000, 1), here), "/a", copied(5000.1, 1), false},
		"restored by tar":                   {perf(dated(copied(5000, 1), 1010), here), "/a", dated(copied(5000.1, 1), 900), false},
		"sent by scp":                       {perf(copied(5000, 2), there), "/a", copied(5060, 2), false},
		"sent by rsync, a day later":        {perf(dated(copied(5000, 2), 1010), there), "/a", dated(copied(90000, 2), 900), false},
		"rebuilt, then sent by rsync":       {perf(dated(copied(5000, 2), 1010), there), "/a", dated(copied(5000, 2), 1500), true},
		"built again a day after scp":       {perf(copied(5000, 2), there), "/a", linked(90000, 8, 2), true},
		"another machine's library":         {perf(original, there), "/usr/lib/libc.so", dated(copied(3000, 2), 10), false},
		"an upgraded library":               {perf(original, here), "/usr/lib/libc.so", dated(copied(3000, 1), 10), true},
		"times alone, untouched":            {onlyTimes, "/a", ran, false},
		"times alone, rebuilt":              {onlyTimes, "/a", linked(1011, 8, 2), true},
		"times alone, an older one renamed": {onlyTimes, "/a", touched(linked(950, 8, 2), 1011, 1), true},
		"times alone, in a fresh clone":     {profile.EvidenceOf(copied(5000, 1), 0), "/a", copied(5003, 1), false},
		"beside a profile from tar":         {perf(inWholeSeconds(dated(copied(5000, 1), 1010.9)), here), "/a", linked(1000.5, 7, 1), false},
		"copied together, then by rsync":    {perf(dated(copied(5000, 2), 2000), there), "/a", dated(copied(5000, 2), 2000.004), false},
		"no evidence":                       {profile.Evidence{}, "/a", linked(1011, 8, 2), false},
	} {
		if why := (comparison{c.evidence, c.path, c.file, madeAt(c.file.Born)}).change(); (why != "") != c.changed {
			t.Errorf("%s: got %q", name, why)
		}
	}
	for name, c := range map[string]struct {
		file     filestat.Info
		tookOver bool
	}{
		"untouched":              {touched(ran, 1010, 2), false},
		"renamed over it":        {touched(linked(950, 8, 2), 1005, 1), true},
		"linked during the run":  {linked(1005, 8, 2), true},
		"written over meanwhile": {dated(ran, 1005), true},
		"linked again later":     {linked(1010.5, 8, 2), false},
		"a backup put back":      {touched(linked(950, 8, 2), 1100, 1), false},
	} {
		if got := (comparison{perf(original, here), "/a", c.file, madeAt(at(0))}).tookOverDuringRun(); got != c.tookOver {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAFastLinkerIsNoCopy(t *testing.T) {
	copiedProfile := perf(copied(1020, 1), hostname())
	if (comparison{copiedProfile, "/a", copied(1020.3, 1), madeAt(at(500))}).change() == "" {
		t.Error("a new file in the directory that ran is taken for a copy")
	}
	if !(comparison{copiedProfile, "/elsewhere/a", copied(1050, 1), madeAt(at(500))}).copiedWithProfile(copyGap) {
		t.Error("a binary that was copied by a second command is refused")
	}
}

func TestWhatShowsThatACopyIsOfALaterBuild(t *testing.T) {
	run := perf(filestat.Info{Born: at(1000), Modified: at(1010), Changed: at(1010)}, hostname())
	rebuilt := comparison{run, "/a", linked(1500, 8, 2), madeAt(at(0))}
	for name, c := range map[string]struct {
		file               filestat.Info
		sameBuild, refused bool
	}{
		"saved before the rebuild":                {copied(1200, 1), false, false},
		"saved before an identical rebuild":       {copied(1200, 1), true, false},
		"restored with a date before the run":     {dated(copied(2000, 1), 900), true, false},
		"copied after the rebuild":                {copied(2000, 1), true, true},
		"sent by rsync with a date after the run": {dated(copied(2000, 1), 1500), false, true},
	} {
		if why := (comparison{run, "/copy/a", c.file, madeAt(at(0))}).changeOfCopy(rebuilt, c.sameBuild); (why != "") != c.refused {
			t.Errorf("%s: got %q", name, why)
		}
	}
}

func TestARecursiveChmodIsNoChange(t *testing.T) {
	run := profile.EvidenceOf(filestat.Info{Born: at(1000), Modified: at(1010), Changed: at(1010)}, 0)
	file := touched(linked(900, 7, 1), 2000, 1)
	if why := (comparison{run, "/a", file, touched(madeAt(at(1010)), 2000, 2)}).change(); why != "" {
		t.Errorf("after chmod -R, the file %s", why)
	}
	if (comparison{run, "/a", file, madeAt(at(2000))}).change() == "" {
		t.Error("a rename passes for chmod -R")
	}
}

func TestARunMayBeMovedWithItsDirectory(t *testing.T) {
	run := profile.EvidenceOf(filestat.Info{Born: at(1000), Modified: at(1010), Changed: at(1010)}, 0)
	renamed := touched(madeAt(at(800)), 2000, 2)
	if !(comparison{run, "/moved/a", linked(900, 7, 1), renamed}).movedWithProfile() {
		t.Error("the binary that ran is refused")
	}
	if (comparison{run, "/moved/a", linked(1500, 8, 2), renamed}).movedWithProfile() {
		t.Error("a later build is taken")
	}
}
