package probe

import "testing"

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{"4096": 4096, "16k": 16384, "1.5 MiB": 3 << 19, "2GB": 2 << 30, "-1": 0, "4x": 0, "": 0} {
		var got Size
		if err := got.Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q gives %d, %v", text, got, err)
		}
	}
}
