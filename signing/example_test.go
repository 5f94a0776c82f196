package signing_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/assay/assay/signing"
)

func Example() {
	const kind = "https://example.com/results/v1"
	ctx := context.Background()
	tmp, err := os.MkdirTemp("", "signing")
	check(err)
	defer os.RemoveAll(tmp)
	dir, key := filepath.Join(tmp, "results"), filepath.Join(tmp, "ci")
	check(os.Mkdir(dir, 0o777))
	check(os.WriteFile(filepath.Join(dir, "score.txt"), []byte("42"), 0o666))

	// The signer keeps ci.key, and hands out ci.pub.
	check(signing.GenerateKeyPair(key, []byte("password")))
	signer, err := signing.LoadSigner(ctx, key+".key", []byte("password"))
	check(err)
	_, err = signing.Sign(ctx, dir, kind, signer, signing.Options{})
	check(err)

	public, err := signing.LoadPublicKey(ctx, key+".pub")
	check(err)
	policy := signing.Policy{Keys: []*signing.PublicKey{public}}
	result, err := signing.Verify(ctx, dir, kind, policy)
	check(err)
	fmt.Println("signers:", len(result.Signatures))

	check(os.WriteFile(filepath.Join(dir, "score.txt"), []byte("43"), 0o666))
	_, err = signing.Verify(ctx, dir, kind, policy)
	fmt.Println("refused after an edit:", errors.Is(err, signing.ErrNotTrusted))
	// Output:
	// signers: 1
	// refused after an edit: true
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
