package signing

import (
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/base/sanitize"
)

// ErrNotTrusted matches every error that says a signature or a digest does not
// hold. Errors that only prevent the check, such as an unreadable folder or an
// impossible policy, do not match it.
var ErrNotTrusted = errors.New("not trusted")

// ErrPassword matches the error for a private key that the password does not open.
var ErrPassword = errors.New("wrong password")

func notTrusted(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrNotTrusted, fmt.Sprintf(format, args...))
}

// listed joins the first few items, so that one message stays readable however
// much is wrong.
func listed(items []string) string {
	const most = 10
	if len(items) <= most {
		return strings.Join(items, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(items[:most], "; "), len(items)-most)
}

// printable makes text from a bundle or a server fit for one line of a terminal.
func printable(text string) string {
	return sanitize.Line(fmt.Sprintf("%.400s", strings.TrimSpace(text)))
}
