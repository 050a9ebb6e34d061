package debuginfod

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/base/text"
)

// A Client holds the settings of debuginfod-client-config(7).
type Client struct {
	servers []*url.URL // each ends in /buildid
	cache   string
	headers http.Header
	retries int64

	// Each is 0 for no limit.
	silence, maxTime time.Duration
	maxSize          int64
}

// FromEnvironment reads the DEBUGINFOD_ variables.
func FromEnvironment() (*Client, error) {
	c := &Client{headers: http.Header{}}
	var errs []error
	number := func(name string, byDefault int64) int64 {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			return byDefault
		}
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s is %q, which is not a whole number", name, value))
		}
		return max(n, 0)
	}
	seconds := func(name string, byDefault int64) time.Duration {
		return time.Duration(min(number(name, byDefault), 1<<32)) * time.Second
	}
	c.silence, c.maxTime = seconds("DEBUGINFOD_TIMEOUT", 90), seconds("DEBUGINFOD_MAXTIME", 0)
	c.maxSize, c.retries = number("DEBUGINFOD_MAXSIZE", 0), number("DEBUGINFOD_RETRY_LIMIT", 2)
	if err := errors.Join(append(errs, c.readServers(), c.readHeaders(), c.findCache())...); err != nil {
		return nil, fmt.Errorf("debuginfod: %w", err)
	}
	return c, nil
}

func (c *Client) readServers() error {
	for word := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		switch {
		case word == "ima:enforcing":
			return errors.New("DEBUGINFOD_URLS asks for ima:enforcing, and loopscope cannot check such signatures")
		case strings.HasPrefix(word, "ima:"):
			continue
		case !strings.Contains(word, "://"):
			word = "http://" + word
		}
		server, err := url.Parse(strings.TrimSuffix(strings.TrimSuffix(word, "/"), "/buildid") + "/buildid")
		if err != nil {
			return fmt.Errorf("DEBUGINFOD_URLS: %w", errors.Unwrap(err)) // the URL itself may hold a password
		}
		c.servers = append(c.servers, server)
	}
	if len(c.servers) == 0 {
		return errors.New("DEBUGINFOD_URLS names no server")
	}
	return nil
}

func (c *Client) readHeaders() error {
	path := os.Getenv("DEBUGINFOD_HEADERS_FILE")
	if path == "" {
		return nil
	}
	file, err := input.Open(path)
	if err != nil {
		return fmt.Errorf("DEBUGINFOD_HEADERS_FILE: %w", err)
	}
	defer file.Close() //nolint:errcheck // it was only read
	lines := text.Lines(file)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(lines.Text())
		if line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); !found || name == "" || strings.ContainsAny(name, " \t") {
			return fmt.Errorf("%s:%d: want a header, as NAME: VALUE", path, number)
		}
		c.headers.Add(name, strings.TrimSpace(value))
	}
	return lines.Err()
}

// findCache chooses the directory that elfutils' client does, so that gdb and we fetch a file once.
func (c *Client) findCache() error {
	if c.cache = os.Getenv("DEBUGINFOD_CACHE_PATH"); c.cache != "" {
		return nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		c.cache = filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(c.cache); err == nil {
			return nil
		}
	}
	base, err := os.UserCacheDir()
	c.cache = filepath.Join(base, "debuginfod_client")
	return err
}
