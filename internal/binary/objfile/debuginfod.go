package objfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// defaultStall is elfutils' default for DEBUGINFOD_TIMEOUT.
const defaultStall = 90 * time.Second

func debuginfodServers() []string { return strings.Fields(os.Getenv("DEBUGINFOD_URLS")) }

// debuginfodCache returns the place that elfutils' client uses, so that gdb and we fetch a file once.
func debuginfodCache(id string) (string, error) {
	root := os.Getenv("DEBUGINFOD_CACHE_PATH")
	if root == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		root = filepath.Join(base, "debuginfod_client")
	}
	return filepath.Join(root, id, "debuginfo"), nil
}

// firstOrFetch tries the paths and then, only if the user asked for it, debuginfod.
func (s *Finder) firstOrFetch(paths []string, id string, accept func(*File) error) *File {
	if file := s.first(paths, accept); file != nil || !s.Debuginfod || id == "" {
		return file
	}
	cached, err := debuginfodCache(id)
	if err != nil {
		s.record("", nil, fmt.Errorf("debuginfod: %w", err))
		return nil
	}
	if file := s.first([]string{cached}, accept); file != nil {
		return file
	}
	for _, server := range debuginfodServers() {
		url := strings.TrimSuffix(server, "/") + "/buildid/" + id + "/debuginfo"
		if err := download(url, cached, accept); err != nil {
			s.record("", nil, fmt.Errorf("debuginfod: %w", err))
		} else if file := s.first([]string{cached}, accept); file != nil {
			return file
		}
	}
	return nil
}

// download puts a file in the cache only when it is whole and of the right build.
func download(url, path string, accept func(*File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // the first error is the one to report
	if err := fetch(url, pending); err != nil {
		return err
	}
	file, err := Open(pending.Name())
	if err == nil {
		err = errors.Join(Guard(func() error { return accept(file) }), file.Close())
	}
	if err != nil {
		return fmt.Errorf("the server's file: %w", err)
	}
	return pending.CloseAtomicallyReplace()
}

// fetch gives up when the server is silent for too long, however large the file.
func fetch(url string, w io.Writer) error {
	stall := defaultStall
	if seconds, err := strconv.Atoi(os.Getenv("DEBUGINFOD_TIMEOUT")); err == nil && seconds > 0 {
		stall = time.Duration(seconds) * time.Second
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	timer := time.AfterFunc(stall, func() { cancel(fmt.Errorf("no answer for %v", stall)) })
	defer timer.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", request.URL.Redacted(), response.Status)
	}
	for err == nil {
		timer.Reset(stall)
		_, err = io.CopyN(w, response.Body, 64<<10)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("%s: %w", request.URL.Redacted(), err)
}
