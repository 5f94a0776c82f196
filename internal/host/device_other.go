//go:build !linux

package host

import "os"

func deviceOf(os.FileInfo) string { return "" }
