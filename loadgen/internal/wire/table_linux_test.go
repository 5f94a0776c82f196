package wire

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheTableOfDescriptorsIsGrownBeforeTheLoad(t *testing.T) {
	NewHTTP1(&Dialer{URL: &url.URL{Scheme: "http", Host: "127.0.0.1"}}, http.Header{}, false).Close()
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "FDSize:")
	var size uint64
	var limit unix.Rlimit
	if _, err := fmt.Sscan(rest, &size); err != nil || unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		t.Skip("this kernel does not tell the table's size")
	}
	if want := min(limit.Cur, mostDescriptors); size < want {
		t.Errorf("the table holds %d, want %d", size, want)
	}
}
