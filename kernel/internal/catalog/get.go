package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/lock"
)

// patience is how long a server may send nothing.
var patience = time.Minute

// Get downloads the set to its folder under dir. Files gather in a hidden folder, and move into
// place only when all have passed their checksums; an interrupted download resumes. A file already
// in place is kept if it is right, and otherwise renamed to end in ".replaced".
//
// progress is called often with the bytes of the whole set that are done.
func (s Set) Get(ctx context.Context, dir string, progress func(done, total int64)) error {
	switch {
	case len(s.Files) == 0:
		return fmt.Errorf("%s has no checksummed download; get it from %s and put it in %s", s.Name, cmp.Or(s.Page, "its makers"), filepath.Join(dir, s.Folder))
	case dir == "":
		return errors.New("no data folder was given; pass --data DIR")
	}
	folder, staging := filepath.Join(dir, s.Folder), filepath.Join(dir, "."+s.Folder+".partial")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	release, err := lock.Wait(ctx, filepath.Join(dir, "."+s.Folder+".lock"))
	if err != nil {
		return fmt.Errorf("waiting for another download of %s: %w", s.Name, err)
	}
	defer release()
	if err := os.MkdirAll(staging, 0o755); err != nil {
		return err
	}
	var fetched []string
	var done int64
	for _, f := range s.Files {
		if !f.isAt(filepath.Join(folder, f.name())) {
			err := s.fetch(ctx, f, filepath.Join(staging, f.name()), func(n int64) { progress(done+n, s.Bytes()) })
			if err != nil {
				return fmt.Errorf("%w; run the command again to resume, or put the file in %s by hand", err, folder)
			}
			fetched = append(fetched, f.name())
		}
		done += f.Bytes
		progress(done, s.Bytes())
	}
	return install(fetched, staging, folder)
}

// fetch tries each of a file's addresses in turn.
func (s Set) fetch(ctx context.Context, f File, path string, progress func(int64)) (failures error) {
	addresses := []string{f.URL}
	if s.Mirror != "" {
		addresses = append(addresses, s.Mirror+f.name())
	}
	for _, f.URL = range addresses {
		err := f.fetch(ctx, path, progress)
		if err == nil {
			return nil
		}
		if failures = errors.Join(failures, fmt.Errorf("downloading %s: %w", f.URL, err)); ctx.Err() != nil {
			break
		}
	}
	return failures
}

func install(names []string, staging, folder string) error {
	if _, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(staging, folder)
	}
	for _, name := range names {
		target := filepath.Join(folder, name)
		if err := os.Rename(target, target+".replaced"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Rename(filepath.Join(staging, name), target); err != nil {
			return err
		}
	}
	return os.RemoveAll(staging)
}

// isAt reports whether the path holds exactly this file.
func (f File) isAt(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != f.Bytes {
		return false
	}
	r, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = r.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, r)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == f.SHA256
}

// fetch completes the file at path. If what an earlier run left proves wrong, it starts afresh.
func (f File) fetch(ctx context.Context, path string, progress func(int64)) error {
	var have int64
	if info, err := os.Stat(path); err == nil {
		have = info.Size()
	}
	if have < f.Bytes {
		if err := f.download(ctx, path, have, progress); err != nil {
			return err
		}
	}
	if f.isAt(path) {
		return nil
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	if have > 0 {
		return f.fetch(ctx, path, progress)
	}
	return fmt.Errorf("it is not the %d bytes with SHA-256 checksum %s, and was discarded", f.Bytes, f.SHA256)
}

func (f File) download(ctx context.Context, path string, have int64, progress func(int64)) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(fmt.Errorf("the server sent nothing for %v", patience)) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.URL, nil)
	if err != nil {
		return err
	}
	// Naming an encoding stops the client from unpacking a .gz that is served as gzip-encoded.
	request.Header.Set("Accept-Encoding", "identity")
	if have > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", have))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	mode := os.O_APPEND
	switch response.StatusCode {
	case http.StatusPartialContent:
	case http.StatusOK:
		mode, have = os.O_TRUNC, 0
	case http.StatusRequestedRangeNotSatisfiable:
		return nil // the checksum fails, and fetch starts afresh
	default:
		return fmt.Errorf("the server answered %s", response.Status)
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Sync(), out.Close()) }()
	body := io.LimitReader(response.Body, f.Bytes-have+1)
	_, err = io.Copy(io.MultiWriter(out, counter(func(n int) {
		watchdog.Reset(patience)
		have += int64(n)
		progress(min(have, f.Bytes))
	})), body)
	return err
}

type counter func(n int)

func (c counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}
