package banal_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/banal"
)

func TestEveryWayOfShippingGivesTheSameStructure(t *testing.T) {
	const (
		separate = "objcopy --only-keep-debug app app.debug"
		link     = "objcopy --strip-all --add-gnu-debuglink=app.debug app"
		moved    = "mv app-main.dwo app-other.dwo parts"
		dwz      = "dwz -m common.debug app twin"
	)
	shipping := func(build string) map[string][]string {
		return map[string][]string{
			"split":     {build + " -gsplit-dwarf"},
			"packed":    {build + " -gsplit-dwarf", "llvm-dwp-19 app-main.dwo app-other.dwo -o app.dwp", "rm app-main.dwo app-other.dwo"},
			"moved":     {build + " -gsplit-dwarf", "mkdir parts", moved, "mv app parts", "ln -s parts/app app"},
			"zlib":      {build, "objcopy --compress-debug-sections=zlib app"},
			"zstd":      {build, "objcopy --compress-debug-sections=zstd app"},
			"debuglink": {build, separate, link},
			"CRC":       {build, "objcopy -R .note.gnu.build-id app", separate, link, "mkdir .debug", "mv app.debug .debug"},
		}
	}
	builds := map[string]map[string][]string{}
	for _, build := range []string{gcc + "-gdwarf-5", gcc + "-gdwarf-4", clang + "-gdwarf-5", clang + "-gdwarf-4"} {
		builds[build] = shipping(build)
	}
	build := gcc + "-gdwarf-5"
	builds[build]["dwz"] = []string{build, "cp app twin", dwz}
	builds[build]["dwz 5"] = []string{build, "cp app twin", dwz + " --dwarf-5"}
	builds[build]["dwz, separate"] = []string{build, "cp app twin", dwz, separate, link}
	builds[build]["split, type units"] = []string{build + " -gsplit-dwarf -fdebug-types-section"}
	delete(builds[build], "packed") // llvm-dwp does not end on gcc's DWARF 5
	builds[build]["split, old zlib"] = []string{build + " -gsplit-dwarf -gz=zlib-gnu"}
	build = gcc + "-gdwarf-4"
	builds[build]["dwz alone"] = []string{build, "dwz app"}
	builds[build]["dwz"] = []string{build, "cp app twin", dwz}
	builds[build]["packed by binutils"] = []string{build + " -gsplit-dwarf", "dwp -e app", "rm app-main.dwo app-other.dwo"}

	for build, ways := range builds {
		t.Run(strings.Replace(build, "-O2 -g SOURCES -o app ", "", 1), func(t *testing.T) {
			t.Parallel()
			plain := newWorkshop(t)
			plain.run(build)
			want := structureOf(t, openStrictly(t, plain.path("app")), 1)
			for name, commands := range ways {
				t.Run(name, func(t *testing.T) {
					w := newWorkshop(t)
					if commands[0] == build {
						commands = slices.Concat([]string{"cp " + plain.path("app") + " app"}, commands[1:])
					}
					w.run(commands...)
					if diff := cmp.Diff(want, structureOf(t, openStrictly(t, w.path("app")), 4)); diff != "" {
						t.Error(diff)
					}
				})
			}
		})
	}
}

// alone returns a copy of the stripped fixture, away from its debug file, and its path under a .build-id tree.
func alone(w workshop) (binary, byID string) {
	w.write("bin/stripped", readFile(w, program("stripped")))
	id := openStrictly(w, program("stripped")).BuildID()
	return w.path("bin/stripped"), fmt.Sprintf(".build-id/%s/%s.debug", id[:2], id[2:])
}

func requireNote(t *testing.T, binary *banal.Binary, parts ...string) {
	t.Helper()
	notes := binary.Notes()
	if len(notes) != 1 || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(notes[0], part) }) {
		t.Errorf("got notes %q, want one with %q", notes, parts)
	}
}

