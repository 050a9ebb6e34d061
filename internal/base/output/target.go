package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/base/input"
)

// maxLinks is Linux's own limit on a chain of links.
const maxLinks = 40

// followLinks returns the name that path's last element leads to, which need not exist.
func followLinks(path string) (string, error) {
	for range maxLinks {
		to, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // it is no link, and writing reports any other trouble
		}
		// Join would drop a "..", which is wrong below a directory that is itself a link.
		if dir, _ := filepath.Split(path); !filepath.IsAbs(to) {
			to = dir + to
		}
		path = to
	}
	return "", unix.ELOOP
}

// Check makes the refusals that Write would, so that a slip shows before the work and not after.
func Check(path string) error {
	if IsStdout(path) || isStream(path) {
		return nil
	}
	target, err := followLinks(path)
	if err != nil {
		return writeError(path, err)
	}
	_, err = replaceable(path, target)
	return err
}

// replaceable returns the regular file at target, or nil if there is none. It
// fails if that file must stay. Messages call it path.
func replaceable(path, target string) (fs.FileInfo, error) {
	old, err := os.Lstat(target)
	if err != nil || !old.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // writing reports any trouble
	}
	if err := refuseInput(path, old); err != nil {
		return nil, err
	}
	// A rename asks only for the right to write the directory. Root has every
	// right, but does not mean to replace a file that was made read-only either.
	if old.Mode()&0o222 == 0 {
		return nil, writeError(path, errors.New("the file is read-only"))
	}
	if err := unix.Access(target, unix.W_OK); err != nil {
		return nil, writeError(path, err)
	}
	return old, nil
}

func refuseInput(path string, info fs.FileInfo) error {
	if input.WasRead(info) {
		return fmt.Errorf("%s: the output would replace the input", path)
	}
	return nil
}

// inherit gives a new file the owner, group and mode of the one that it replaces, as far as we may.
func inherit(file *os.File, old fs.FileInfo) {
	stat, mode := old.Sys().(*syscall.Stat_t), old.Mode().Perm()
	if file.Chown(int(stat.Uid), int(stat.Gid)) != nil && file.Chown(-1, int(stat.Gid)) != nil {
		if now, err := file.Stat(); err == nil && now.Sys().(*syscall.Stat_t).Gid != stat.Gid {
			mode &^= 0o070 &^ (mode << 3) // another group gets no more than everyone had
		}
	}
	_ = file.Chmod(mode) // undoes the umask, which some file systems refuse
}

// flush waits for the disk, where the file system has one to wait for.
func flush(file *os.File) error {
	if err := file.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// flushDirectory makes a new name last. The file is whole under one name or the other even if this fails.
func flushDirectory(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = errors.Join(dir.Sync(), dir.Close())
	}
}
