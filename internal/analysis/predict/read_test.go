package predict

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay/assay/report"
)

const (
	vidurHeader = "Request Id,request_e2e_time,request_scheduling_delay,prefill_e2e_time,request_inter_arrival_delay,request_num_prefill_tokens,request_num_decode_tokens\n"
	vidurSample = vidurHeader + "1,0.03,0.002,0.02,0.2,100,2\n0,0.03,2e-3,0.02,,100.0,2\n2,0.03,0.002,0.02,0.25,100,2\n3,,,,0.15,100,2\n"
	aisimSample = `{"session_id":"request_1","turn_index":0,"uuid":"u","arrival_time_ms":1,"first_admit_ms":2,"ttft_ms":16.53,"e2e_latency_ms":30,"terminal_status":"completed"}` + "\n"
)

func TestBadPredictionsAreRefusedWithTheirPlace(t *testing.T) {
	aisim := func(from, to string) string { return "\n" + strings.Replace(aisimSample, from, to, 1) }
	for _, c := range [][2]string{
		{" \n", "empty"},
		{"{\x00}\x00", "UTF-16 without a byte-order mark"},
		{aisimSample + aisimSample, "line 2: the request is also on line 1"},
		{aisimSample + aisimSample[:40], "line 2: it is not one whole JSON object"},
		{aisimSample + strings.Repeat(" ", maxLine+1), "line 2: the line is longer than"},
		{`{"id":"a","ttft_ms":3}`, "line 1: it has no arrival_time_ms"},
		{aisim(`"request_1"`, "null"), "line 2: it has no session_id"},
		{aisim("16.53", `"16.53"`), "line 2: ttft_ms cannot be this string"},
		{aisim("16.53", "-1"), "line 2: ttft_ms is -1"},
		{aisim("16.53", "31"), "line 2: the request ends before its first token"},
		{aisim("16.53", "0.5"), "line 2: the request is scheduled after its first token"},
		{aisim("completed", "lost"), `line 2: terminal_status is "lost"`},
		{"arrived_at,num_prefill_tokens,num_decode_tokens\n0,1,1\n", `line 1: there is no column "Request Id"`},
		{strings.ReplaceAll(vidurSample, ",", ";"), "not separated by commas"},
		{"prefill_e2e_time," + vidurSample, "two columns"},
		{vidurHeader, "no requests"},
		{vidurHeader + "0,0.03,0.0", "line 2: it has 3 fields"},
		{vidurHeader + "0,NaN,,,,1,1\n", "line 2: request_e2e_time is NaN"},
		{vidurHeader + "0,\"0,03\",,,,1,1\n", `line 2: request_e2e_time is "0,03"`},
		{vidurHeader + "0.5,1,,,,1,1\n", "line 2: Request Id is 0.5"},
		{vidurHeader + ",1,,,,1,1\n", "line 2: Request Id is empty"},
	} {
		if _, err := Read(strings.NewReader(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.200q gives %v, want %q", c[0], err, c[1])
		}
	}
}

func TestWindowsFilesReadTheSame(t *testing.T) {
	trace := traceOf(t, request(0, 50, nil))
	for text, want := range map[string]float64{aisimSample: 16.53, vidurSample: 20} {
		r := compareText(t, trace, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n \r\n"))
		near(t, r.Simulator, &r.TTFT.Predicted.Mean, want)
		r = compareText(t, trace, "\xff\xfe"+strings.Join(strings.Split(strings.ReplaceAll(text, "\n", "\r"), ""), "\x00")+"\x00")
		near(t, r.Simulator+" in UTF-16 with CR", &r.TTFT.Predicted.Mean, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(aisimSample)
	f.Add(vidurSample)
	stages := times{report.Queue: 5, report.Prefill: 25}
	trace := traceOf(f, request(0, 50, stages), request(20, 50, stages), request(450, 50, nil))
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		r, err := Compare(trace, p)
		if err != nil {
			return
		}
		// Encoding fails on a figure that is not finite.
		_, err = json.Marshal(r)
		must(t, err)
		if c := r.Coverage; c.Compared+c.Missing+c.Unfinished+c.Unjoined != 3 || c.Unmatched < 0 {
			t.Errorf("the coverage is %+v", c)
		}
	})
}
