package workfile

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/assay/assay/internal/base/textfile"
)

const (
	vidur = "arrived_at,num_prefill_tokens,num_decode_tokens\n"
	azure = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	clean = vidur + "0,1200,5\n1.25,30,6\n"
)

func gzipped(s string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = z.Write([]byte(s))
	_ = z.Close()
	return b.String()
}

func encoded(e encoding.Encoding, s string) string {
	out, err := e.NewEncoder().String(s)
	if err != nil {
		panic(err)
	}
	return out
}

func dated(first, second string) string {
	return azure + `"` + first + "\",1200,5\n\"" + second + "\",30,6\n"
}

func semicolons(rows string) string { return strings.ReplaceAll(vidur, ",", ";") + rows }

// spellings all hold the workload in clean.
var spellings = map[string]string{
	"gzip":                gzipped(clean),
	"BOM":                 bom + clean,
	"UTF-16":              encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(clean, ",", "\t")),
	"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
	"CR CR LF":            strings.ReplaceAll(clean, "\n", "\r\r\n"),
	"sep line":            "sep=:\n" + strings.ReplaceAll(clean, ",", ":"),
	"pipes":               strings.ReplaceAll(clean, ",", " | "),
	"header as words":     "Decode Tokens , Prompt Tokens ,Arrived At \n5,1200,0\n6,30,1.25",
	"index and extras":    ",arrived_at,note,isl,osl,\n0,0,\"a,\nb\",1200,5,\n1,1.25,\xff\xfe\xfd\xfc,30,6,\n",
	"blank rows":          vidur + "\n0,1200,5\n  \n,,\n# a note\n1.25,30,6\n,,\n\n",
	"titles":              "My trace\nExported,2024-01-01\n\n,Tokens,\n" + clean,
	"fence":               "```csv\n" + clean + "```\n",
	"dashes under header": vidur + "-,-,-\n0,1200,5\n1.25,30,6\n",
	"units row":           "time,isl,osl\n(ms),tokens,tokens\n0,1200,5\n1250,30,6\n",
	"unit in header":      "Timestamp (µs),isl,osl\n0,1200,5\n1250000,30,6\n",
	"seconds in header":   "Timestamp (s),isl,osl\n0,1200,5\n1.25,30,6\n",
	"seconds as a suffix": "timeS,isl,osl\n0,1200,5\n1.25,30,6\n",
	"totals":              clean + "Total,1230,11\n",
	"joined files":        vidur + "0,1200,5\n" + bom + vidur + "1.25,30,6\n",
	"unsorted":            vidur + "101.25,30,6\n100,1200,5\n",
	"points, exponents":   vidur + "0.0,1.2E+03,5.0\n125e-2,+30,6.000\n",
	"thousands commas":    vidur + "0,\"1,200\",5\n1.25,30,6\n",
	"decimal commas":      semicolons("0,0;1.200;5\n1,25;30;6\n"),
	"thousands points":    semicolons("0;1.200;5\n1,250;30;6\n"),
	"no-break spaces":     semicolons("0;1\u00a0200;5\n1,25;30;6\n"),
	"three places":        semicolons("0.000;1200;5\n1.250;30;6\n"),
	"full-width digits":   vidur + "0,１２００,5\n1.25,30,6\n",
	"unix seconds":        "timestamp,isl,osl\n1700000000.1,1200,5\n1700000001.35,30,6\n",
	"unix nanoseconds":    "timestamp,isl,osl\n1700000000000000000,1200,5\n1700000001250000000,30,6\n",
	"ISO dates":           dated("2024-01-31T23:59:59Z", "2024-01-31T20:30:00.25-03:30"),
	"loose zones":         dated("2024-01-31 23:59:59 UTC", "2024-01-31 20:30:00,25 -0330"),
	"day first":           dated("31/01/2024 23:59:59", "01/02/2024 0:00:00.25"),
	"month first":         dated("1/31/24 11:59:59 PM", "2/1/24 12:00:00.25 AM"),
	"either first":        dated("01/02/2024 10:00", "01/02/2024 10:00:01.25"),
	"dotted dates":        dated("01.02.2024 23:59:59", "02.02.2024 00:00:00.25"),
	"month names":         dated("31 Jan 2024 23:59:59", "Feb 1, 2024 00:00:00.25"),
	"times of day":        dated("9:59:59", "10:00:00.25"),
	"timedeltas":          dated("0 days 23:59:59", "1 days 00:00:00.250000"),
	"JSONL":               "// a note\n" + `{"Timestamp_ms": "0", "input_length": 1.2e3, "output_length": 5.0, "x": {"a": "}"}}` + "\n \n" + `{"timestamp_ms": 1250, "input_length": 30, "output_length": 6, "hash_ids": null}`,
	"JSON under a title":  "My trace\n" + `{"arrived_at": 0, "input_length": 1200, "osl": 5}{"arrived_at": 1.25, "isl": 30, "osl": 6}`,
	"JSON array":          "[\r\n {\r\n  \"arrived_at\": 0, \"isl\": 1200, \"osl\": 5\r\n },\r\n {\"arrived_at\": 1.25, \"isl\": 30, \"osl\": 6},\r\n]",
}

