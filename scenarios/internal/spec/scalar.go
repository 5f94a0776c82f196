package spec

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/base/yamlfile"
)

// decimal leaves out what Go's parser would also take, such as NaN and hexadecimal.
var decimal = regexp.MustCompile(`^[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func parseNumber(text string) (float64, bool) {
	if !decimal.MatchString(text) {
		return 0, false
	}
	// A number too great to hold comes back infinite, which no range holds.
	v, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return v, true
}

// decodeScalar reads a single value as the field's type.
func decodeScalar(n yamlfile.Node, f field) (reflect.Value, error) {
	v := reflect.New(f.typ).Elem()
	switch {
	case f.typ == durationType:
		return v, setDuration(v, n, f)
	case f.typ.Kind() == reflect.String:
		return v, setString(v, n, f)
	case f.typ.Kind() == reflect.Bool:
		b, err := yamlfile.Boolean(n.Value)
		if err != nil {
			return v, mustBe(n, "true or false", err.Error())
		}
		return reflect.ValueOf(b), nil
	}
	return v, setNumber(v, n, f)
}

func mustBe(n yamlfile.Node, want, hint string) error {
	return n.Errorf(hint, "must be %s, not %s", want, words.Quote(n.Value))
}

func setString(v reflect.Value, n yamlfile.Node, f field) error {
	switch {
	case f.enum != nil && !slices.Contains(f.enum, n.Value):
		return mustBe(n, "a known value", words.Suggest(n.Value, f.enum))
	case strings.TrimSpace(n.Value) == "":
		return mustBe(n, "some text", "give it a value or leave it out")
	}
	v.SetString(n.Value)
	return nil
}

func setDuration(v reflect.Value, n yamlfile.Node, f field) error {
	d, err := time.ParseDuration(strings.ReplaceAll(n.Value, " ", ""))
	switch {
	case err != nil && decimal.MatchString(n.Value):
		return n.Errorf(fmt.Sprintf("write %.20ss for seconds or %.20[1]sms for milliseconds", n.Value), "must have a unit, not %s", words.Quote(n.Value))
	case err != nil:
		return mustBe(n, "a time", "write a number and one of us, ms, s, m and h, such as 500ms or 1m30s")
	case !f.allowed.holds(float64(d)):
		return mustBe(n, f.allowed.String(), f.doc)
	}
	v.SetInt(int64(d))
	return nil
}

func setNumber(v reflect.Value, n yamlfile.Node, f field) error {
	x, ok := parseNumber(n.Value)
	switch {
	case !ok:
		return mustBe(n, "a plain number", numberHint(f, n.Value))
	case !f.allowed.holds(x):
		return mustBe(n, f.allowed.String(), numberHint(f, n.Value))
	case v.CanFloat():
		v.SetFloat(x + 0) // Adding 0 turns -0 into 0.
	case x != math.Trunc(x):
		return mustBe(n, "a whole number", f.doc)
	case v.CanInt():
		v.SetInt(int64(x))
	default:
		// A seed has more digits than a float holds.
		seed, err := strconv.ParseUint(strings.ReplaceAll(n.Value, "_", ""), 10, 64)
		if err != nil {
			return mustBe(n, "digits that fit in 64 bits", f.doc)
		}
		v.SetUint(seed)
	}
	return nil
}

func numberHint(f field, text string) string {
	_, high := f.allowed.bounds()
	x, number := parseNumber(strings.TrimSpace(strings.TrimSuffix(text, "%")))
	switch {
	case high.value == 1 && number && x > 0 && x < 100 && (x > 1 || strings.HasSuffix(text, "%")):
		return fmt.Sprintf("for %g%% write %.10g", x, x/100)
	case strings.Contains(text, ","):
		return "write numbers without commas, as in 4096 or 0.5; several values go in a sweep"
	case !number:
		return "write the number alone, with no unit. " + f.doc
	}
	return f.doc
}
