package frozen

import (
	"errors"
	"testing"
)

func TestNamed(t *testing.T) {
	methods := Methods[string]{"a/", []string{"first", "second"}}
	for name, want := range map[string]string{"a/1": "first", methods.Latest(): "second"} {
		if got, err := methods.Named("file", name); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for name, want := range map[string]error{
		"a/3": ErrLater, "a/10": ErrLater, "a/99999999999999999999": ErrLater,
		"": ErrMismatch, "a/": ErrMismatch, "a/0": ErrMismatch, "a/01": ErrMismatch, "a/+1": ErrMismatch, "b/1": ErrMismatch, "b/3": ErrMismatch,
	} {
		_, err := methods.Named("file", name)
		if !errors.Is(err, want) || errors.Is(err, ErrLater) == errors.Is(err, ErrMismatch) {
			t.Errorf("%q: got %v, want %v", name, err, want)
		}
	}
}
