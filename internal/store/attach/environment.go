package attach

import (
	"context"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/evidence"
)

// Environment adds files of assay config and assay probe to those that the old run had.
func Environment(paths []string) Step {
	return func(_ context.Context, d *Draft) error {
		attachments, err := evidence.LoadAttachments(paths)
		if err != nil {
			return err
		}
		old, err := evidence.Read(d.From, 0)
		if err != nil {
			return err
		}
		return old.Store(d.Dir, attachments, secret.Scrub)
	}
}
