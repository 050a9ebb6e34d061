package browsertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// preferences let Firefox choose the port that it is driven through, and keep it off the network.
const preferences = `
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("dom.navigation.navigationRateLimit.count", 0);
user_pref("dom.navigation.locationChangeRateLimit.count", 0);
`

// Firefox is a headless Firefox, driven through its Marionette protocol: JSON, each message after its length.
type Firefox struct {
	t    testing.TB
	conn *bufio.ReadWriter
}

// StartFirefox starts a browser that ends with its test.
func StartFirefox(t testing.TB) *Firefox {
	t.Helper()
	testenv.Need(t, "firefox-esr")
	f, profile := &Firefox{t: t}, t.TempDir()
	f.check(os.WriteFile(filepath.Join(profile, "user.js"), []byte(preferences), 0o644))
	browser := exec.Command("firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile)
	browser.Env = append(os.Environ(), "HOME="+profile)
	f.check(browser.Start())
	t.Cleanup(func() {
		// Firefox writes to its profile until it has quit, which the test may not have asked it to.
		timer := time.AfterFunc(5*time.Minute, func() { _ = browser.Process.Kill() })
		defer timer.Stop()
		_ = browser.Wait() // how it ends says nothing of the page
	})
	deadline := time.Now().Add(5 * time.Minute)
	var port []byte
	for ; len(port) == 0 && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort")) // it appears once Firefox listens
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	f.check(err)
	f.check(conn.SetDeadline(deadline))
	f.conn = bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
	t.Cleanup(func() {
		defer conn.Close()
		f.call("Marionette:Quit", "{}")
	})
	f.receive() // its greeting
	f.call("WebDriver:NewSession", `{"timeouts": {"script": 240000}}`)
	return f
}

func (f *Firefox) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *Firefox) receive() []byte {
	var size int
	_, err := fmt.Fscanf(f.conn, "%d:", &size)
	f.check(err)
	message := make([]byte, size)
	_, err = io.ReadFull(f.conn, message)
	f.check(err)
	return message
}

func (f *Firefox) call(command, parameters string) json.RawMessage {
	f.t.Helper()
	message := fmt.Sprintf("[0,1,%q,%s]", command, parameters)
	_, err := fmt.Fprintf(f.conn, "%d:%s", len(message), message)
	f.check(err)
	f.check(f.conn.Flush())
	var reply [4]json.RawMessage // its type, its number, an error and a result
	f.check(json.Unmarshal(f.receive(), &reply))
	if string(reply[2]) != "null" {
		f.t.Fatalf("%s: %s", command, reply[2])
	}
	return reply[3]
}

func (f *Firefox) quote(text string) string {
	quoted, err := json.Marshal(text)
	f.check(err)
	return string(quoted)
}

// Loops opens a page, and does as Browser.Loops.
func (f *Firefox) Loops(path, fragment string) [][]Selection {
	f.t.Helper()
	f.call("WebDriver:Navigate", `{"url": "about:blank"}`)
	f.call("WebDriver:Navigate", `{"url": `+f.quote(fileURL(path)+fragment)+`}`)
	code := `return (async () => {
		while (!(` + isReady + `)) await new Promise((done) => setTimeout(done, 20));
		return ` + script("everyLoop()") + `})()`
	var result struct{ Value [][]Selection }
	f.check(json.Unmarshal(f.call("WebDriver:ExecuteScript", `{"args": [], "script": `+f.quote(code)+`}`), &result))
	return result.Value
}
