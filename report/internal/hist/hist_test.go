package hist

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"io"
	"maps"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"pgregory.net/rapid"
)

func TestCountsAsTheLibraryDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var a, b H
		reference := hdr.NewPacked(1, MaxValue, digits)
		for range rapid.IntRange(0, 40).Draw(t, "samples") {
			v, n := rapid.Int64Range(0, MaxValue).Draw(t, "v"), rapid.SampledFrom([]int64{1, 1, 1, 1, 3, 65_535, 1 << 28}).Draw(t, "n")
			a.Add(v, n)
			b.Add(v, 1)
			if err := reference.RecordValues(v, n+1); err != nil {
				t.Fatal(err)
			}
		}
		a.Merge(&b)
		want := map[int64]int64{}
		reference.ForEachBucket(func(low, n int64) bool { want[low] = n; return true })
		text, err := a.Encode()
		if err != nil {
			t.Fatal(err)
		}
		back, err := Decode(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := maps.Collect(back.Buckets()); !maps.Equal(got, want) || back.Count != a.Count || back.Fingerprint() != a.Fingerprint() {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestEncodesAsTheLibraryDoes(t *testing.T) {
	plain := func(text []byte) []byte {
		packed, _ := base64.StdEncoding.DecodeString(string(text))
		z, err := zlib.NewReader(bytes.NewReader(packed[8:]))
		if err != nil {
			t.Fatal(err)
		}
		unpacked, _ := io.ReadAll(z)
		return append(packed[:4], unpacked...)
	}
	for _, values := range [][]int64{nil, {0}, {1, 2, 4, 7, 7, 2047, 2048, 2050, 5_000_000}} {
		var h H
		reference := hdr.NewPacked(1, usualRange, digits)
		for _, v := range values {
			h.Add(v, v+1)
			if err := reference.RecordValues(v, v+1); err != nil {
				t.Fatal(err)
			}
		}
		got, _ := h.Encode()
		want, _ := reference.Encode()
		if !bytes.Equal(plain([]byte(got)), plain(want)) {
			t.Errorf("%v: got %x, want %x", values, plain([]byte(got)), plain(want))
		}
	}
}

func TestRankIsRoundedUp(t *testing.T) {
	var h H
	for v := range int64(2001) {
		h.Add(v+1, 1)
	}
	for ppm, want := range map[int64]int64{0: 1, 500_000: 1001, 900_000: 1801, 990_000: 1981, Million: 2001} {
		if got := h.At(ppm); got != want {
			t.Errorf("At(%d) = %d, want %d", ppm, got, want)
		}
	}
}

func TestSumBeyond64Bits(t *testing.T) {
	var h H
	h.Add(1<<49, 1<<28)
	h.Add(1, 1)
	if got := h.Sum.Int().Text(16); got != "20000000000000000001" {
		t.Errorf("the sum is %s", got)
	}
}

func TestDecodeRefusesOtherGeometries(t *testing.T) {
	for _, h := range []*hdr.PackedHistogram{hdr.NewPacked(1, 1<<62, 5), hdr.NewPacked(1, 1<<62, 3), hdr.NewPacked(1000, 1<<30, 3)} {
		text, err := h.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Decode(string(text)); err == nil {
			t.Errorf("%s was decoded", text)
		}
	}
}
