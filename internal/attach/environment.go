package attach

import (
	"context"

	"github.com/assay/assay/internal/environment"
	"github.com/assay/assay/internal/secret"
)

// Environment adds files of assay config and assay probe to those that the old run had.
func Environment(paths []string) Step {
	return func(_ context.Context, d *Draft) error {
		attachments, err := environment.LoadAttachments(paths)
		if err != nil {
			return err
		}
		old, err := environment.Read(d.From, 0)
		if err != nil {
			return err
		}
		return old.Store(d.Dir, attachments, secret.Scrub)
	}
}
