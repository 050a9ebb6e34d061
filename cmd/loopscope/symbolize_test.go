package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// startLive runs testdata/symbols/live.cpp's program until the test ends, and returns what it printed.
func startLive(t *testing.T, program, maps string) (pid int, claims string) {
	cmd := exec.Command(program, maps, "wait")
	input, _ := cmd.StdinPipe() // these fail only once it has started
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(input.Close(), cmd.Wait()); err != nil {
			t.Error(err)
		}
	})
	printed, err := io.ReadAll(out)
	if err != nil || len(printed) == 0 {
		t.Fatalf("%s printed nothing: %v", program, err)
	}
	return cmd.Process.Pid, string(printed)
}

// checkClaims asks for each address that the program printed, and compares the name.
func checkClaims(t *testing.T, claims string, source ...string) {
	t.Helper()
	for _, kind := range []string{"function", "type"} {
		var addresses, want, got []string
		for line := range strings.Lines(claims) {
			if fields := strings.SplitN(strings.TrimSpace(line), " ", 3); fields[0] == kind {
				addresses, want = append(addresses, fields[1]), append(want, fields[2])
			}
		}
		command := append([]string{"loopscope", "symbolize", "--format=json", "--typeinfo=" + strconv.FormatBool(kind == "type")}, source...)
		for line := range strings.Lines(answersOf(t, addresses, command...)) {
			var answer struct {
				Type, Miss string
				Frames     []struct{ Name, File string }
			}
			if err := json.Unmarshal([]byte(line), &answer); err != nil {
				t.Fatal(err)
			}
			if n := len(answer.Frames); n > 0 {
				answer.Type = answer.Frames[n-1].Name
			}
			got = append(got, answer.Type+answer.Miss)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v: got %q, want %q", source, got, want)
		}
	}
}

func TestSymbolizeLiveProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	testenv.Need(t, "g++", "ld.bfd", "ld.lld-19", "nm", "readelf")
	object := filepath.Join(t.TempDir(), "live.o")
	testenv.Run(t, "g++", "-O1", "-g", "-fPIE", "-c", "-o", object, testenv.Fixture("symbols", "live.cpp"))
	for _, flags := range []string{
		"-fuse-ld=bfd -pie", "-fuse-ld=bfd -no-pie", "-fuse-ld=lld -pie", "-fuse-ld=lld -no-pie",
		"-fuse-ld=bfd -pie -Wl,-z,max-page-size=65536", "-fuse-ld=lld -pie -Wl,-z,max-page-size=65536",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Chdir(t.TempDir())
			const program = "./a dir/live"
			save := func(name, content string) {
				if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o777)); err != nil {
					t.Fatal(err)
				}
			}
			save(program, "")
			testenv.Run(t, "clang++-19", append(strings.Fields(flags), "-o", program, object)...)
			pid, claims := startLive(t, program, "maps")
			save("sized.nm", testenv.Run(t, "nm", "-S", program))
			save("plain.nm", testenv.Run(t, "nm", "-nC", program))
			save("readelf", testenv.Run(t, "readelf", "-eW", program))

			checkClaims(t, claims, "--maps=maps")
			if err := os.Remove(program); err != nil {
				t.Fatal(err)
			}
			checkClaims(t, claims, "--pid", strconv.Itoa(pid))
			checkClaims(t, claims, "--maps=maps", "--symbols=live=sized.nm")
			checkClaims(t, claims, "--maps=maps", "--symbols=live=plain.nm")
			checkClaims(t, claims, "--maps=maps", "--symbols=live=plain.nm", "--symbols=live=readelf")
		})
	}
}

// The copies must do without the originals, wherever the debug information was.
func TestPrepareTakesDebugFilesAlong(t *testing.T) {
	testenv.Need(t, "g++", "objcopy", "sh")
	for name, build := range map[string]string{
		"split":     `g++ -O1 -g -gsplit-dwarf -c "$0" && g++ live.o -o live`,
		"debuglink": `g++ -O1 -g -Wl,--build-id=none "$0" -o live && objcopy --only-keep-debug live live.debug && objcopy -S --add-gnu-debuglink=live.debug live`,
		"build ID":  `g++ -O1 -g -Wl,--build-id "$0" -o live && objcopy --only-keep-debug live live.debug && objcopy -S --add-gnu-debuglink=live.debug live`,
	} {
		t.Run(name, func(t *testing.T) {
			home, saved := t.TempDir(), filepath.Join(t.TempDir(), "saved")
			cmd := exec.Command("sh", "-c", build, testenv.Fixture("symbols", "live.cpp"))
			cmd.Dir = home
			testenv.Output(t, cmd)
			var addresses []string
			for addr := 0x1000; addr < 0x1400; addr++ {
				addresses = append(addresses, strconv.FormatInt(0x70000+int64(addr), 16))
			}
			module := "--module=" + home + "/live@70000-80000"
			want := answersOf(t, addresses, "loopscope", "symbolize", module)
			testenv.Run(t, "loopscope", "symbolize", module, "--prepare", saved)
			if err := os.RemoveAll(home); err != nil {
				t.Fatal(err)
			}
			if got := answersOf(t, addresses, "loopscope", "symbolize", "--prepared", saved); got != want || !strings.Contains(got, "inlined weigh") {
				t.Errorf("got\n%.2000s\nwant\n%.2000s", got, want)
			}
		})
	}
}
