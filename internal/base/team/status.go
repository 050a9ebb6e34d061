package team

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/base/fileerr"
)

type state string

const (
	working  state = "working"
	shared   state = "shared"   // its share is done, or has failed
	finished state = "finished" // rank 0: the outcome is known
	left     state = "left"
)

// A status is the content of a rank's file.
type status struct {
	State   state
	Failure string
	Beat    int64  // differs in every version, and between launches
	Host    string // where the file is locked while the rank lives, or ""
}

const maxFailure = 1000

// A statusFile is rewritten in place, so that it keeps its lock. A reader ignores a torn version, and what follows a shorter one.
type statusFile struct {
	status
	file *os.File
}

func statusPath(dir string, rank int) string { return filepath.Join(dir, fmt.Sprint("rank-", rank)) }

func createStatus(dir string, rank int) (*statusFile, error) {
	file, err := os.OpenFile(statusPath(dir, rank), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fileerr.Plain(err)
	}
	s := &statusFile{status{State: working, Beat: time.Now().UnixNano()}, file}
	switch err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); {
	case err == nil:
		s.Host, _ = os.Hostname() // without it, only silence shows that the rank died
	case errors.Is(err, unix.EWOULDBLOCK):
		s.close()
		return nil, fmt.Errorf("%s: another job's rank %d is at work there", dir, rank)
	}
	return s, nil
}

func (s *statusFile) close() { _ = s.file.Close() } // it only holds the lock

func (s *statusFile) set(to state, err error) {
	if s.State = to; err != nil {
		s.Failure = fmt.Sprintf("%.*s", maxFailure, err)
	}
}

func (s *statusFile) publish() error {
	s.Beat++
	data, err := json.Marshal(s.status)
	if err != nil {
		return err
	}
	return fileerr.Plain(writeInPlace(s.file.Name(), data))
}

// writeInPlace opens the file anew, since NFS passes data on when a file is closed.
func writeInPlace(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

var errEnded = errors.New("the rank has ended")

// readStatus returns errEnded if the file is gone, or with its last status if a rank of the given host no longer locks it.
func readStatus(path, host string) (s status, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return status{}, errEnded
	} else if err != nil {
		return status{}, err
	}
	defer file.Close()
	if host != "" && unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
		err = errEnded
	}
	if json.NewDecoder(io.LimitReader(file, 8*maxFailure)).Decode(&s) != nil {
		s = status{}
	}
	return s, err
}
