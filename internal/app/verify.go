package app

import (
	"context"

	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
)

// Verify checks a folder against the signers that the user names.
func Verify(ctx context.Context, dir string, named *keys.TrustFlags) (*folder.Verified, error) {
	// A wrong path is said before a missing key.
	if _, err := folder.KindOf(dir); err != nil {
		return nil, err
	}
	policy, err := named.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	return folder.Verify(ctx, dir, policy)
}
