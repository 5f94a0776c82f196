// Package signing signs a folder of files, and verifies it against signers that
// the caller trusts.
//
// Each signer adds a Sigstore bundle (v0.3) to the folder's signatures/. The
// bundle holds a DSSE envelope around an in-toto v1 statement, whose subjects
// are the SHA-256 digests of all other files, by slash-separated path. Cosign
// reads these bundles, and folders signed today will verify in every later
// release.
//
// Trust comes only from the [Policy], never from the folder. Verifying uses no
// network, and signing contacts only the services whose URLs it is given.
package signing
