//go:build !linux

package directio

import (
	"errors"
	"os"
)

var errUnsupported = errors.New("direct I/O needs Linux")

func bypassCache(*os.File) error { return errUnsupported }

func freeBytes(string) (int64, error) { return 0, errUnsupported }
