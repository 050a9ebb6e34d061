package debuginfod

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const id, content = "abcdef", "the debug file"

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func good(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/buildid/"+id+"/debuginfo" {
		http.NotFound(w, r)
		return
	}
	_, _ = io.WriteString(w, content)
}

func hung(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// trickle sends the file a byte at a time, with no length.
func trickle(pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for i := 0; i < len(content) && r.Context().Err() == nil; i++ {
			_, _ = io.WriteString(w, content[i:i+1])
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
		}
	}
}

func client(t *testing.T, urls string, variables ...string) *Client {
	t.Helper()
	for _, name := range []string{"TIMEOUT", "MAXTIME", "MAXSIZE", "RETRY_LIMIT", "HEADERS_FILE"} {
		t.Setenv("DEBUGINFOD_"+name, "")
	}
	t.Setenv("DEBUGINFOD_URLS", urls)
	t.Setenv("DEBUGINFOD_CACHE_PATH", t.TempDir())
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv("DEBUGINFOD_"+name, value)
	}
	silent.Clear() // ports are used again
	c, err := FromEnvironment()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// fetch checks that the cache then holds the file, or that it holds nothing and the failure says want.
func fetch(t *testing.T, c *Client, want string) {
	t.Helper()
	failures := c.Fetch(id, func(f *os.File) error {
		if data, _ := io.ReadAll(io.NewSectionReader(f, 0, 100)); string(data) != content {
			return errors.New("another build")
		}
		return nil
	})
	data, _ := os.ReadFile(c.Cached(id))
	entries, _ := os.ReadDir(c.cache)
	if want == "" && (failures != nil || string(data) != content || len(entries) != 1) ||
		want != "" && (!strings.Contains(fmt.Sprint(failures), want) || len(entries) != 0) {
		t.Errorf("got %v and %v in the cache, want %q", failures, entries, want)
	}
}

func TestServers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "buildid", id)
	if err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, "debuginfo"), []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
	right := serve(t, good)
	wrong := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "other") })
	cut := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, content)
	})
	for urls, want := range map[string]string{
		right + "/":                          "",
		right + "/buildid":                   "",
		strings.TrimPrefix(right, "http://"): "",
		"file://" + dir + "/../..":           "",
		serve(t, hung) + " " + right:         "",
		wrong + " ima:ignore " + right:       "",
		wrong:                                "another build",
		cut:                                  "unexpected EOF",
		right + "/none":                      "404",
		"file://" + dir:                      "not found",
	} {
		fetch(t, client(t, urls, "TIMEOUT=0"), want)
	}
}

func TestLimits(t *testing.T) {
	fetch(t, client(t, serve(t, good), "MAXSIZE=14"), "")
	fetch(t, client(t, serve(t, good), "MAXSIZE=13"), "DEBUGINFOD_MAXSIZE")
	fetch(t, client(t, serve(t, trickle(0)), "MAXSIZE=13"), "DEBUGINFOD_MAXSIZE")
	fetch(t, client(t, serve(t, trickle(100*time.Millisecond)), "MAXTIME=1"), "DEBUGINFOD_MAXTIME")

	slow := client(t, serve(t, trickle(200*time.Millisecond)), "TIMEOUT=2")
	fetch(t, slow, "") // it takes longer than the timeout, but is never silent for that long

	c := client(t, serve(t, hung))
	c.silence = 20 * time.Millisecond
	fetch(t, c, "DEBUGINFOD_TIMEOUT")
	c.silence = 0
	fetch(t, c, "DEBUGINFOD_TIMEOUT") // it is not asked again, or this would wait for ever
}

func TestAFailingServerIsAskedAgain(t *testing.T) {
	for limit, want := range map[string]string{"1": "503", "": ""} {
		var asked atomic.Int32
		fetch(t, client(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1) < 3 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			good(w, r)
		}), "RETRY_LIMIT="+limit), want)
	}
}

func TestHeadersGoOnlyToTheNamedServer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "headers")
	if err := os.WriteFile(path, []byte("\ufeffX-Token: a:b\r\n  \r\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") == "" {
			good(w, r)
		}
	})
	fetch(t, client(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") == "a:b" {
			http.Redirect(w, r, other+r.URL.Path, http.StatusFound)
		}
	}), "HEADERS_FILE="+path), "")
}

func TestBadSettingsAreNamed(t *testing.T) {
	for name, value := range map[string]string{"URLS": " ", "TIMEOUT": "soon", "HEADERS_FILE": filepath.Join(t.TempDir(), "none")} {
		client(t, "file:///none")
		t.Setenv("DEBUGINFOD_"+name, value)
		if _, err := FromEnvironment(); err == nil || !strings.Contains(err.Error(), "DEBUGINFOD_"+name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
