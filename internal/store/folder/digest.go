package folder

import (
	"context"

	"github.com/assay/assay/signing"
)

// SignedDigest checks a run's signatures and files, but not its figures, and returns the digest of its contents.
func SignedDigest(ctx context.Context, dir string, policy signing.Policy) (string, error) {
	result, err := signing.Verify(ctx, dir, runKind.predicate(), policy)
	if err != nil {
		return "", err
	}
	return result.Digest, nil
}