func TestSpellingsReadAlike(t *testing.T) {
	want, _ := load(t, clean, Options{})
	for name, content := range spellings {
		t.Run(name, func(t *testing.T) {
			f, rows := load(t, content, Options{})
			if f.ContentSHA256 != want.ContentSHA256 || rows[1].At != 1250*ms || rows[0].Turns[0].InputTokens+rows[1].Turns[0].InputTokens != 1230 {
				t.Errorf("read as %+v", rows)
			}
			if sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content))); f.SHA256 != sum {
				t.Errorf("SHA256 is %s, want %s", f.SHA256, sum)
			}
		})
	}
}

func TestTextReadsAlike(t *testing.T) {
	const text = "Größe „für“ 5 €, é"
	want, _ := load(t, text, Options{})
	for _, content := range []string{text + " \r\n", "prompt;id\n" + text + ";1\n", `{"prompt": "` + text + `"}`, `{"messages": [{"role": "user", "content": "` + text + `"}]}`} {
		for e, name := range map[encoding.Encoding]string{
			unicode.UTF8BOM: "", unicode.UTF16(unicode.BigEndian, unicode.UseBOM): "",
			charmap.Windows1252: "windows-1252", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM): "utf-16be",
		} {
			if f, rows := load(t, encoded(e, content), Options{Encoding: name}); f.ContentSHA256 != want.ContentSHA256 || f.Undecoded.Lines > 0 {
				t.Errorf("%q in %v read as %+v", content, e, rows)
			}
		}
	}
}

const blocks512 = `{"timestamp": 0, "input_length": 1100, "hash_ids": [1, 2, 3]}` + "\n"

