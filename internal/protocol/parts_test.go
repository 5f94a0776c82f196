package protocol_test

import (
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

func TestEachRouteHasItsOwnFormForMedia(t *testing.T) {
	request := record.Request{Messages: []record.Message{{Role: "user", Content: "é? b", CacheMarks: []int{5}, Media: []record.Media{
		{Type: "image/png", Data: []byte("png"), At: 1}, {Type: "audio/mpeg", Data: []byte("mp3"), Duration: time.Second, At: 99},
	}}}}
	for api, want := range map[record.API]string{
		record.Chat: `[{"type":"text","text":"é"},{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}},{"type":"text","text":"? b"},` +
			`{"type":"input_audio","input_audio":{"format":"mp3","data":"bXAz"}}]`,
		record.Responses: `[{"type":"input_text","text":"é"},{"type":"input_image","image_url":"data:image/png;base64,cG5n","detail":"auto"},` +
			`{"type":"input_text","text":"? b"}]`,
		record.Messages: `[{"type":"text","text":"é"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"cG5n"}},` +
			`{"type":"text","text":"? b","cache_control":{"type":"ephemeral"}}]`,
	} {
		p, _ := protocol.ForAPI(api)
		if body := string(p.Body("m", &request)); !strings.Contains(body, `[{"role":"user","content":`+want+`}]`) {
			t.Errorf("%s: %s", api, body)
		}
	}
}
