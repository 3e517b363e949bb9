package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/meanfield/meanfield/internal/progress"
)

const (
	// lockPatience covers the short time for which a coordinator that was just killed still holds its lock.
	lockPatience = 750 * time.Millisecond
	lockRetry    = lockPatience / 25
	// Where the file system has no locks, the holder rewrites the lock file at each heartbeat. Another process may take
	// the folder once the file has not changed for a while.
	beat    = time.Second
	silence = 5 * beat
)

var errInUse = errors.New("is in use by another coordinator")

// lock keeps a folder for one process. It uses the file system's lock or, where there is none, a heartbeat.
type lock struct {
	path string
	// file stays open, so that no other file can get its inode and be mistaken for it.
	file    *os.File
	token   []byte // with a heartbeat, what the file begins with for as long as it is ours
	release func() error
}

// tryLock takes the file system's lock. Tests replace it to play other file systems.
var tryLock = func(ctx context.Context, path string, flag int) (release func() error, err error) {
	held := flock.New(path, flock.SetFlag(flag))
	_, err = held.TryLockContext(ctx, lockRetry)
	return held.Close, err
}

func takeLock(dir string) (*lock, error) {
	l := &lock{path: filepath.Join(dir, lockName)}
	err := l.take()
	if err == nil {
		return l, nil
	}
	l.file.Close()
	if errors.Is(err, errInUse) {
		return nil, &RefusedError{dir, err.Error()}
	}
	return nil, &RefusedError{dir, "cannot be locked: " + err.Error()}
}

func (l *lock) take() (err error) {
	// NFSv4 locks only a file that is open for writing. A folder that cannot be written may still be finished.
	flag := os.O_RDWR
	l.file, err = os.OpenFile(l.path, flag|os.O_CREATE, 0o666)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		flag = os.O_RDONLY
		l.file, err = os.OpenFile(l.path, flag|os.O_CREATE, 0o666)
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	l.release, err = tryLock(ctx, l.path, flag)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errInUse
	case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK):
		return l.startHeartbeat()
	}
	return err
}

// startHeartbeat takes the folder unless another process still rewrites the lock file. If that process was only
// slow, it finds its token gone, and stops.
func (l *lock) startHeartbeat() error {
	if err := l.awaitSilence(); err != nil {
		return err
	}
	l.token = []byte(rand.Text())
	if _, err := l.file.WriteAt(l.token, 0); err != nil {
		return err
	}
	stop := progress.Every(beat, func() {
		if l.held() {
			// A beat that fails only lets another process take over, which held then shows.
			_, _ = l.file.WriteAt(fmt.Append(nil, time.Now().UnixNano()), int64(len(l.token)))
			_ = l.file.Sync()
		}
	})
	l.release = func() error {
		stop()
		if !l.held() {
			return nil
		}
		return l.file.Truncate(0)
	}
	return l.file.Sync()
}

// awaitSilence compares contents, never clocks, which differ among the machines that share a disk.
func (l *lock) awaitSilence() error {
	first, err := os.ReadFile(l.path)
	latest := first
	for began := time.Now(); err == nil && len(latest) > 0 && time.Since(began) < silence; {
		if !bytes.Equal(latest, first) {
			return errInUse
		}
		time.Sleep(lockRetry)
		latest, err = os.ReadFile(l.path)
	}
	return err
}

// held reports whether the path still leads to the file that was locked.
func (l *lock) held() bool {
	ours, oursErr := l.file.Stat()
	found, foundErr := os.Stat(l.path)
	if oursErr != nil || foundErr != nil || !os.SameFile(ours, found) {
		return false
	}
	if l.token == nil {
		return true
	}
	contents, err := os.ReadFile(l.path)
	return err == nil && bytes.HasPrefix(contents, l.token)
}

func (l *lock) close() error {
	if l.release == nil {
		return nil
	}
	err := errors.Join(l.release(), l.file.Close())
	l.release = nil
	return err
}