func TestDebugFileIsFoundAndVerified(t *testing.T) {
	w := newWorkshop(t)
	path, byID := alone(w)
	right, wrong := readFile(t, program("stripped.debug")), readFile(t, program("clang-lto"))

	var tried []string
	binary := mustOpen(t, path, banal.Options{Trace: func(message string) { tried = append(tried, message) }})
	requireNote(t, binary, "no debug info", "stripped.debug was not found")
	if want := "tried /usr/lib/debug/" + byID + ": no such file or directory"; binary.HasLines() || !slices.Contains(tried, want) {
		t.Errorf("tried %q, want %q among them", tried, want)
	}

	w.write("bin/stripped.debug", wrong)
	w.write("first/"+byID, wrong)
	binary = mustOpen(t, path, banal.Options{DebugDirs: []string{w.path("first")}})
	if requireNote(t, binary, "from another build"); binary.HasLines() {
		t.Error("used the debug file of another build")
	}

	w.write("second/"+byID, right)
	w.write("flat/stripped.debug", right)
	w.write("root/usr/lib/debug/"+byID, right)
	for _, options := range []banal.Options{
		{DebugDirs: []string{w.path("first"), w.path("second")}}, {DebugDirs: []string{w.path("flat")}}, {SymFS: w.path("root")},
	} {
		if binary = mustOpen(t, path, options); !binary.HasLines() || len(binary.Notes()) > 0 {
			t.Errorf("%+v: no lines; %q", options, binary.Notes())
		}
	}
	for _, dir := range []string{w.path("absent"), t.TempDir()} {
		if _, err := banal.Open(path, banal.Options{SymFS: dir}); err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("symfs %s: got %v", dir, err)
		}
	}
}

func TestMissingCompanionsAreNamed(t *testing.T) {
	for name, test := range map[string]struct {
		commands []string
		missing  string
	}{
		"dwz":       {[]string{gcc, "cp app twin", "dwz -m common.debug app twin", "rm common.debug"}, "common.debug"},
		"other dwz": {[]string{gcc, "cp app twin", "dwz -m common.debug app twin", "cp @gcc common.debug"}, "common.debug"},
		"stale dwo": {[]string{gcc + "-gsplit-dwarf", "g++ -O1 -g -gsplit-dwarf -c @main.cpp -o app-main.o"}, "app-main.dwo"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.run(test.commands...)
			binary := mustOpen(t, w.path("app"), banal.Options{})
			twin := named(analyzeAll(t, binary), "twin_a(int const*, int)")[0]
			if requireNote(t, binary, "1 debug file", test.missing); twin.Tree.Stmts()[0].Line < 35 {
				t.Errorf("the lines were lost too: %+v", twin.Tree.Stmts())
			}
		})
	}
}

func TestMiniDebugInfo(t *testing.T) {
	w := newWorkshop(t)
	w.run("objcopy --only-keep-debug @gcc mini", "objcopy --strip-debug mini", "xz mini", "objcopy --strip-all --add-section .gnu_debugdata=mini.xz @gcc app")
	requireNames(t, openStrictly(t, w.path("app")), "main", "scan(grid::Row const&)")
}

func useDebuginfod(t *testing.T, url string) (cache string) {
	cache = t.TempDir()
	t.Setenv("DEBUGINFOD_URLS", url)
	t.Setenv("DEBUGINFOD_CACHE_PATH", cache)
	t.Setenv("DEBUGINFOD_TIMEOUT", "1")
	return cache
}

func TestDebuginfodIsOptInAndVerified(t *testing.T) {
	path, _ := alone(newWorkshop(t))
	var requests atomic.Int32
	var answer atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if name := answer.Load().(string); name != "" {
			http.ServeFile(w, r, program(name))
		} else {
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	cache := useDebuginfod(t, server.URL)
	asking := banal.Options{Debuginfod: true}

	if mustOpen(t, path, banal.Options{}); requests.Load() != 0 {
		t.Error("used the network without being asked")
	}
	answer.Store("clang-lto")
	binary := mustOpen(t, path, asking)
	requireNote(t, binary, "from another build")
	if left, _ := os.ReadDir(cache + "/" + binary.BuildID()); len(left) > 0 {
		t.Errorf("the cache kept %v", left)
	}
	answer.Store("stripped.debug")
	requests.Store(0)
	fetched, cached := mustOpen(t, path, asking), mustOpen(t, path, asking)
	if !fetched.HasLines() || !cached.HasLines() || requests.Load() != 1 {
		t.Errorf("want lines twice from one request; there were %d", requests.Load())
	}
	answer.Store("")
	useDebuginfod(t, server.URL+"/silent")
	requireNote(t, mustOpen(t, path, asking), "DEBUGINFOD_TIMEOUT")
}

func TestDebuginfodOfElfutils(t *testing.T) {
	w := newWorkshop(t)
	w.need("debuginfod")
	path, _ := alone(w)
	w.write("served/stripped.debug", readFile(t, program("stripped.debug")))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().(*net.TCPAddr)
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), "debuginfod", "-F", "-d", ":memory:", "-p", fmt.Sprint(address.Port), w.path("served"))
	server.Env = []string{} // with no upstream servers to ask
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the context has killed it
	useDebuginfod(t, "http://"+address.String())
	for range 300 { // until it has scanned its directory
		if binary := mustOpen(t, path, banal.Options{Debuginfod: true}); binary.HasLines() {
			requireNames(t, binary, "grid::Row::at(int) const")
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Error("the debug file never came")
}