var refusals = []struct {
	content string
	options Options
	want    string // after the path
}{
	{content: "", want: ": the file has no requests"},
	{content: vidur, want: ": the file has no requests"},
	{content: vidur + "0,5,0\n", want: ": none of the file's rows can be sent (no output tokens (a failed request): 1)"},
	{content: clean + "2,NaN,1\n", want: `:4: num_prefill_tokens is "NaN"; it must be a number`},
	{content: clean + "#DIV/0!,1,1\n", want: `:4: arrived_at is "#DIV/0!"`},
	{content: vidur + "0,-,-\n", want: `:2: num_prefill_tokens is "-"`},
	{content: clean + "2,-1,1\n", want: `:4: num_prefill_tokens is "-1"; it must not be negative`},
	{content: clean + "-2,1,1\n", want: `:4: arrived_at is "-2"; it must not be negative`},
	{content: clean + "2,1.234,1\n", want: `:4: num_prefill_tokens is "1.234"; it must be a whole number`},
	{content: clean + "2,1e9,1\n", want: `:4: num_prefill_tokens is "1e9"; the limit is 20000000 tokens`},
	{content: clean + "1e300,1,1\n", want: `:4: arrived_at is "1e300"; that is too large`},
	{content: clean + "1e12,1,1\n", want: ":4: the time is more than the limit of 5 years after that on line 2"},
	{content: clean + "2,,1\n", want: ":4: num_prefill_tokens is empty"},
	{content: clean + ",1,1\n", want: ":4: the row has no time"},
	{content: clean + "2,1\n", want: ":4: the row has fewer cells"},
	{content: clean + "2,1,200,1\n", want: ":4: the row has more cells"},
	{content: clean + "2024-01-01 00:00:00,1,1\n", want: ":4: the time is a date with no zone, but on line 2 it is a number"},
	{content: "9,9,9\n" + clean, want: ":1: a row of data above the header"},
	{content: "isl,osl,ISL\n1,2,3\n", want: ":1: isl is given twice"},
	{content: "timestamp,input_tokens,outptu_tokens\n1,2,3\n", want: ":1: no column gives the output length"},
	{content: "input,output\n100,20\n", want: `:2: input is "100"; if that is a length, name it input_tokens`},
	{content: "0.5,100,20\n0.7,100,20\n", want: ":1: this looks like a table"},
	{content: "id,utterance\n1,Hello there\n", want: ":1: this looks like a table"},
	{content: "prompt,id\n\"open,1\nnext,2\n", want: ":2: a quoted cell is not closed"},
	{content: "prompt,id\n\"open,1\n\"next\",2\n", want: ":2: a quoted cell is not closed"},
	{content: semicolons("1.000;12;5\n2.500;30;6\n"), want: `:2: "1.000" may have a decimal mark or a thousands separator`},
	{content: semicolons("0,5;12;5\n1,5;30;6\n2;x;1\n"), want: `:4: num_prefill_tokens is "x"`},
	{content: dated("01/02/2024 10:00", "02/02/2024 10:00"), want: `:2: "01/02/2024" may have the day or the month first`},
	{content: dated("23:59:59", "00:00:01"), want: ":3: the times of day may cross midnight"},
	{content: dated("17:04.0", "17:05.0"), want: `:2: timestamp is "17:04.0"`},
	{content: dated("2024-02-30 10:00:00", ""), want: `:2: timestamp is "2024-02-30 10:00:00"`},
	{content: "timestamp,isl,osl\n0,1,1\n60,1,1\n", want: ": the file does not state the unit of its times, which span 60; give --time-unit"},
	{content: blocks512 + `{"timestamp": 0.5, "input_length": 5, "hash_ids": [4]}`, want: ": the file does not state the unit"},
	{content: clean, options: Options{TimeUnit: ms}, want: ": --time-unit is ms, but this file's format or header puts its times in s"},
	{content: spellings["ISO dates"], options: Options{TimeUnit: time.Second}, want: ": --time-unit is for times written as bare numbers"},
	{content: blocks512, options: Options{BlockSize: 16}, want: ": --block-size is 16, but the lengths and the numbers of hash_ids need 367 to 549"},
	{content: `{"input_length": 100, "hash_ids": [1]}`, want: ": the file does not settle how many tokens one of its hash_ids stands for (100 or more would fit); give --block-size"},
	{content: `{"hash_ids": [1]}`, want: ": the file does not state how many tokens"},
	{content: blocks512 + `{"timestamp": 0, "input_length": 9000, "hash_ids": [4]}`, want: ":2: no block size fits"},
	{content: `{"input_length": 9, "hash_ids": [1, "..."]}`, want: ":1: hash_ids is"},
	{content: blocks512 + `{"timestamp": NaN}`, want: ":2: invalid JSON"},
	{content: blocks512 + `{"timestamp": 1, "input_len` + "\n" + blocks512, want: ":2: the line ends inside a JSON string"},
	{content: blocks512 + `{"timestamp": 1` + "\n" + blocks512, want: ":2: the JSON record that starts here is never closed"},
	{content: blocks512 + "oops\n", want: `:2: expected a JSON object, found "oops"`},
	{content: blocks512[9:] + blocks512, want: ":1: a JSON record, or part of one"},
	{content: "{'prompt': 'Hi'}\n", want: ":1: invalid JSON"},
	{content: `[{"prompt": "Hi"},`, want: ":1: the array that opens here is never closed"},
	{content: `{"timestamp": {"0": 1}, "input_length": {"0": 5}}`, want: ":1: timestamp is an object; give each request a record"},
	{content: `{"sentence": "Hi"}`, want: ":1: the record describes no request"},
	{content: `{"prompt": [1, "a"]}`, want: `:1: prompt is "[1, \"a\"]"; it must be text, or one list of token ids`},
	{content: `{"input_ids": [1, -2]}`, want: `:1: input_ids is "[1, -2]"; it must be one list of token ids`},
	{content: "timestamp_ms,isl,osl\n1.70016E+12,1,1\n1.70016E+12,1,1\n", want: ":3: the time is that of the row before, and has only its first digits"},
	{content: `{"input_length": 40, "hash_ids": [1], "block_size": 16}`, want: ": block_size is 16, but"},
	{content: `{"input_prompt_length": 5, "assistant_response_length": [1]}`, want: ":1: give input_prompt_length and"},
	{content: "Hello\n" + `[{"role": "user", "content": "Hi"}]`, want: ":2: a JSON record, or part of one"},
	{content: `{"payloads": "[]"}`, want: ": none of the file's rows can be sent"},
	{content: clean, options: Options{Ignore: "contxt"}, want: `: --ignore-columns names "contxt", which no row has`},
	{content: `{"text": "Hi", "delay": 5}`, want: ":1: a delay with no earlier turn"},
	{content: `{"text": "a", "session_id": 1, "timestamp": 5}` + "\n" + `{"text": "b", "session_id": 1, "timestamp": 4}`, want: ":2: its time is before"},
	{content: `{"text": "a", "timestamp": 5}` + "\n" + `{"text": "b", "session_id": 1}`, want: ":2: the row has no time"},
	{content: `{"messages": [{"role": "robot", "content": "x"}]}`, want: `:1: message 1 of messages: the role is "robot"`},
	{content: `{"url": "/v1/moderations", "body": {"input": "x"}}`, want: ": none of the file's rows can be sent (requests to routes"},
	{content: `{"input_length": 5, "output_length": 2, "terminal_status": "completed"}`, want: ":1: this file holds the results of a simulator"},
	{content: "Request Id,request_e2e_time,request_num_prefill_tokens\n0,1.5,20\n", want: ":1: this file holds the results of a simulator"},
	{content: "PK\x03\x04rest", want: ": this is an Excel workbook"},
	{content: "PAR1\x15\x04", want: ": the Parquet data is damaged or cut short"},
	{content: "some text\nand more\x00\x01", want: ":2: a NUL byte"},
	{content: gzipped(clean)[:40], want: ": the gzip data is damaged or cut short"},
	{content: `{"prompt": "a\u0000"}`, want: ":1: the text holds a NUL character"},
	{content: `{"messages": [{"role": "user", "content": "a\u0000"}]}`, want: ":1: the text holds a NUL character"},
	{content: encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), clean), want: ":1: " + textfile.ErrNUL.Error() + ", or give --encoding utf-16"},
	{content: semicolons("0;1\xa0200;5\n"), want: ":2: num_prefill_tokens is \"1\ufffd200\"; it must be a number\nhint: line 2 has bytes that do not decode"},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		path := write(t, "w", c.content)
		if _, err := Open(t.Context(), path, c.options); err == nil || !strings.HasPrefix(err.Error(), path+c.want) {
			t.Errorf("%q: got %v, want %s", c.content, err, c.want)
		}
	}
}

func TestNameKeepsBrokenFilesFromBeingPrompts(t *testing.T) {
	for _, name := range []string{"w.CSV", "w.jsonl.gz"} {
		if _, err := Open(t.Context(), write(t, name, "utterance\nHello\n"), Options{}); err == nil {
			t.Errorf("%s was read as plain text", name)
		}
	}
}

func TestLongLineIsRefused(t *testing.T) {
	_, err := Open(t.Context(), write(t, "w", clean+strings.Repeat("1", maxRecord+1)), Options{})
	if err == nil || !strings.HasSuffix(err.Error(), ":4: the line is longer than the limit of 32 MiB") {
		t.Errorf("got %v", err)
	}
}
