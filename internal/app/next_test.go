package app

import (
	"slices"
	"testing"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func TestTheNextDuelNamesEveryServer(t *testing.T) {
	got := urlsOf(report.Target{Routes: []report.Route{
		{Place: 1, URL: "http://a/v1/chat/completions", API: record.Chat},
		{Place: 1, URL: "http://a/v1/embeddings", API: record.Embeddings},
		{Place: 1, URL: "http://a/v1/messages", API: record.Messages},
		{Place: 2, URL: "http://b/v2/rerank", API: record.Rerank},
	}})
	if want := []string{"http://a/v1", "http://b/v2/rerank"}; !slices.Equal(got, want) {
		t.Errorf("the URLs are %q, want %q", got, want)
	}
}
