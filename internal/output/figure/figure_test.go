package figure

import (
	"math"
	"testing"

	"github.com/assay/assay/internal/base/words"
)

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{words.Number(0), "0"}, {words.Number(0.004), "0.004"}, {words.Number(0.00004), "4e-05"}, {words.Number(9.996), "10.0"}, {words.Number(99.96), "100"},
		{words.Number(1234567.8), "1,234,568"}, {words.Number(math.NaN()), "-"}, {words.Count(-123456), "-123,456"}, {Number(nil), "-"},
		{words.Percent(1), "100%"}, {words.Percent(0.9999), ">99.9%"}, {words.Percent(0.0001), "<0.1%"}, {words.Percent(0), "0%"},
		{words.Span(180), "0.18 ms"}, {words.Span(500e3), "500 ms"}, {words.Span(2e6), "2 s"}, {words.Span(600e6), "10 min"},
		{Money(0.00123), "0.0012"}, {Money(12), "12.00"}, {Setting(2.5), "2.5"}, {Setting(12345.6), "12,346"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
