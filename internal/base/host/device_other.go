//go:build !linux

package host

import "os"

func deviceOf(os.FileInfo) string { return "" }

// InterfaceFirmware returns nothing, except on Linux.
func InterfaceFirmware(string) string { return "" }
