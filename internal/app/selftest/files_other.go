//go:build !unix

package selftest

func openFiles() *int { return nil }
