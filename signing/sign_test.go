package signing

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func TestSignRefusesWhatWouldNotSurviveAnUpload(t *testing.T) {
	for refusal, spoil := range map[string]func(t *testing.T, dir string){
		"is a dotfile":       func(t *testing.T, dir string) { write(t, dir, "evidence/.env", "") },
		"is an empty folder": func(t *testing.T, dir string) { check(t, os.Mkdir(filepath.Join(dir, "a"), 0o777)) },
		"is not a folder":    func(t *testing.T, dir string) { write(t, dir, "signatures", "") },
		"is a symbolic link": func(t *testing.T, dir string) { symlink(t, t.TempDir(), filepath.Join(dir, "signatures")) },
		"a control character": func(t *testing.T, dir string) {
			if runtime.GOOS == "windows" {
				t.Skip("Windows has no such names")
			}
			write(t, dir, "a\nb", "")
		},
		"is not a regular file": func(t *testing.T, dir string) {
			t.Chdir(dir) // a socket's path must be short
			socket, err := net.Listen("unix", "socket")
			if err != nil {
				t.Skipf("cannot make a socket here: %v", err)
			}
			t.Cleanup(func() { socket.Close() })
		},
	} {
		t.Run(refusal, func(t *testing.T) {
			dir := newFolder(t)
			spoil(t, dir)
			_, err := Sign(t.Context(), dir, runType, newSigner("own"), Options{})
			wantError(t, err, refusal)
			_, err = Digest(t.Context(), dir)
			wantError(t, err, refusal)
			wantUnsigned(t, dir)
		})
	}
	_, err := Sign(t.Context(), t.TempDir(), runType, newSigner("own"), Options{})
	wantError(t, err, "holds no files")
}

func wantUnsigned(t *testing.T, dir string) {
	t.Helper()
	if left, _ := os.ReadDir(filepath.Join(dir, "signatures")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestSigningAgain(t *testing.T) {
	signer, dir := newSigner("own"), newFolder(t)
	name := mustSign(t, dir, signer, Options{})
	first := read(dir, name)
	if again := mustSign(t, dir, signer, Options{}); again != name || read(dir, name) != first {
		t.Error("signing again changed the bundle")
	}
	write(t, dir, name, "damaged")
	mustSign(t, dir, signer, Options{})
	if result := mustVerify(t, dir, trusting(signer)); len(result.Ignored) > 0 {
		t.Errorf("the damaged bundle was not replaced: %+v", result)
	}
}

func TestSignRefusesAFolderThatChangedSinceItWasSigned(t *testing.T) {
	first, dir := newSigner("first"), newFolder(t)
	mustSign(t, dir, first, Options{})
	if _, err := Sign(t.Context(), dir, "other", first, Options{}); !errors.Is(err, ErrNotTrusted) {
		t.Errorf("another predicate type: %v", err)
	}
	write(t, dir, "report.json", "faster")
	for _, signer := range []*Signer{first, newSigner("second")} {
		_, err := Sign(t.Context(), dir, runType, signer, Options{})
		if !errors.Is(err, ErrNotTrusted) || !strings.Contains(err.Error(), `"report.json" was changed`) {
			t.Errorf("got %v", err)
		}
	}
	check(t, os.RemoveAll(filepath.Join(dir, "signatures")))
	mustSign(t, dir, first, Options{})
	mustVerify(t, dir, trusting(first))
}

func TestSignersAtOnce(t *testing.T) {
	a, b, dir := newSigner("a"), newSigner("b"), newFolder(t)
	var wg sync.WaitGroup
	for _, signer := range []*Signer{a, b, newSigner("c")} {
		wg.Go(func() {
			if _, err := Sign(t.Context(), dir, runType, signer, Options{}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	mustVerify(t, dir, trusting(a, b))
	if left := must(os.ReadDir(filepath.Join(dir, "signatures"))); len(left) != 3 {
		t.Errorf("signatures/ holds %v", left)
	}
}
