package runview

import (
	"testing"

	"github.com/assay/assay/report"
)

func TestTheFirstScreenHasTheServersLoadOnlyWhereItTells(t *testing.T) {
	for load, tells := range map[report.ServerLoad]bool{{Running: 4}: false, {Running: 2, Waiting: 2}: true, {Running: 80}: true} {
		p := &report.Phase{Plan: report.PhaseLog{Server: &load}, Concurrency: report.Concurrency{Peak: 4}}
		if got := serverGist(p); (got != "") != tells {
			t.Errorf("beside 4 requests, %+v gives %q", load, got)
		}
	}
}
