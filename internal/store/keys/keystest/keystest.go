// Package keystest gives a package's tests a signing key that is not the user's.
package keystest

import (
	"context"
	"os"
	"testing"

	"github.com/assay/assay/internal/store/keys"
)

// Main runs the tests with ASSAY_HOME in a scratch folder, having set signer to the key there.
func Main(m *testing.M, signer **keys.Signer) {
	home, err := os.MkdirTemp("", "assay-home-")
	if err == nil {
		err = os.Setenv("ASSAY_HOME", home)
	}
	if err == nil {
		*signer, err = new(keys.SignFlags).Resolve(context.Background())
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	m.Run()
}
