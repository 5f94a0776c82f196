package line

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/go-faster/jx"
	"pgregory.net/rapid"

	"github.com/assay/assay/loadgen/record"
)

func encode(t interface{ Fatal(...any) }, r *record.Record) []byte {
	text, err := new(Encoder).Encode(r)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func marshal(t rapid.TB, r record.Record) string {
	if r.ChunksUS == nil {
		r.ChunksUS = []int64{}
	}
	l := struct {
		record.Record
		Error *string `json:"error"`
		Shown
	}{Record: r}
	if r.Error != "" {
		l.Error = &r.Error
	}
	if r.Status == record.OK && len(r.ChunksUS) > 0 {
		l.TTFT = new(float64(r.ChunksUS[0]) / 1000)
	}
	if r.Status == record.OK && r.FinishUS != nil {
		l.E2E = new(float64(*r.FinishUS) / 1000)
	}
	if !r.Unwritten {
		l.SendLag = new(float64(max(r.SentUS-r.PlannedUS, 0)) / 1000)
	}
	text, err := json.Marshal(l)
	if err != nil {
		t.Fatal(err)
	}
	return string(text) + "\n"
}

// The records are drawn by reflection, so a field of a kind that cannot be read back fails this test.
func TestSameAsEncodingJSON(t *testing.T) {
	records := rapid.Make[record.Record]()
	rapid.Check(t, func(t *rapid.T) {
		r := records.Draw(t, "record")
		if rapid.Bool().Draw(t, "ok") {
			r.Status = record.OK
		}
		got, want := encode(t, &r), marshal(t, r)
		if string(got) != want {
			t.Fatalf("got  %swant %s", got, want)
		}
		var d Decoder
		if err := readLine(jx.DecodeBytes(got), reflect.ValueOf(&d.line).Elem()); err != nil {
			t.Fatal(err)
		}
		if back := marshal(t, d.line.Record); back != want {
			t.Fatalf("read %swant %s", back, want)
		}
	})
}

func TestReleasedLinesAreWrittenAsTheyWere(t *testing.T) {
	var d Decoder
	var e Encoder
	for _, run := range []string{"../../testdata/assay-1", "../../../cmd/assay/testdata/v1/run"} {
		data, err := os.ReadFile(run + "/requests.jsonl")
		if err != nil {
			t.Fatal(err)
		}
		for want := range bytes.Lines(data) {
			r, err := d.Decode(want)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := e.Encode(r); err != nil || !bytes.Equal(got, want) {
				t.Errorf("got  %swant %s%v", got, want, err)
			}
		}
	}
}

func sample() *record.Record {
	return &record.Record{
		ID: "é\n", Measured: true, Purpose: record.Measure, Status: record.OK, SentUS: 1234, FinishUS: new(int64(30)), Tags: []string{"a"},
		ChunksUS: []int64{10, 20}, ChunkTokens: []int{1, 2}, Doubts: []record.Doubt{{Chunk: -1, US: 3}}, Answer: &record.Answer{Text: "x"},
	}
}

func TestValidate(t *testing.T) {
	if err := Validate(sample()); err != nil {
		t.Fatal(err)
	}
	for name, spoil := range map[string]func(*record.Record){
		"no status":       func(r *record.Record) { r.Status = "" },
		"no finish":       func(r *record.Record) { r.FinishUS = nil },
		"negative round":  func(r *record.Record) { r.Round = -1 },
		"negative tokens": func(r *record.Record) { r.OutputTokens = new(-1) },
		"endless":         func(r *record.Record) { r.EndUS = 1 << 60 },
		"too few counts":  func(r *record.Record) { r.ChunkTokens = []int{1} },
		"too many tokens": func(r *record.Record) { r.ChunkTokens = []int{MaxTokens, 1} },
		"stray doubt":     func(r *record.Record) { r.Doubts[0].Chunk = 2 },
	} {
		r := sample()
		spoil(r)
		if Validate(r) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(f, sample()))
	f.Add([]byte(`{"status":"timeout","unwritten":true,"lag":null,"new":[{"a":1e9}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := new(Decoder).Decode(text)
		if err != nil {
			return
		}
		var want record.Record
		if err := json.Unmarshal(text, &want); err != nil {
			t.Fatalf("encoding/json refuses what was accepted: %v", err)
		}
		// encoding/json replaces bytes that are not UTF-8 when it reads, and Encode when it writes.
		var got record.Record
		if err := json.Unmarshal(encode(t, r), &got); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) && !bytes.Equal(encode(t, &got), encode(t, &want)) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}
