// Package debuginfod fetches debug files by build ID, as elfutils' client does and into its cache.
package debuginfod

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/loopscope/loopscope/internal/base/output"
)

// silent holds the servers that have timed out, so that a run waits for each once and not once for each binary.
var silent sync.Map

var errSilent = errors.New("no answer within DEBUGINFOD_TIMEOUT")

// A transient is a failure after which a server is asked again.
type transient struct{ error }

// Cached returns where the cache keeps the debug file of a build ID.
func (c *Client) Cached(id string) string { return filepath.Join(c.cache, id, "debuginfo") }

// Fetch asks all servers at once, and puts at Cached(id) the first file that
// arrives whole and that accept agrees to. Otherwise it leaves nothing, and says why for each server.
func (c *Client) Fetch(id string, accept func(*os.File) error) (failures []error) {
	var servers []*url.URL
	for _, server := range c.servers {
		if _, known := silent.Load(server.String()); known {
			failures = append(failures, failure(server, id, errSilent))
		} else {
			servers = append(servers, server)
		}
	}
	for try := int64(0); len(servers) > 0; try++ {
		errs, fetched := c.race(servers, id, accept)
		if fetched {
			return nil
		}
		var again []*url.URL
		for i, err := range errs {
			if _, retry := errors.AsType[transient](err); retry && try < c.retries {
				again = append(again, servers[i])
				continue
			} else if errors.Is(err, errSilent) {
				silent.Store(servers[i].String(), true)
			}
			failures = append(failures, failure(servers[i], id, err))
		}
		servers = again
	}
	return failures
}

func failure(server *url.URL, id string, err error) error {
	return fmt.Errorf("debuginfod: %s: %w", server.JoinPath(id, "debuginfo").Redacted(), err)
}

// race returns an error for each server, unless one had the file.
func (c *Client) race(servers []*url.URL, id string, accept func(*os.File) error) (errs []error, fetched bool) {
	type answer struct {
		server int
		body   io.ReadCloser
		err    error
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	answers := make(chan answer, len(servers))
	for i, server := range servers {
		go func() {
			body, err := c.request(ctx, server.JoinPath(id, "debuginfo"))
			answers <- answer{i, body, err}
		}()
	}
	errs = make([]error, len(servers))
	for range servers {
		a := <-answers
		if a.err == nil {
			if !fetched {
				a.err = c.store(id, a.body, accept)
			}
			_ = a.body.Close() // it was only read
		}
		if errs[a.server] = a.err; a.err == nil {
			fetched = true
			cancel()
		}
	}
	return errs, fetched
}

func (c *Client) request(ctx context.Context, address *url.URL) (io.ReadCloser, error) {
	if address.Scheme == "file" {
		file, err := os.Open(address.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errors.New("not found")
		}
		return file, err
	}
	body := &watchedBody{silence: c.silence, maxTime: c.maxTime}
	body.ctx, body.cancel = context.WithCancelCause(ctx)
	request, err := http.NewRequestWithContext(body.ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = c.headers.Clone()
	if c.maxSize > 0 {
		request.Header.Set("X-Debuginfod-Maxsize", strconv.FormatInt(c.maxSize, 10))
	}
	if c.maxTime > 0 {
		body.deadline = time.Now().Add(c.maxTime)
	}
	var response *http.Response
	err = body.watch(func() (err error) {
		response, err = (&http.Client{CheckRedirect: c.redirect}).Do(request) //nolint:bodyclose // the caller does
		return errors.Unwrap(err)                                             // the caller names the URL
	})
	if err != nil {
		return nil, err
	}
	body.ReadCloser = response.Body
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError:
		err = transient{errors.New(response.Status)}
	case status == http.StatusNotAcceptable && c.maxSize > 0, c.maxSize > 0 && response.ContentLength > c.maxSize:
		err = errTooLarge
	case status != http.StatusOK:
		err = errors.New(response.Status)
	default:
		return body, nil
	}
	return nil, errors.Join(err, body.Close())
}

var errTooLarge = errors.New("the file is larger than DEBUGINFOD_MAXSIZE")

// redirect keeps the user's headers, which may be credentials, from servers that the user did not name.
func (c *Client) redirect(request *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	if first := via[0].URL; request.URL.Host != first.Host || request.URL.Scheme != first.Scheme {
		for name := range c.headers {
			request.Header.Del(name)
		}
	}
	return nil
}

// A watchedBody ends a transfer that has been silent for too long, however large its file.
type watchedBody struct {
	io.ReadCloser
	ctx              context.Context
	cancel           context.CancelCauseFunc
	silence, maxTime time.Duration
	deadline         time.Time // by maxTime
}

func (b *watchedBody) watch(wait func() error) error {
	if b.silence > 0 {
		defer time.AfterFunc(b.silence, func() { b.cancel(errSilent) }).Stop()
	}
	if b.maxTime > 0 {
		defer time.AfterFunc(time.Until(b.deadline), func() { b.cancel(errors.New("not done within DEBUGINFOD_MAXTIME")) }).Stop()
	}
	switch err := wait(); {
	case err == nil || errors.Is(err, io.EOF) && b.ReadCloser != nil:
		return err
	case b.ctx.Err() != nil:
		return context.Cause(b.ctx)
	default:
		return transient{err}
	}
}

func (b *watchedBody) Read(p []byte) (n int, err error) {
	err = b.watch(func() (err error) {
		n, err = b.ReadCloser.Read(p)
		return err
	})
	return n, err
}

// store makes the entry's directory last, so that an interrupted download leaves none.
func (c *Client) store(id string, body io.Reader, accept func(*os.File) error) error {
	if err := os.MkdirAll(c.cache, 0o700); err != nil {
		return err
	}
	whole := filepath.Join(c.cache, id+"."+rand.Text())
	file, err := output.Create(context.Background(), whole)
	if err != nil {
		return err
	}
	defer file.Discard()
	if c.maxSize > 0 {
		body = io.LimitReader(body, c.maxSize+1)
	}
	if size, err := io.Copy(file, body); err != nil {
		return err
	} else if c.maxSize > 0 && size > c.maxSize {
		return errTooLarge
	}
	if err := accept(file.File); err != nil {
		return fmt.Errorf("the server's file: %w", err)
	}
	if err := file.Commit(); err != nil {
		return err
	}
	defer os.Remove(whole) //nolint:errcheck // it has been renamed, or that error is reported
	return errors.Join(os.MkdirAll(filepath.Dir(c.Cached(id)), 0o700), os.Rename(whole, c.Cached(id)))
}
