package measure

import (
	"context"

	"github.com/assay/assay/loadgen/record"
)

// sendFixed has the server embed or rank texts that are the same in every run, before any load. The
// measured ones are not, so only these can show whether two servers give the same results.
func (r *Runner) sendFixed(ctx context.Context) error {
	sent := map[string]bool{}
	for _, p := range r.phases {
		for _, request := range p.work.Fixed() {
			if sent[request.Keep.Prompt] {
				continue
			}
			sent[request.Keep.Prompt] = true
			if _, err := r.sender.sendRetrying(ctx, nil, record.Trial, request, r.sender.ifPassingFault()); err != nil {
				return err
			}
		}
	}
	return nil
}
